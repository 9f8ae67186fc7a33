"""SOFTMAX, LOG_SOFTMAX and L2_NORMALIZATION, which work along the last axis."""

import functools
import math
from collections.abc import Mapping

import numpy as np

from arenite.kernels import normalising as kernels
from arenite.kernels.intrinsics import multiply_high_unsigned
from arenite_host.graph.graph import Array, Operator
from arenite_host.graph.quantisation import quantise_multiplier
from arenite_host.ops import float_log_softmax, rules
from arenite_host.ops.arithmetic import (
    INT32_MAX,
    limits,
    rescale,
)
from arenite_host.ops.definition import Definition, Rule, Trait
from arenite_host.ops.elementwise import fixed_functions
from arenite_host.ops.elementwise.conditions import factors_within, first_shape
from arenite_host.ops.elementwise.floats import exp
from arenite_host.ops.elementwise.quantised_pairs import factor_of
from arenite_host.ops.elementwise.runs import lower_last_axis
from arenite_host.ops.elementwise.table import int16_span, interpolation_table
from arenite_host.ops.lowering import Lowering, array_constant, element_kind
from arenite_host.program.program import Argument

_NEGLIGIBLE = 2**11
"""An exponential below this adds nothing to the sum, and gives the least output."""
_WORTH_MORE_RAM = 512
"""From this many values, a whole table and unrolled loops repay their size."""
_AT_ONCE = 4
_WORK_A_RUN = 400


def _input_factor(op: Operator) -> float:
    """From a step of the input to Q5, or for int16 to a step of the table of exponentials."""
    x = op.input(0)
    real = float(np.float32(op.options.get("beta", 1))) * x.scale
    return real / (10 / 65535) if x.dtype == np.int16 else min(real * 2**26, INT32_MAX)


def _radius(op: Operator) -> int:
    return fixed_functions.input_radius(5, quantise_multiplier(_input_factor(op))[1])


def _to_q5(op: Operator, steps: Array) -> Array:
    return rescale(steps, *quantise_multiplier(_input_factor(op)))


def _exponentials(op: Operator, steps: Array) -> Array:
    return np.where(steps >= -_radius(op), fixed_functions.exp_of_negative(_to_q5(op, steps), 5), 0)


def _byte_arguments(op: Operator) -> dict[str, Argument]:
    x = op.input(0)
    powers, is_large = _exponentials(op, -np.arange(256)), x.size >= _WORTH_MORE_RAM
    entries = 256 if is_large else 1 + np.sum(powers >= _NEGLIGIBLE)
    powers = np.where(powers >= _NEGLIGIBLE, powers, 0)[:entries]
    table = array_constant(powers[::-1].astype(np.int32))
    at_once = _AT_ONCE if is_large and x.shape[-1] >= 2 * _AT_ONCE else 1
    return {
        "powers": {"table": table, "last": powers.size - 1, "is_whole": int(powers.size == 256)},
        "runs": kernels.Runs(element_kind(x.dtype), at_once, int(x.shape[-1] > kernels.LONGEST_SAFE_RUN)),
    }


def _flip(op: Operator) -> int:
    return -limits(op.input(0).dtype)[0]


@functools.cache
def _int16_tables() -> tuple[Array, Array]:
    def span(length: int, zero_point: int) -> tuple[np.float32, np.float32]:
        return int16_span(length / 65535, zero_point)

    powers = interpolation_table(exp, span(10, 32767), span(2, 0))
    return powers, interpolation_table(lambda x: 1 / (1 + x), span(1, -32768), span(2, 0))


def _lower_softmax(op: Operator, ctx: Lowering) -> None:
    if op.input(0).dtype == np.int16:
        powers, inverses = map(array_constant, _int16_tables())
        factor = factor_of(_input_factor(op))
        lower_last_axis(op, ctx, kernels.softmax_16, 120, powers=powers, inverses=inverses, factor=factor)
    else:
        width = op.output.dtype.itemsize
        is_slow = not ctx.target.cpu.has(multiply_high_unsigned)
        shares = kernels.Shares(width, int(is_slow and width == 1))
        work_each = (80 if is_slow else 45) + _WORK_A_RUN // max(op.output.shape[-1], 1)
        lower_last_axis(op, ctx, kernels.softmax_8, work_each, shares=shares, **_byte_arguments(op))


