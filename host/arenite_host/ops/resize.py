"""RESIZE_NEAREST_NEIGHBOR and RESIZE_BILINEAR."""

import numpy as np

from arenite.kernels.resize import COARSE_BITS, FRACTION_BITS, resize_bilinear
from arenite_host.graph.graph import Array, Operator, Shape, Tensor
from arenite_host.graph.quantisation import round_half_away
from arenite_host.ops.definition import Definition, Rule, Trait
from arenite_host.ops.lowering import Lowering, array_constant, element_kind, even_rows
from arenite_host.ops.movement.common import integers
from arenite_host.ops.movement.gather import lower_take
from arenite_host.ops.movement.strided import rearrange
from arenite_host.ops.rules import constant_input, describe, input_rank
from arenite_host.program.memory import WORD, Buffer
from arenite_host.program.program import Argument, Call, RowLayer, Rows

_HEIGHT, _WIDTH = 1, 2
_ONE = 1 << FRACTION_BITS
_WORK_EACH, _WORK_EACH_BY_WORDS = 35, 22


def _ratio(op: Operator, axis: int) -> tuple[int, int]:
    """So many input pixels correspond to so many output pixels."""
    old, new = op.input(0).shape[axis], op.output.shape[axis]
    return (old - 1, new - 1) if op.options["align_corners"] and new > 1 else (old, new)


def _nearest(op: Operator, axis: int) -> Array:
    """The input index for each output index. TFLite works it out in float32."""
    old, new = _ratio(op, axis)
    centres = np.arange(op.output.shape[axis], dtype=np.float32) + 0.5 * op.options["half_pixel_centers"]
    places = centres * (np.float32(old) / np.float32(new))
    whole = round_half_away(places) if op.options["align_corners"] else np.floor(places)
    return np.asarray(np.minimum(whole, op.input(0).shape[axis] - 1), np.int32)


