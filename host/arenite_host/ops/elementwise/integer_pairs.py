"""Lowers the arithmetic of plain integers, which wrap."""

import numpy as np

from arenite.kernels import integers
from arenite_host.graph.graph import Tensor
from arenite_host.graph.quantisation import ACTIVATION_BOUNDS
from arenite_host.ops.arithmetic import limits
from arenite_host.ops.element_types import element_kind
from arenite_host.ops.elementwise.runs import lower_broadcast
from arenite_host.ops.lowering import Lowering, array_constant
from arenite_host.program.program import Argument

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
