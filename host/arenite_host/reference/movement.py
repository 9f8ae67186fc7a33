"""Operators that reshape, join, split, pad and repeat."""

import itertools

import numpy as np

from arenite_host.errors import InputError
from arenite_host.graph.graph import Array, Operator, Tensor
from arenite_host.reference.floats import f32
from arenite_host.reference.integers import is_quantised, nearest
from arenite_host.reference.interpreter import References


def _on_scale(values: Array, x: Tensor, y: Tensor) -> Array:
    """LiteRT rescales the parts of a uint8 concatenation, in float32."""
    if values.dtype != np.uint8 or (x.scale == y.scale and x.zero_point == y.zero_point):
        return values
    gain = f32(x.scale) * (1 / f32(y.scale))
    stored = np.nan_to_num(nearest(values * gain - x.zero_point * gain)) + y.zero_point
    return np.asarray(stored.clip(0, 255), np.uint8)


def _concatenate(op: Operator, *parts: Array) -> Array:
    return np.concatenate(
        [_on_scale(part, op.input(i), op.output) for i, part in enumerate(parts)], op.options["axis"]
    )


def _split(op: Operator, x: Array, axis: Array) -> list[Array]:
    along = int(axis.item())
    return np.split(x, list(itertools.accumulate(y.shape[along] for y in op.outputs))[:-1], along)


def _pad(op: Operator, x: Array, margins: Array, filler: Array | None = None) -> Array:
    zero = op.output.zero_point if is_quantised(op.output) else 0
    padded = np.full(x.shape + margins.sum(1), zero if filler is None else filler.ravel()[0], x.dtype)
    padded[*map(slice, margins[:, 0], margins[:, 0] + x.shape)] = x
    return padded


def _mirror_pad(op: Operator, x: Array, margins: Array) -> Array:
    repeats_edge = int(op.options["mode"] == "SYMMETRIC")
    for axis, (before, after) in enumerate(margins.tolist()):
        places, last = np.arange(-before, x.shape[axis] + after), x.shape[axis] - 1
        beyond = [-places - repeats_edge, 2 * last - places + repeats_edge]
        x = x.take(np.select([places < 0, places > last], beyond, places), axis)
    return x


def _depth_to_space(op: Operator, x: Array) -> Array:
    block, (batch, height, width, depth) = op.options["block_size"], x.shape
    return np.asarray(
        np.einsum("bhwijc->bhiwjc", x.reshape(batch, height, width, block, block, depth // block**2))
    )


def _space_to_depth(op: Operator, x: Array) -> Array:
    block, (batch, height, width, _) = op.options["block_size"], op.output.shape
    return np.asarray(np.einsum("bhiwjc->bhwijc", x.reshape(batch, height, block, width, block, x.shape[3])))


def _as_image(x: Array, blocks: Array, margins: Array) -> tuple[Array, list[int], Array]:
    """With a width of 1 if it has none, and margins for all four axes."""
    missing = 4 - x.ndim
    image = x.reshape(*x.shape[:-1], *(1,) * missing, x.shape[-1])
    return image, blocks.tolist() + [1] * missing, np.pad(margins, ((1, 1 + missing), (0, 0)))


def _space_to_batch(op: Operator, *inputs: Array) -> Array:
    image, (down, across), margins = _as_image(*inputs)
    batch, height, width, depth = (padded := _pad(op, image, margins)).shape
    return np.asarray(
        np.einsum(
            "bhiwjc->ijbhwc", padded.reshape(batch, height // down, down, width // across, across, depth)
        )
    )


def _batch_to_space(_op: Operator, *inputs: Array) -> Array:
    image, (down, across), crops = _as_image(*inputs)
    batch, (height, width, depth) = len(image) // (down * across), image.shape[1:]
    woven = np.einsum("ijbhwc->bhiwjc", image.reshape(down, across, batch, height, width, depth))
    whole = woven.reshape(batch, height * down, width * across, depth)
    return np.asarray(whole[*map(slice, crops[:, 0], whole.shape - crops[:, 1])])


def _broadcast_shapes(_op: Operator, first: Array, second: Array) -> Array:
    pairs = list(itertools.zip_longest(first[::-1].tolist(), second[::-1].tolist(), fillvalue=1))
    if any(len({*pair} - {1}) > 1 for pair in pairs):
        raise InputError(f"the shapes {first.tolist()} and {second.tolist()} do not broadcast together.")
    return np.array([a * b if 1 in (a, b) else a for a, b in reversed(pairs)])


REFERENCES: References = {
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS"), lambda op, x, *_shape: x.reshape(op.output.shape)),
    "TRANSPOSE": lambda _op, x, order: np.moveaxis(x, order.ravel(), range(x.ndim)),
    "CONCATENATION": _concatenate,
    "PACK": lambda op, *parts: np.stack(parts, op.options["axis"]),
    "UNPACK": lambda op, x: [x.take(i, op.options["axis"]) for i in range(len(op.outputs))],
    "SPLIT": lambda op, axis, x: _split(op, x, axis),
    "SPLIT_V": lambda op, x, _sizes, axis: _split(op, x, axis),
    **dict.fromkeys(("PAD", "PADV2"), _pad),
    "MIRROR_PAD": _mirror_pad,
    "DEPTH_TO_SPACE": _depth_to_space,
    "SPACE_TO_DEPTH": _space_to_depth,
    "SPACE_TO_BATCH_ND": _space_to_batch,
    "BATCH_TO_SPACE_ND": _batch_to_space,
    "FILL": lambda _op, shape, value: value.ravel().repeat(shape.prod()),
    "ZEROS_LIKE": lambda _op, x: np.zeros(x.shape),
    "BROADCAST_TO": lambda _op, x, shape: np.broadcast_to(x, shape.ravel()),
    "TILE": lambda _op, x, times: np.tile(x, times),
    "SHAPE": lambda _op, x: np.array(x.shape),
    "BROADCAST_ARGS": _broadcast_shapes,
}
