"""Reductions and running sums."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from arenite.kernels import reducing as kernels
from arenite.kernels.fixed_point import Factor
from arenite.kernels.operands import Output
from arenite.kernels.reducing import Order, cumsum
from arenite_host.graph.graph import Array, Operator, Shape, Tensor, type_name
from arenite_host.graph.quantisation import quantise, quantise_multiplier
from arenite_host.ops import rules
from arenite_host.ops.arithmetic import limits, wrap
from arenite_host.ops.definition import Definition, Rule, Trait
from arenite_host.ops.elementwise.conditions import first_shape
from arenite_host.ops.elementwise.quantised_pairs import factor_of
from arenite_host.ops.elementwise.runs import check_values
from arenite_host.ops.elementwise.sums import OFFSET_NOTE, SUM_RULES, sum_factor
from arenite_host.ops.lowering import Lowering, array_constant, element_kind
from arenite_host.ops.movement.axes import AXES_IN_RANGE, Axes, lower_each, possible_axes, resolve_axes
from arenite_host.ops.movement.common import INDEX, pieces, single_value
from arenite_host.ops.movement.strided import assemble_over, rearrange
from arenite_host.ops.rules import (
    QUANTISE_AGAIN,
    describe,
    is_narrow,
    quantised,
    quantised_or_zero,
    same_quantisation,
)
from arenite_host.program.program import Argument, Call, Kernel

_WORK_EACH = 7
_WORK_EACH_RESULT = 40


@dataclass(frozen=True)
class _Plan:
    """A kernel of `arenite.kernels.reduce`, with the arguments that are its own."""

    kernel: Kernel
    arguments: dict[str, Argument] = field(default_factory=dict)
    lanes: int = 1


def _reduced_shape(op: Operator, axes: Axes) -> Shape:
    keeps = op.options.get("keep_dims", False)
    shape = op.input(0).shape
    return tuple(
        1 if axis in axes else length for axis, length in enumerate(shape) if keeps or axis not in axes
    )


def _fits(op: Operator, axes: Axes) -> bool:
    return (_reduced_shape(op, axes) or (1,)) == (op.output.shape or (1,))


def _choices(op: Operator) -> list[Axes]:
    """The axes that would give the output's shape."""
    return [axes for axes in possible_axes(op) if _fits(op, axes)]


def _length(op: Operator, axes: Axes) -> int:
    return math.prod(op.input(0).shape[axis] for axis in axes)


