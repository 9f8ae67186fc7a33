"""CAST, which ignores scales."""

import numpy as np

from arenite.kernels import convert
from arenite.kernels.float32 import MAGNITUDE
from arenite_host.graph.graph import Array, Operator
from arenite_host.ops.arithmetic import limits
from arenite_host.ops.definition import Definition
from arenite_host.ops.element_types import element_kind
from arenite_host.ops.elementwise.conditions import first_shape
from arenite_host.ops.lowering import Lowering, array_constant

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
        "CAST",
        [f"{_TYPES} -> {_TYPES}"],
        _cast,
        _lower,
        shapes=first_shape,
        is_pointwise=True,
        note="Integers wrap. Floats are truncated, and saturate.",
    )
]
