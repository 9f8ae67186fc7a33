"""Lowers kernels that write runs of elements: the rows of a softmax, or the innermost axes of a broadcast."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from arenite.kernels.element_types import check_range
from arenite.kernels.elementwise import integers
from arenite_host.graph.graph import Operator, Tensor
from arenite_host.graph.quantisation import ACTIVATION_BOUNDS
from arenite_host.ops.arithmetic import limits
from arenite_host.ops.lowering import Lowering, array_constant, element_kind, even_rows
from arenite_host.ops.movement.strided import rearrange
from arenite_host.program.program import Argument, Call, Kernel, RowLayer

_ELEMENTS_A_ROW = 256
_CHECKS_A_CALL = 1 << 15


@dataclass(frozen=True)
class _Walk:
    """Element i of run r of the output comes from element `r * row + i * step` of the tensor."""

    tensor: Tensor
    row: int
    step: int
    pointer: str = ""
    """The kernel's parameter, if that is a field of a record."""


def _lower_runs(
    ctx: Lowering,
    kernel: Kernel,
    dst: Tensor,
    length: int,
    walks: Mapping[str, _Walk],
    work_each: int,
    arguments: Mapping[str, Argument],
    joins_runs: bool = False,
    goes_down: bool = False,
) -> None:
    """With `joins_runs`, each run is one element, and the kernel is given them all as one.

    A kernel that `goes_down` the runs reads a broadcast element only once, so it too can work in place.
    """
    runs = dst.size // length
    height = dst.shape[1] if dst.is_feature_map else 1
    group = runs // height if height > 1 and runs % height == 0 else max(_ELEMENTS_A_ROW // length, 1)
    walks = {**walks, "dst": _Walk(dst, length, 1)}
    wholes = {
        name: ctx.write(dst) if name == "dst" else ctx.read(walk.tensor) for name, walk in walks.items()
    }
    varying = [walk.tensor for walk in walks.values() if not walk.tensor.is_constant]
    in_place = goes_down or all((tensor.size, tensor.nbytes) == (dst.size, dst.nbytes) for tensor in varying)

    def emit(rows: range, _channels: range) -> list[Call]:
        first = rows.start * group
        count = min(rows.stop * group, runs) - first
        parts = {}
        for name, walk in walks.items():
            width, touched = walk.tensor.dtype.itemsize, (count - 1) * walk.row + (length - 1) * walk.step + 1
            parts[walk.pointer or name] = wholes[name].part(first * walk.row * width, touched * width)
        extent = {"rows": 1, "count": count} if joins_runs else {"rows": count, "count": length}
        return [Call(kernel, {**parts, **extent, **arguments}, count * length * work_each + 50, in_place)]

    spans = []
    for name, walk in walks.items():
        row_bytes = group * walk.row * walk.tensor.dtype.itemsize
        spans += (
            even_rows(wholes[name], row_bytes) if row_bytes else even_rows(wholes[name], wholes[name].size, 0)
        )
    ctx.add(RowLayer(spans[:-1], spans[-1], -(-runs // group), emit, dst.size * work_each, in_place=in_place))


def lower_rows(
    ctx: Lowering, kernel: Kernel, x: Tensor, y: Tensor, length: int, work_each: int, **arguments: Argument
) -> None:
    """Add `kernel(src=, dst=, rows=, count=, **arguments)` over runs of `length` elements."""
    if y.size:
        _lower_runs(ctx, kernel, y, length, {"src": _Walk(x, length, 1)}, work_each, arguments)


def lower_last_axis(
    op: Operator, ctx: Lowering, kernel: Kernel, work_each: int, **arguments: Argument
) -> None:
    lower_rows(ctx, kernel, op.input(0), op.output, op.input(0).shape[-1], work_each, **arguments)


def lower_by_channel(
    ctx: Lowering,
    kernel: Kernel,
    y: Tensor,
    x: Tensor,
    factors: Tensor,
    work_each: int,
    **arguments: Argument,
) -> None:
    """Add `kernel(src=, factors=, dst=, rows=, count=, **arguments)`, which finishes a channel at a time."""
    walks = {"src": _Walk(x, factors.size, 1), "factors": _Walk(factors, 0, 1)}
    _lower_runs(ctx, kernel, y, factors.size, walks, work_each, arguments, goes_down=True)


def _merged_axes(dst: Tensor, sources: Mapping[str, Tensor]) -> list[tuple[int, set[str]]]:
    """The output's axes, merged where they can be: each one's length, and the sources that vary along it."""
    axes = [
        (length, {name for name, t in sources.items() if t.rank >= -axis and t.shape[axis] > 1})
        for axis, length in enumerate(dst.shape, -dst.rank)
        if length > 1
    ]
    merged = itertools.groupby(axes, key=lambda axis: axis[1])
    return [(math.prod(length for length, _ in alike), names) for names, alike in merged]


def lower_broadcast(
    ctx: Lowering,
    kernel: Kernel,
    dst: Tensor,
    sources: Mapping[str, Tensor],
    work_each: int,
    **arguments: Argument,
) -> None:
    """Add a kernel that takes each source as a `Walk`.

    That covers scalars, and vectors along the first or the last axes. Other sources are expanded first.
    """
    if not dst.size:
        return
    sources = dict(sources)
    for name, source in sources.items():
        if len(_merged_axes(dst, sources)) > 2 and 1 < source.size < dst.size:
            sources[name] = ctx.temporary(dst.shape, source.dtype)
            rearrange(ctx, sources[name], source, lambda array: np.broadcast_to(array, dst.shape))
    merged_axes = _merged_axes(dst, sources) or [(1, set(sources))]
    (_, outer), (length, inner) = merged_axes[0], merged_axes[-1]
    is_flat = len(merged_axes) == 1
    walks = {}
    for name, source in sources.items():
        step = int(name in inner)
        row = 0 if name not in outer else length if step and not is_flat else 1
        walks[name] = _Walk(source, row, step, f"{name}.data")
        arguments |= {f"{name}.row": 0 if is_flat else row, f"{name}.step": step}
    _lower_runs(ctx, kernel, dst, 1 if is_flat else length, walks, work_each, arguments, is_flat)


def check_values(ctx: Lowering, tensor: Tensor, low: int, high: int, message: str, *, allowed: bool) -> None:
    """Raise as the model runs for an element outside a range that is `allowed`, or inside any other."""
    width = tensor.dtype.itemsize
    for first in range(0, tensor.size, _CHECKS_A_CALL):
        count = min(_CHECKS_A_CALL, tensor.size - first)
        src = ctx.read(tensor).part(first * width, count * width)
        bounds = {"low": low, "high": high, "is_allowed": int(allowed)}
        ctx.call(
            check_range,
            count * 12,
            src=src,
            count=count,
            kind=element_kind(tensor.dtype),
            **bounds,
            **ctx.fault(message),
        )


_DIVISIONS = (integers.DIVIDE, integers.FLOOR_DIVIDE, integers.FLOOR_MODULO)


def integer_bounds(activation: str, tensor: Tensor) -> tuple[int, int]:
    least, greatest = limits(np.int64 if tensor.dtype.itemsize == 8 else np.int32)
    low, high = ACTIVATION_BOUNDS[activation]
    return int(max(low, least)), int(min(high, greatest))


def lower_integers(
    ctx: Lowering,
    operation: int,
    a: Tensor,
    b: Tensor,
    y: Tensor,
    activation: str = "NONE",
    outcomes: int = 0,
) -> None:
    work_each = 30 if operation not in _DIVISIONS else 1500 if a.dtype.itemsize == 8 else 200
    bounds = array_constant(np.array(integer_bounds(activation, y), np.int64))
    kinds = {"a.kind": element_kind(a.dtype), "b.kind": element_kind(b.dtype), "width": y.dtype.itemsize}
    arguments: dict[str, Argument] = {"operation": operation, "outcomes": outcomes, "bounds": bounds, **kinds}
    lower_broadcast(ctx, integers.combine_integers, y, {"a": a, "b": b}, work_each, **arguments)


def lower_from_zero(ctx: Lowering, operation: int, x: Tensor, y: Tensor) -> None:
    """With zero as the first operand, SUBTRACT negates and DISTANCE gives the magnitude."""
    lower_integers(ctx, operation, Tensor("zero", x.dtype, (), data=np.zeros((), x.dtype)), x, y)
