"""CUMSUM."""

import math

import numpy as np

from arenite.kernels.cumsum import Order, cumsum
from arenite.kernels.operands import Output
from arenite_host.graph.graph import Array, Operator, Tensor
from arenite_host.graph.types import type_name
from arenite_host.ops import rules
from arenite_host.ops.definition import Definition, Rule
from arenite_host.ops.element_types import element_kind
from arenite_host.ops.elementwise.conditions import first_shape
from arenite_host.ops.elementwise.quantised_pairs import factor_of
from arenite_host.ops.elementwise.runs import check_values
from arenite_host.ops.elementwise.sums import OFFSET_NOTE, SUM_RULES, sum_factor
from arenite_host.ops.lowering import Lowering, array_constant
from arenite_host.program.program import Argument, Call

_ELEMENTS_A_CALL = 4096


def _bad_axis(op: Operator) -> str:
    return f"operator {op.index} (CUMSUM) got the axis {{}}, but its input has rank {op.input(0).rank}"


def _find_bad_axis(op: Operator) -> str | None:
    x, axis = op.input(0), op.input(1)
    rank = f"{rules.describe(x)} has rank {x.rank}"
    if axis.dtype != np.int32 or axis.size != 1:
        value = f"{axis.value.ravel()[:8].tolist()}" if axis.is_constant else repr(axis.name)
        return f"the axis {value} is {axis.size} of {type_name(axis.dtype)}, and {rank}"
    if axis.is_constant and not -x.rank <= axis.value.item() < x.rank:
        return f"the axis is {axis.value.item()}, but {rank}"
    return None if x.rank else rank


def _plans(x: Tensor, part: int, parts: int) -> Array:
    """One of several shares of the lines along each axis, as the kernel reads it."""
    plans = []
    for axis, length in enumerate(x.shape):
        stride, lines = math.prod(x.shape[axis + 1 :]), x.size // length
        first, stop = lines * part // parts, lines * (part + 1) // parts
        plans.append([length, stride, first // stride * stride * length, first % stride, stop - first])
    return np.array(plans, np.int32)


def _lower_cumsum(op: Operator, ctx: Lowering) -> None:
    x, axis, y = op.input(0), op.input(1), op.output
    if not axis.is_constant:
        check_values(ctx, axis, -x.rank, x.rank - 1, _bad_axis(op), allowed=True)
    input_zero, zero_point = (x.zero_point, y.zero_point) if x.dtype == np.int8 else (0, 0)
    arguments: dict[str, Argument] = {
        "rank": x.rank,
        "kind": element_kind(x.dtype),
        "is_float": int(x.is_float),
        "order": Order(int(op.options["exclusive"]), int(op.options["reverse"])),
        "input_zero": input_zero,
        "output": Output(factor_of(sum(sum_factor(op))), zero_point, -128, 127),
    }
    parts = min(-(-x.size // _ELEMENTS_A_CALL), x.size // min(x.shape)) if x.size else 0
    for part in range(parts):
        accesses = {
            "src": ctx.read(x),
            "dst": ctx.update(y) if part else ctx.write(y),
            "axis": ctx.read(axis),
        }
        accesses["plans"] = array_constant(_plans(x, part, parts))
        ctx.add(Call(cumsum, {**accesses, **arguments}, x.size // parts * 120, in_place=parts == 1))


DEFINITIONS = [
    Definition(
        "CUMSUM",
        ["T=int8|int32|int64|float32: T, any -> T"],
        None,
        _lower_cumsum,
        [
            Rule(
                "an input of rank 1 or more, and an axis that is a single int32 from -rank to rank - 1",
                _find_bad_axis,
                "Pass an axis that the input has, as one int32.",
            ),
            *SUM_RULES,
        ],
        first_shape,
        note=f"An axis that is not a constant is checked as the model runs. {OFFSET_NOTE}",
    ),
]