def _lower_nearest(op: Operator, ctx: Lowering) -> None:
    x, y = op.input(0), op.output
    picks = {axis: _nearest(op, axis) for axis in (_HEIGHT, _WIDTH)}
    times = {axis: y.shape[axis] // x.shape[axis] for axis in picks}
    if all(np.array_equal(picks[axis], np.arange(x.shape[axis]).repeat(times[axis])) for axis in picks):
        batch, height, width, depth = x.shape
        tiled = batch, height, times[_HEIGHT], width, times[_WIDTH], depth
        rearrange(ctx, y, x, lambda image: np.broadcast_to(image[:, :, None, :, None], tiled))
        return
    # The axis that grows less goes first, so that what lies between is small.
    first, second = sorted(picks, key=lambda axis: y.shape[axis] / x.shape[axis])
    between = ctx.temporary((*x.shape[:first], y.shape[first], *x.shape[first + 1 :]), x.dtype)
    for axis, source, result in ((first, x, between), (second, between, y)):
        where = Tensor("nearest", picks[axis].dtype, picks[axis].shape, data=picks[axis])
        lower_take(op, ctx, source, where, result, range(axis, axis + 1))


def _neighbours(op: Operator, axis: int) -> tuple[Array, Array, Array]:
    """For each output index: the input indices on either side, and the second's weight."""
    old, new = _ratio(op, axis)
    step = (_ONE * old + new // 2) // new
    places = (
        np.arange(op.output.shape[axis]) * step + (step // 2 - _ONE // 2) * op.options["half_pixel_centers"]
    )
    places = np.clip(places, 0, (op.input(0).shape[axis] - 1) * _ONE)
    return places // _ONE, -(-places // _ONE), places % _ONE


def _lower_bilinear(op: Operator, ctx: Lowering) -> None:
    x, y = op.input(0), op.output
    batch, height, width, depth = x.shape
    size, row = x.dtype.itemsize, width * depth
    above, below, down = _neighbours(op, _HEIGHT)
    images = height * np.arange(batch)[:, None]
    rows = np.stack([(images + above).ravel() * row, (images + below).ravel() * row, np.tile(down, batch)], 1)
    row_table = array_constant(rows.astype(np.int32))
    columns = np.stack(_neighbours(op, _WIDTH), 1) * (depth, depth, 1)
    column_table = array_constant(columns.astype(np.int32))
    is_coarse = not (np.append(down, columns[:, 2]) % (_ONE >> COARSE_BITS)).any()
    by_words = is_coarse and size == 1 and depth % WORD == 0
    work_each = _WORK_EACH_BY_WORDS if by_words else _WORK_EACH
    src, dst = ctx.read(x), ctx.write(y)
    out_row = y.nbytes // len(rows)

    def span(part: range) -> range:
        first, last = int(rows[part.start, 0]), int(rows[part.stop - 1, 1])
        return range(src.start + first * size, src.start + (last + row) * size)

    def emit(part: range, _channels: range) -> list[Call]:
        read = span(part)
        arguments: dict[str, Argument] = {
            "src": src.part(read.start - src.start, len(read)),
            "dst": dst.part(part.start * out_row, len(part) * out_row),
            "origin": (read.start - src.start) // size,
            "rows": row_table.part(3 * WORD * part.start, 3 * WORD * len(part)),
            "height": len(part),
            "columns": column_table,
            "width": y.shape[_WIDTH],
            "depth": depth,
            "kind": element_kind(x.dtype),
            "by_words": int(by_words),
        }
        return [Call(resize_bilinear, arguments, len(part) * out_row // size * work_each)]

    inputs = [Rows(src.memory, span)] if isinstance(src.memory, Buffer) else []
    ctx.add(RowLayer(inputs, even_rows(dst, out_row)[0], len(rows), emit, y.size * work_each))


def _find_bad_size(op: Operator) -> str | None:
    size = integers(op.input(1))
    fits = len(size) == 2 and min(size) > 0 and op.input(0).size
    return None if fits else f"{describe(op.input(0))} is resized to {size}"


def _shapes(op: Operator) -> list[Shape]:
    return [(op.input(0).shape[0], *integers(op.input(1)), op.input(0).shape[3])]


def _find_both_alignments(op: Operator) -> str | None:
    return "both are set" if op.options["align_corners"] and op.options["half_pixel_centers"] else None


def _find_rounded_places(op: Operator) -> str | None:
    """TFLite blends uint8 in float32, which equals integers only while it is exact."""
    if op.output.dtype != np.uint8 or op.output.rank != 4 or not op.output.size:
        return None
    parts = 128 if op.options["half_pixel_centers"] else 256
    for axis in (_HEIGHT, _WIDTH):
        old, new = _ratio(op, axis)
        if op.input(0).shape[axis] > 1 and parts * old % new:
            return f"{op.input(0).shape[axis]} pixels become {op.output.shape[axis]}"
    return None


_RULES = (
    input_rank(0, "input", 4),
    constant_input(1, "size"),
    Rule("the size is a height and a width, and neither image is empty", _find_bad_size),
)

DEFINITIONS = [
    Definition(
        "RESIZE_NEAREST_NEIGHBOR",
        ["T, int32 -> T"],
        None,
        _lower_nearest,
        _RULES,
        _shapes,
        traits=Trait.MOVES,
    ),
    Definition(
        "RESIZE_BILINEAR",
        ["T=int8|uint8|int16: T, int32 -> T"],
        None,
        _lower_bilinear,
        [
            *_RULES,
            Rule("align_corners and half_pixel_centers are not both set", _find_both_alignments),
            Rule(
                "for uint8, each output pixel lies at a whole 256th of an input pixel", _find_rounded_places
            ),
        ],
        _shapes,
        departure="Where TFLite's rounded step would read past the edge of the image, the edge is repeated.",
        traits=Trait.KEEPS_SCALE | Trait.STAYS_WITHIN | Trait.ONLY_INT8,
    ),
]
