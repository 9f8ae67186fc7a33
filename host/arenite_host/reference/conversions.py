"""QUANTIZE, DEQUANTIZE and CAST."""

import numpy as np

from arenite_host.graph.graph import Array, Operator
from arenite_host.reference.floats import f32, to_stored
from arenite_host.reference.integers import ends, fit, int32, nearest, scale, steps
from arenite_host.reference.interpreter import References


def _quantise(op: Operator, x: Array) -> Array:
    source, y = op.input(0), op.output
    if source.is_float:
        return to_stored(nearest(x / f32(y.scale)), y)
    return fit(int32(scale(steps(x, source), source.scale / y.scale) + y.zero_point), y.dtype)


def _cast(op: Operator, x: Array) -> Array:
    dtype = op.output.dtype
    if x.dtype != f32 or dtype.kind in "bf":
        return x.astype(dtype)
    low, high = ends(dtype)
    # TFLite Micro makes zero of NaN. LiteRT, which alone has these types, makes the greatest value.
    for_nan = high if dtype.name in ("uint8", "uint16", "int64") else 0
    whole = [int(min(max(each, low), high)) if each == each else for_nan for each in x.ravel().tolist()]
    return np.array(whole, dtype).reshape(x.shape)


REFERENCES: References = {
    "QUANTIZE": _quantise,
    "DEQUANTIZE": lambda op, x: (op.input(0).scale * steps(x, op.input(0))).astype(f32),
    "CAST": _cast,
}
