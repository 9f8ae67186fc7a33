"""LOG_SOFTMAX in float32, which converters leave after a model's last DEQUANTIZE.

Its bits depend on the C library's `expf` and `logf`. glibc, musl and Android take theirs from Arm's Optimized
Routines, whose coefficients these are. The reference uses them too, so that it is the same on every host.
"""

import numpy as np
from numpy.typing import ArrayLike

from arenite.kernels.float_log_softmax import FRACTION_BITS, LOG_ORIGIN, log_softmax_float
from arenite_host.graph.graph import Array, Operator
from arenite_host.ops.elementwise.runs import lower_last_axis
from arenite_host.ops.lowering import Lowering, array_constant
from arenite_host.program.memory import Access


def _doubles(text: str) -> list[float]:
    return [float.fromhex(word) for word in text.split()]


_EXP2_TERMS = _doubles("1.c6af84b912394p-5 1.ebfce50fac4f3p-3 1.62e42ff0c52d6p-1")
_LOG_TERMS = _doubles("-1.00ea348b88334p-2 1.5575b0be00b6ap-2 -1.ffffef20a4123p-2")
_INVERSE_CENTRES = np.array(
    _doubles(
        """
        1.661ec79f8f3be 1.571ed4aaf883d 1.49539f0f010b0 1.3c995b0b80385 1.30d190c8864a5 1.25e227b0b8ea0
        1.1bb4a4a1a343f 1.12358f08ae5ba 1.0953f419900a7 1 1.e608cfd9a47acp-1 1.ca4b31f026aa0p-1
        1.b2036576afce6p-1 1.9c2d163a1aa2dp-1 1.886e6037841edp-1 1.767dcf5534862p-1
        """
    )
)


def _exp(x: Array) -> Array:
    power = np.maximum(x, -120).astype(np.float64) * np.log2(np.e)
    nearest = np.round(power * 32) / 32
    result = np.exp2(nearest) * np.polyval([*_EXP2_TERMS, 1], power - nearest)
    return np.where(np.isnan(x), x, result.astype(np.float32))


def _log(x: Array) -> Array:
    doublings, interval = np.divmod((x.view(np.int32) - LOG_ORIGIN) >> 19, 16)
    inverse = _INVERSE_CENTRES[interval]
    rest = np.ldexp(x, -doublings) * inverse - 1
    result = doublings * np.log(2) - np.log(inverse) + rest + rest * rest * np.polyval(_LOG_TERMS, rest)
    return np.select([np.isnan(x), x == 0], [x, np.float32(-np.inf)], result.astype(np.float32))


def _first_nan_or(a: Array, result: Array) -> Array:
    """Of two NaNs, TFLite's code keeps the first; NumPy's may keep either."""
    return np.where(np.isnan(a), a, result)


def reference(x: Array) -> Array:
    below = x - np.fmax.reduce(
        np.where(np.isnan(x), -np.inf, x), -1, keepdims=True, initial=np.finfo(x.dtype).min
    )
    total = np.zeros(x.shape[:-1], np.float32)
    for power in np.moveaxis(_exp(below), -1, 0):
        total = _first_nan_or(total, total + power)
    return _first_nan_or(below, below - _log(total[..., None]))


def _fixed(values: ArrayLike) -> Access:
    return array_constant(np.round(np.ldexp(values, FRACTION_BITS)).astype(np.int64))


def lower(op: Operator, ctx: Lowering) -> None:
    centres = np.stack([_INVERSE_CENTRES, -np.log(_INVERSE_CENTRES)], axis=1)
    tables = {"exp_terms": _fixed(_EXP2_TERMS), "powers": _fixed(np.exp2(np.arange(32) / 32))}
    tables |= {"log_terms": _fixed(_LOG_TERMS), "centres": _fixed(centres)}
    lower_last_axis(op, ctx, log_softmax_float, 1000, **tables)