def _back_factor(op: Operator) -> float:
    multiplier, shift = quantise_multiplier(_input_factor(op))
    return float(2 ** (31 - shift) / multiplier)


def _lower_log_softmax(op: Operator, ctx: Lowering) -> None:
    if op.output.is_float:
        float_log_softmax.lower(op, ctx)
        return
    scaling = {"to_q5": factor_of(_input_factor(op)), "back": factor_of(_back_factor(op))}
    lower_last_axis(op, ctx, kernels.log_softmax_8, 150, radius=_radius(op), **scaling, **_byte_arguments(op))


def _lower_l2_normalise(op: Operator, ctx: Lowering) -> None:
    zero_point = op.input(0).zero_point + _flip(op)
    lower_last_axis(op, ctx, kernels.l2_normalise_8, 100, flip=_flip(op), zero_point=zero_point)


def _step_factors(op: Operator) -> list[float]:
    x = op.input(0)
    return [] if x.is_float else [_input_factor(op) * (2**16 if x.dtype == np.int16 else 1)]


def _last_axis_within(longest: int) -> Rule:
    """Its sums would overflow beyond that."""
    return rules.tensor_rule(
        f"the input has a last axis, of length {longest:,} at most",
        lambda op: op.present_inputs,
        lambda x: "is a scalar" if not x.rank else "is too long" if x.shape[-1] > longest else None,
        "Split the layer.",
    )


def _fixed_output(by_types: Mapping[str, tuple[int, int]]) -> Rule:
    """For each pair of types, the inverse of the output's scale, and its zero point."""

    def find(op: Operator) -> str | None:
        y = op.output
        if y.is_float:
            return None
        steps, zero_point = by_types[f"{op.input(0).dtype} to {y.dtype}"]
        is_right = abs(y.scale * steps - 1) <= 0.001 and y.zero_point == zero_point
        return (
            None if is_right else f"{rules.describe(y)} has scale {y.scale:.9g} and zero point {y.zero_point}"
        )

    choices = (f"1/{steps} and {zero_point} for {types}" for types, (steps, zero_point) in by_types.items())
    return Rule(f"the output's scale and zero point are {', '.join(choices)}", find, rules.QUANTISE_AGAIN)


_STEPS = factors_within(
    "the input's scale, times beta, is above 2^-26, and for int16 below 4",
    _step_factors,
    1 + 2**-30,
    2**31,
)

DEFINITIONS = [
    Definition(
        "SOFTMAX",
        ["int8 -> int8|int16", "uint8 -> uint8", "int16 -> int16"],
        None,
        _lower_softmax,
        [
            rules.quantised(0),
            _last_axis_within(65536),
            rules.positive_options("beta"),
            _STEPS,
            _fixed_output(
                {
                    "int8 to int8": (256, -128),
                    "int8 to int16": (65536, -32768),
                    "uint8 to uint8": (256, 0),
                    "int16 to int16": (32768, 0),
                }
            ),
        ],
        first_shape,
        bounds=(0, 1),
        fixed_scale=(1 / 256, -128),
    ),
    Definition(
        "LOG_SOFTMAX",
        ["T=int8|uint8|float32: T -> T"],
        None,
        _lower_log_softmax,
        [
            rules.quantised(0),
            _last_axis_within(4095),
            _STEPS,
            _fixed_output({"int8 to int8": (16, 127), "uint8 to uint8": (16, 255)}),
        ],
        first_shape,
        note="float32 runs in software floating point, and gives the bits of TFLite on Linux.",
        traits=Trait.ONLY_INT8,
        bounds=(-math.inf, 0),
        fixed_scale=(1 / 16, 127),
    ),
    Definition(
        "L2_NORMALIZATION",
        ["T=int8|uint8: T -> T"],
        None,
        _lower_l2_normalise,
        [
            rules.quantised(0),
            _last_axis_within(32768),
            rules.option_in("fused_activation_function", ["NONE"]),
        ],
        first_shape,
        traits=Trait.ONLY_INT8,
        bounds=(-1, 1),
        fixed_scale=(1 / 128, 0),
    ),
]
