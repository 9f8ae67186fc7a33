"""LOG_SOFTMAX in float32.

Its bits depend on the C library's `expf` and `logf`. glibc, musl and Android take theirs from Arm's Optimized
Routines, whose coefficients these are, so that the result is the same on every host.
"""

import numpy as np

from arenite_host.graph.graph import Array

_EXP2_TERMS = [0.05550361559341535, 0.2402284522445722, 0.6931471806916203]
_LOG_TERMS = [-0.25089342214237154, 0.333456765744066, -0.4999997485802103]
_LOG_ORIGIN = 0x3F330000
_INVERSE_CENTRES = np.array([
    1.398907162146528, 1.3403141896637998, 1.286432210124115, 1.2367150214269895,
    1.1906977166711752, 1.1479821020556429, 1.1082251448272158, 1.0711297413057381,
    1.036437278977283, 1.0, 0.9492859795739057, 0.8951049428609004,
    0.8476821620351103, 0.8050314851692001, 0.7664671008843108, 0.731428603316328,
])  # fmt: skip


def _exp(x: Array) -> Array:
    power = np.maximum(x, -120).astype(np.float64) * np.log2(np.e)
    nearest = np.round(power * 32) / 32
    result = np.exp2(nearest) * np.polyval([*_EXP2_TERMS, 1], power - nearest)
    return np.where(np.isnan(x), x, result.astype(np.float32))


def _log(x: Array) -> Array:
    doublings, interval = np.divmod((x.view(np.int32) - _LOG_ORIGIN) >> 19, 16)
    inverse = _INVERSE_CENTRES[interval]
    rest = np.ldexp(x, -doublings) * inverse - 1
    result = doublings * np.log(2) - np.log(inverse) + rest + rest * rest * np.polyval(_LOG_TERMS, rest)
    return np.select([np.isnan(x), x == 0], [x, np.float32(-np.inf)], result.astype(np.float32))


def _first_nan_or(a: Array, result: Array) -> Array:
    """Of two NaNs, TFLite's code keeps the first; NumPy's may keep either."""
    return np.where(np.isnan(a), a, result)


def log_softmax(x: Array) -> Array:
    below = x - np.fmax.reduce(
        np.where(np.isnan(x), -np.inf, x), -1, keepdims=True, initial=np.finfo(x.dtype).min
    )
    total = np.zeros(x.shape[:-1], np.float32)
    for power in np.moveaxis(_exp(below), -1, 0):
        total = _first_nan_or(total, total + power)
    return _first_nan_or(below, below - _log(total[..., None]))
