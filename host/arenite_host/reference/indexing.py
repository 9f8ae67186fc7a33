"""Operators that pick elements by index: gathers and slices."""

import numpy as np

from arenite_host.errors import InputError
from arenite_host.graph.graph import Array, Operator
from arenite_host.reference.interpreter import References


def named_axes(values: Array, rank: int) -> tuple[int, ...]:
    """Each once, in order. A scalar has none, whatever is named."""
    named = values.ravel().tolist() if rank else []
    for axis in named:
        if axis not in range(-rank, rank):
            raise InputError(f"the axis is {axis}, but the rank is {rank}.")
    return tuple(axis for axis in range(rank) if axis in named or axis - rank in named)


def _checked(indices: Array, length: int) -> Array:
    if (stray := indices[(indices < 0) | (indices >= length)]).size:
        raise InputError(f"the index {stray[0]} is outside 0 to {length - 1}.")
    return indices


def _gather(op: Operator, x: Array, indices: Array) -> Array:
    axis, shared = op.options["axis"] % x.ndim, op.options["batch_dims"]
    shared += indices.ndim if shared < 0 else 0
    _checked(indices, x.shape[axis])
    result = np.zeros(op.output.shape, x.dtype)
    for batch in np.ndindex(x.shape[:shared]) if result.size else ():
        result[batch] = np.take(x[batch], indices[batch], axis - shared)
    return result


def _gather_nd(_op: Operator, x: Array, indices: Array) -> Array:
    return np.asarray(x[*(_checked(indices[..., axis], x.shape[axis]) for axis in range(indices.shape[-1]))])


def _slice(op: Operator, x: Array, starts: Array, _sizes: Array) -> Array:
    for axis, (start, size) in enumerate(zip(starts.reshape(-1, 1), op.output.shape, strict=True)):
        x = x.take(_checked(start, x.shape[axis] - size + 1) + np.arange(size), axis)
    return x


def _update_slice(_op: Operator, x: Array, update: Array, starts: Array) -> Array:
    axes = zip(starts.ravel().tolist(), x.shape, update.shape, strict=True)
    result = np.array(x)
    result[np.ix_(*(max(min(start, whole - size), 0) + np.arange(size) for start, whole, size in axes))] = (
        update
    )
    return result


def _strided_slice(op: Operator, x: Array, begins: Array, ends: Array, strides: Array) -> Array:
    def is_set(mask: str, entry: int) -> bool:
        return bool(op.options[f"{mask}_mask"] & 1 << entry)

    axis = 0
    for entry, (begin, end, stride) in enumerate(np.stack([begins, ends, strides], 1).tolist()):
        first = None if is_set("begin", entry) else begin
        if is_set("ellipsis", entry):
            axis = x.ndim - sum(not is_set("new_axis", later) for later in range(entry + 1, len(begins)))
        elif is_set("new_axis", entry):
            x, axis = np.expand_dims(x, axis), axis + 1
        elif is_set("shrink_axis", entry):
            x = x.take(first or 0, axis)
        else:
            stop = None if is_set("end", entry) else end + begin * bool(op.options["offset"])
            x, axis = x.take(np.arange(x.shape[axis])[first:stop:stride], axis), axis + 1
    return x


REFERENCES: References = {
    "GATHER": _gather,
    "GATHER_ND": _gather_nd,
    "EMBEDDING_LOOKUP": lambda _op, indices, table: table[_checked(indices, len(table))],
    "SLICE": _slice,
    "DYNAMIC_UPDATE_SLICE": _update_slice,
    "STRIDED_SLICE": _strided_slice,
    "REVERSE_V2": lambda _op, x, axes: np.flip(x, named_axes(axes, x.ndim)),
}