def _lower_axes(op: Operator, ctx: Lowering, axes: Axes, plan: Callable[[Operator, int, int], _Plan]) -> None:
    x, y = op.input(0), op.output
    length = _length(op, axes)
    moving = [axis for axis in axes if x.shape[axis] > 1] or [x.rank]
    inner = math.prod(x.shape[moving[-1] + 1 :])
    if math.prod(x.shape[moving[0] : moving[-1] + 1]) != length:
        order = [*axes, *(axis for axis in range(x.rank) if axis not in axes)]
        x, inner = ctx.temporary((x.size,), x.dtype), y.size
        rearrange(ctx, x, op.input(0), lambda array: array.transpose(order))
    chosen = plan(op, length, inner)
    src, dst = ctx.read(x), ctx.write(y)
    work = length * _WORK_EACH // min(chosen.lanes, 2) + _WORK_EACH_RESULT
    for blocks in pieces(y.size // inner, inner * work):
        for part in pieces(inner, work, chosen.lanes) if len(blocks) == 1 else [range(inner)]:
            read, written = (
                whole.part(
                    (blocks.start * rows * inner + part.start) * width,
                    ((len(blocks) * rows - 1) * inner + len(part)) * width,
                )
                for whole, rows, width in ((src, length, x.dtype.itemsize), (dst, 1, y.dtype.itemsize))
            )
            sizes = {"outer": len(blocks), "length": length, "inner": inner, "count": len(part)}
            ctx.call(
                chosen.kernel,
                len(blocks) * len(part) * work,
                src=read,
                dst=written,
                **sizes,
                **chosen.arguments,
            )


def _definition(
    kind: str,
    signatures: Sequence[str],
    fold: np.ufunc | None,
    plan: Callable[[Operator, int, int], _Plan],
    rules: Sequence[Rule] = (),
    of_nothing: Callable[[Operator], int] = lambda op: 0,
) -> Definition:
    """`fold` reduces plain constants, such as shapes. `plan` is given the length reduced and its stride."""

    def evaluate(op: Operator, x: Array, axes: Array) -> list[Array]:
        if fold is None or is_narrow(op.output) or not x.size:
            return []
        return [fold.reduce(x, resolve_axes(axes, x.ndim), x.dtype)]

    def lower(op: Operator, ctx: Lowering) -> None:
        if op.input(0).size:
            lower_each(op, ctx, _choices(op), lambda axes: _lower_axes(op, ctx, axes, plan))
        else:
            dtype = op.output.dtype
            assemble_over(
                ctx, op.output, Tensor("value", dtype, (), data=np.array(of_nothing(op), dtype)), []
            )

    return Definition(
        kind,
        signatures,
        evaluate,
        lower,
        [AXES_IN_RANGE, *rules],
        lambda op: [_reduced_shape(op, (_choices(op) or possible_axes(op))[0])],
    )


def _kind(tensor: Tensor) -> int:
    return element_kind(np.uint8 if tensor.dtype == bool else tensor.dtype)


def _plain(operation: int) -> Callable[[Operator, int, int], _Plan]:
    def plan(op: Operator, _length: int, _inner: int) -> _Plan:
        if op.output.dtype == np.int64:
            return _Plan(kernels.reduce_s64, {"operation": operation})
        return _Plan(kernels.reduce_plain, {"operation": operation, "kind": _kind(op.output)})

    return plan


def _output_arguments(y: Tensor, multiplier: int, shift: int) -> dict[str, Argument]:
    return {"output": Output(Factor(multiplier, shift), y.zero_point, *limits(y.dtype)), "kind": _kind(y)}


def _sum_multiplier(op: Operator, length: int) -> tuple[int, int]:
    """MEAN folds its division into the multiplier, which loses some bits."""
    multiplier, shift = quantise_multiplier(op.input(0).scale / op.output.scale)
    if op.kind == "SUM":
        return multiplier, shift
    spare = min(length.bit_length() - 1, 31 + shift)
    return (multiplier << spare) // length, shift - spare


def _plan_sum(op: Operator, length: int, inner: int) -> _Plan:
    x, y = op.input(0), op.output
    if not is_narrow(y):
        return _plain(kernels.SUM)(op, length, inner)
    arguments = {
        "bias": int(wrap(-x.zero_point * length)),
        **_output_arguments(y, *_sum_multiplier(op, length)),
    }
    if x.dtype.itemsize == 1 and inner % 4 == 0:
        return _Plan(kernels.sum_rescaled_by_words, arguments, lanes=4)
    in_blocks = inner == 1 and length >= 2 * kernels.SUM_BLOCK
    return _Plan(kernels.sum_rescaled, arguments | {"in_blocks": int(in_blocks)})


def _product_multiplier(op: Operator, length: int) -> tuple[int, int]:
    """Each factor takes an equal share of the output's scale."""
    return quantise_multiplier(op.input(0).scale / op.output.scale ** (1 / length))


def _one(op: Operator) -> int:
    y = op.output
    return int(quantise(1, y.scale, y.zero_point, y.dtype)) if is_narrow(y) else 1


def _plan_product(op: Operator, length: int, inner: int) -> _Plan:
    if not is_narrow(op.output):
        return _plain(kernels.PRODUCT)(op, length, inner)
    arguments = _output_arguments(op.output, *_product_multiplier(op, length))
    return _Plan(kernels.product_rescaled, {"input_zero_point": op.input(0).zero_point, **arguments})


def _gain_rule(multiplier: Callable[[Operator, int], tuple[int, int]], most_shift: int) -> Rule:
    def find(op: Operator) -> str | None:
        x, y = op.input(0), op.output
        lengths = [_length(op, axes) for axes in _choices(op)] if is_narrow(y) and x.size else []
        if any(multiplier(op, length)[1] > most_shift for length in lengths):
            return f"{describe(x)} has the scale {x.scale:.9g}, and {describe(y)} {y.scale:.9g}"
        return None

    return Rule(f"the scales multiply a value by less than 2^{most_shift}", find, QUANTISE_AGAIN)


def _plan_search(op: Operator, _length: int, _inner: int) -> _Plan:
    flip, words = -(op.kind == "ARG_MIN"), op.output.dtype.itemsize // 4
    return _Plan(kernels.find_extreme, {"flip": flip, "words": words, "kind": _kind(op.input(0))})


_ORDERED = ["T=int8|uint8|int16|int32|int64: T, int32 -> T"]
_SEARCHED = [f"int8|uint8|int32|bool, {INDEX} -> {INDEX}"]
_SUM_RULES = [quantised_or_zero(0), _gain_rule(_sum_multiplier, 30)]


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
    _definition("MEAN", ["T=int8|uint8|int16: T, int32 -> T"], None, _plan_sum, _SUM_RULES).having(
        Trait.RESCALES | Trait.STAYS_WITHIN
    ),
    _definition("SUM", _ORDERED, np.add, _plan_sum, _SUM_RULES).having(Trait.RESCALES),
    _definition(
        "REDUCE_PROD",
        ["T=int8|int16|int32|int64: T, int32 -> T"],
        np.multiply,
        _plan_product,
        [quantised(0), _gain_rule(_product_multiplier, 7)],
        of_nothing=_one,
    ),
    _definition(
        "REDUCE_MAX",
        _ORDERED,
        np.maximum,
        _plain(kernels.MAXIMUM),
        [same_quantisation(0)],
        of_nothing=lambda op: limits(op.output.dtype)[0],
    ).having(Trait.CHOOSES | Trait.STAYS_WITHIN | Trait.ONLY_INT8),
    _definition(
        "REDUCE_MIN",
        _ORDERED,
        np.minimum,
        _plain(kernels.MINIMUM),
        [same_quantisation(0)],
        of_nothing=lambda op: limits(op.output.dtype)[1],
    ).having(Trait.CHOOSES | Trait.STAYS_WITHIN | Trait.ONLY_INT8),
    _definition(
        "REDUCE_ALL",
        ["bool, int32 -> bool"],
        np.minimum,
        _plain(kernels.MINIMUM),
        (),
        lambda op: 1,
    ),
    _definition("ARG_MAX", _SEARCHED, None, _plan_search, [single_value(1, "axis")]).having(
        Trait.RESCALES | Trait.ONLY_INT8
    ),
    _definition("ARG_MIN", _SEARCHED, None, _plan_search, [single_value(1, "axis")]).having(
        Trait.RESCALES | Trait.ONLY_INT8
    ),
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
