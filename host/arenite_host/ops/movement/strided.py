"""Lowers any rearrangement that NumPy can express as a view: slices, transposes, flips and broadcasts.

A lowering takes `Layout(tensor).array`, makes views of it as NumPy code would, and hands them over as Moves.
Only the views' offsets and strides are ever looked at.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arenite.kernels import basic, movement
from arenite.kernels.movement import Loop
from arenite_host.graph.graph import Array, Shape, Tensor
from arenite_host.ops.lowering import Lowering, copy_call, even_rows
from arenite_host.program.memory import WORD, Access, Buffer
from arenite_host.program.program import Argument, Call, RowLayer, Rows

_KERNEL_LOOPS = ("moves", "rows", "planes", "blocks")
_MIN_ROW_BYTES = 32
_MAX_ROWS = 1024


class Layout:
    """Stands for a tensor's memory."""

    def __init__(self, tensor: Tensor, shape: Shape | None = None) -> None:
        self.tensor = tensor
        self.array: Array = np.empty(tensor.shape if shape is None else shape, tensor.dtype)

    def offset(self, view: Array) -> int:
        offset = int(view.ctypes.data - self.array.ctypes.data)
        assert 0 <= offset < self.array.nbytes, "not a view of this tensor"
        return offset


@dataclass(frozen=True)
class Move:
    """A view of a source goes to a box of the output."""

    source: Layout
    view: Array
    box: tuple[slice, ...] = ()
    """Slices with positive steps; the axes left out are whole."""


def widest_unit(*sizes: int) -> int:
    """The widest load that is aligned at all these offsets."""
    return math.gcd(WORD, *sizes)


def _merged(loops: Sequence[Loop]) -> list[Loop]:
    """Innermost first, in and out."""
    merged = [loops[0]]
    for loop in loops[1:]:
        last = merged[-1]
        if (loop.src_step, loop.dst_step) == (last.length * last.src_step, last.length * last.dst_step):
            merged[-1] = replace(last, length=last.length * loop.length)
        elif loop.length > 1:
            merged.append(loop)
    return merged


def _loops(src: Array, dst: Array) -> list[Loop]:
    """The first is a run of bytes, contiguous at both ends."""
    axes = list(map(Loop, dst.shape, src.strides, dst.strides))
    return _merged([Loop(dst.itemsize, 1, 1), *reversed(axes)])


def _reach(loops: Sequence[Loop]) -> tuple[int, int]:
    """How far before and after its first byte a source is read."""
    travels = [(loop.length - 1) * loop.src_step for loop in loops]
    return -sum(min(travel, 0) for travel in travels), 1 + sum(max(travel, 0) for travel in travels)


def outer_offsets(loops: Sequence[Loop]) -> Iterator[tuple[int, int]]:
    """The source and destination offsets of each turn of some loops that the host runs."""
    for turn in itertools.product(*(range(loop.length) for loop in loops)):
        steps = [(i * loop.src_step, i * loop.dst_step) for i, loop in zip(turn, loops, strict=True)]
        yield sum(src for src, _ in steps), sum(dst for _, dst in steps)


