"""QUANTIZE, DEQUANTIZE and CAST."""

import math

import numpy as np

from arenite.kernels.elementwise import convert
from arenite.kernels.operands import Bounds
from arenite.kernels.softfloat.float32 import MAGNITUDE
from arenite_host.graph.float_keys import least_keys
from arenite_host.graph.graph import Array, Operator, Tensor
from arenite_host.graph.quantisation import dequantise, round_half_away
from arenite_host.ops import rules
from arenite_host.ops.arithmetic import limits
from arenite_host.ops.definition import Definition, Trait
from arenite_host.ops.elementwise.activations import Slopes, gentle
from arenite_host.ops.elementwise.conditions import first_shape
from arenite_host.ops.elementwise.floats import bits_of, scale_of, store_steps
from arenite_host.ops.elementwise.table import WORTH_A_TABLE, by_table_or, lower_by_table
from arenite_host.ops.lowering import Lowering, array_constant, element_kind
from arenite_host.program.program import Argument

_ORDINARY_POWERS = range(-100, 100)
"""Of a scale at which subnormal floats are no steps, and 256 steps are finite."""


def _requantising(op: Operator) -> Slopes:
    x, y = op.input(0), op.output
    return Slopes.straight(x, y, x.scale / y.scale)


def _quantise(op: Operator, x: Array) -> Array:
    if op.input(0).is_float:
        return store_steps(round_half_away(x / scale_of(op.output)), op.output)
    return _requantising(op).apply(x)


def _lower_from_float(ctx: Lowering, x: Tensor, y: Tensor) -> None:
    low, high = limits(y.dtype)
    limit = int(least_keys((1,), lambda real: real / scale_of(y) >= 2.0**31)[0])
    arguments: dict[str, Argument] = {"limit": limit, "overflow": int(store_steps(np.array(np.inf), y))}
    arguments["zero_point"] = y.zero_point
    fraction, power = math.frexp(y.scale)
    if y.dtype.itemsize == 1 and y.size >= WORTH_A_TABLE and power in _ORDINARY_POWERS:
        steps = np.arange(1, 257)
        thresholds = least_keys((256,), lambda real: round_half_away(real / scale_of(y)) >= steps)
        # Rounded down, so that the estimate is never too high.
        arguments["by"] = convert.Estimate(int(2**15 / fraction), 153 + power - convert.TOP_SHIFT)
        arguments["thresholds"] = array_constant(thresholds - 1)
        ctx.pointwise(convert.quantise_by_thresholds, y, {"src": x}, 40, low=low, **arguments)
    else:
        arguments["by"] = convert.Divisor(bits_of(y.scale), min(int(2**31 / fraction), 2**32 - 1), power + 7)
        arguments |= {"width": y.dtype.itemsize, "bounds": Bounds(low, high)}
        ctx.pointwise(convert.quantise_by_division, y, {"src": x}, 300, **arguments)


def _lower_quantise(op: Operator, ctx: Lowering) -> None:
    if op.input(0).is_float:
        _lower_from_float(ctx, op.input(0), op.output)
    else:
        _requantising(op).lower(ctx, op.input(0), op.output)


def _dequantise(op: Operator, x: Array) -> Array:
    return dequantise(x, op.input(0).scale, op.input(0).zero_point)


def _lower_dequantise(op: Operator, ctx: Lowering) -> None:
    x = op.input(0)
    if x.dtype.itemsize == 1 and x.size >= WORTH_A_TABLE:
        lower_by_table(op, ctx)
    else:
        arguments = {"kind": element_kind(x.dtype), "scale": bits_of(x.scale), "zero_point": x.zero_point}
        ctx.pointwise(convert.dequantise, op.output, {"src": x}, 100, **arguments)


_SCALED = rules.quantised_or_zero(0, types=("int8", "uint8", "int16", "int32"))


_TYPES = "bool|int8|uint8|int16|uint16|int32|uint32|int64|float32"
_ONLY_IN_LITERT = (np.uint8, np.uint16, np.int64)


def _nan_value(op: Operator) -> int:
    """TFLite Micro makes zero of NaN, and LiteRT the greatest value."""
    return limits(op.output.dtype)[1] if op.output.dtype in _ONLY_IN_LITERT else 0


def _cast(op: Operator, x: Array) -> Array:
    dtype = op.output.dtype
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        return x.astype(dtype)
    low, high = limits(dtype)
    wide = x.astype(np.float64)
    cases = [np.isnan(wide), wide <= low, wide >= high]
    return np.select(
        cases, [np.array(each, dtype) for each in (_nan_value(op), low, high)], wide.astype(dtype)
    )


def _lower(op: Operator, ctx: Lowering) -> None:
    x, y = op.input(0), op.output
    source, width = {"src": x}, y.dtype.itemsize
    if x.dtype == y.dtype:
        ctx.view(y, x)
    elif y.dtype == np.bool_:
        ctx.pointwise(
            convert.cast_to_bool,
            y,
            source,
            10,
            kind=element_kind(x.dtype),
            mask=MAGNITUDE if x.is_float else -1,
        )
    elif y.is_float:
        ctx.pointwise(convert.cast_to_float, y, source, 80, kind=element_kind(x.dtype))
    elif x.is_float:
        low, high = limits(y.dtype)
        ends = array_constant(np.array([high, -low, _nan_value(op)], np.uint64))
        ctx.pointwise(convert.cast_from_float, y, source, 60, width=width, ends=ends)
    elif x.dtype.itemsize == width:
        ctx.view(y, x)
    else:
        ctx.pointwise(convert.cast_integers, y, source, 8, kind=element_kind(x.dtype), width=width)


DEFINITIONS = [
    Definition(
        "QUANTIZE",
        ["float32|int8|uint8 -> int8|uint8|int16", "int16|int32 -> int8|int16", "int8|int16 -> int32"],
        _quantise,
        by_table_or(_lower_quantise),
        [_SCALED, gentle(_requantising)],
        first_shape,
        is_pointwise=True,
        note="As in TFLite on x86, NaN and any float that is 2^31 steps or more from zero give the least "
        "value, or the greatest if the zero point is negative.",
        traits=Trait.CONVERTS,
    ),
    Definition(
        "DEQUANTIZE",
        ["int8|uint8|int16 -> float32"],
        _dequantise,
        _lower_dequantise,
        [_SCALED],
        first_shape,
        is_pointwise=True,
        traits=Trait.CONVERTS,
    ),
    Definition(
        "CAST",
        [f"{_TYPES} -> {_TYPES}"],
        _cast,
        _lower,
        shapes=first_shape,
        is_pointwise=True,
        note="Integers wrap. Floats are truncated, and saturate.",
    ),
]