def _strided_calls(src: Access, src_start: int, dst: Access, dst_start: int, loops: list[Loop]) -> list[Call]:
    run, *outer = loops
    if not outer:
        return [copy_call(src.part(src_start, run.length), dst.part(dst_start, run.length))]
    steps = [step for loop in outer for step in (loop.src_step, loop.dst_step)]
    unit = widest_unit(run.length, src.start + src_start, dst.start + dst_start, *steps)
    units = run.length // unit
    burst = units if units <= 4 else math.gcd(units, 4)
    if units > burst:
        outer.insert(0, Loop(units // burst, unit * burst, unit * burst))
    # The longest loops go to the kernel, and the very longest innermost, where a turn costs least.
    outer.sort(key=lambda loop: -loop.length)
    inside, outside = outer[: len(_KERNEL_LOOPS)], outer[len(_KERNEL_LOOPS) :]
    before, after = _reach([Loop(unit * burst, 1, 1), *inside])
    written = unit * burst + sum((loop.length - 1) * loop.dst_step for loop in inside)
    turns = math.prod(loop.length for loop in inside)
    work = turns * (4 + 2 * burst) + 12 * turns // inside[0].length + 80
    arguments: dict[str, Argument] = {"first": before, "unit": unit, "burst": burst}
    arguments |= dict.fromkeys(_KERNEL_LOOPS, Loop(1, 0, 0)) | dict(zip(_KERNEL_LOOPS, inside, strict=False))
    return [
        Call(
            movement.copy_strided,
            {
                "src": src.part(src_start + src_offset - before, before + after),
                "dst": dst.part(dst_start + dst_offset, written),
                **arguments,
            },
            work,
        )
        for src_offset, dst_offset in outer_offsets(outside)
    ]


class _Assembly:
    """An output that is put together from moves, a range of rows at a time."""

    def __init__(self, ctx: Lowering, output: Layout, moves: Sequence[Move], background: int | None) -> None:
        self.output, self.moves, self.background = output, moves, background
        self.sources = {move.source.tensor: ctx.read(move.source.tensor) for move in moves}
        self.dst = ctx.write(output.tensor)
        shape = output.array.shape
        self.axis = next((axis for axis, length in enumerate(shape) if length > 1), 0)
        self.length, self.stride = shape[self.axis], output.array.strides[self.axis]
        self.group = max(-(-_MIN_ROW_BYTES // self.stride), -(-self.length // _MAX_ROWS))
        """How many indices along the axis make a row."""

    def _indices(self, move: Move) -> range:
        return range(self.length)[move.box[self.axis] if self.axis < len(move.box) else slice(None)]

    def _along(self, rows: range) -> range:
        return range(self.length)[rows.start * self.group : rows.stop * self.group]

    def emit(self, rows: range, _channels: range) -> list[Call]:
        along = self._along(rows)
        calls = []
        if self.background is not None:
            part = self.dst.part(along.start * self.stride, len(along) * self.stride)
            arguments: dict[str, Argument] = {"dst": part, "count": part.size, "byte": self.background}
            calls.append(Call(basic.fill_bytes, arguments, part.size + 50))
        for move in self.moves:
            indices = self._indices(move)
            ends = (len(range(indices.start, end, indices.step)) for end in (along.start, along.stop))
            cut = (*[slice(None)] * self.axis, slice(*ends))
            src, dst = move.view[cut], self.output.array[move.box][cut]
            if dst.size:
                starts = move.source.offset(src), self.output.offset(dst)
                whole = self.sources[move.source.tensor]
                calls += _strided_calls(whole, starts[0], self.dst, starts[1], _loops(src, dst))
        return calls

    def _span(self, tensor: Tensor) -> Callable[[range], range]:
        whole = self.sources[tensor]
        starts, stops = np.full(self.length, whole.size), np.zeros(self.length, int)
        for move in self.moves:
            if move.source.tensor is tensor:
                view, indices = move.view, np.array(self._indices(move))
                row = view[(*[slice(None)] * self.axis, slice(1))]
                before, after = _reach(_loops(row, row))
                firsts = move.source.offset(view) + np.arange(len(indices)) * view.strides[self.axis]
                starts[indices] = np.minimum(starts[indices], firsts - before)
                stops[indices] = np.maximum(stops[indices], firsts + after)
        lows = (whole.start + np.minimum.accumulate(starts[::-1])[::-1]).tolist()
        highs = (whole.start + np.maximum.accumulate(stops)).tolist()

        def span(rows: range) -> range:
            along = self._along(rows)
            return range(min(lows[along.start], highs[along.stop - 1]), highs[along.stop - 1])

        return span

    def layer(self) -> RowLayer:
        inputs = [
            Rows(whole.memory, self._span(tensor))
            for tensor, whole in self.sources.items()
            if isinstance(whole.memory, Buffer)
        ]
        (output,) = even_rows(self.dst, self.group * self.stride)
        rows = -(-self.length // self.group)
        work = sum(call.work for call in self.emit(range(rows), range(1)))
        return RowLayer(inputs, output, rows, self.emit, work)


def assemble(
    ctx: Lowering,
    output: Tensor,
    moves: Sequence[Move],
    shape: Shape | None = None,
    background: int | None = None,
) -> None:
    """Write `output`, seen as `shape`: first the `background` byte, if any, and then each move in turn."""
    whole = ctx.write(output) if len(moves) != 1 or background is not None or not output.size else None
    if not output.size:
        return
    layout = Layout(output, (output.shape if shape is None else shape) or (1,))
    moves = [
        Move(move.source, np.broadcast_to(move.view, layout.array[move.box].shape), move.box)
        for move in moves
        if layout.array[move.box].size
    ]
    is_packed = all(len(_loops(move.view, layout.array[move.box])) == 1 for move in moves)
    if not is_packed or background is not None or sum(move.view.size for move in moves) != output.size:
        ctx.add(_Assembly(ctx, layout, moves, background).layer())
        return
    for move in moves:
        source, start, size = move.source.tensor, move.source.offset(move.view), move.view.nbytes
        if whole is None:
            ctx.view(output, source, start)
        else:
            ctx.copy(
                ctx.read(source).part(start, size), whole.part(layout.offset(layout.array[move.box]), size)
            )


def rearrange(ctx: Lowering, output: Tensor, source: Tensor, pick: Callable[[Array], Array]) -> None:
    """`output` holds the elements of `pick(source)`, which must be a view, in order."""
    layout = Layout(source)
    view = pick(layout.array)
    assemble(ctx, output, [Move(layout, view)], view.shape)


def uniform_byte(value: Tensor) -> int | None:
    """The byte that a constant consists of, if it has only one."""
    distinct = set(value.data.tobytes()) if value.data is not None else set()
    return distinct.pop() if len(distinct) == 1 else None


def assemble_over(ctx: Lowering, output: Tensor, value: Tensor, moves: Sequence[Move]) -> None:
    """As `assemble`, with the single element of `value` wherever no move writes."""
    byte = uniform_byte(value)
    if byte is None:
        layout = Layout(value, ())
        moves = [Move(layout, layout.array), *moves]
    assemble(ctx, output, moves, background=byte)
