"""SOFTMAX, LOG_SOFTMAX and L2_NORMALIZATION, along the last axis."""

import functools

import numpy as np

from arenite_host.graph.graph import Array, Operator
from arenite_host.reference import gemmlowp
from arenite_host.reference.float_log_softmax import log_softmax
from arenite_host.reference.floats import f32, libm, look_up_s16, table_s16
from arenite_host.reference.integers import (
    bit_length,
    ends,
    fit,
    halve,
    high_product,
    multiply,
    scale,
    split,
    steps,
    wide,
)
from arenite_host.reference.interpreter import References


def _gaps(x: Array) -> Array:
    return wide(wide(x) - x.max(-1, keepdims=True, initial=ends(x.dtype)[0]))


def _sharpness(op: Operator) -> float:
    return float(f32(op.options.get("beta", 1))) * op.input(0).scale


class _Exponentials:
    """Of 8-bit values' gaps below the greatest in their row."""

    def __init__(self, op: Operator, x: Array) -> None:
        self.mantissa, self.exponent = split(min(_sharpness(op) * 2**26, 2**31 - 1))
        self.gaps, self.widest = _gaps(x), -gemmlowp.radius(5, int(self.exponent))
        self.q5 = multiply(self.gaps.clip(self.widest), self.mantissa, self.exponent)
        self.values = gemmlowp.each(gemmlowp.exp, self.q5) * (self.gaps >= self.widest)
        # TFLite's sum would overflow past this, on a row of over 8,000 equal values.
        self.total = halve(self.values, 12).sum(-1, keepdims=True).clip(1, 2**32 - 2**20)


@functools.cache
def _tables_s16() -> tuple[Array, Array]:
    result = 2 / 65535, 0
    powers = table_s16(functools.partial(libm, "exp"), (10 / 65535, 32767), result)
    return powers, table_s16(lambda x: f32(1) / (f32(1) + x), (1 / 65535, -32768), result)


def _softmax_s16(op: Operator, x: Array) -> Array:
    powers, inverses = _tables_s16()
    values = look_up_s16(powers, fit(scale(_gaps(x), _sharpness(op) / (10 / 65535)) + 32767, np.int16))
    total = values.sum(-1, keepdims=True)
    bits = bit_length(total)
    inverse = look_up_s16(inverses, fit(halve(total << 31 - bits, 14) - 65536 - 32768, np.int16))
    return fit(halve(values * inverse, bits - 1), np.int16)


def _softmax(op: Operator, x: Array) -> Array:
    if x.dtype == np.int16:
        return _softmax_s16(op, x)
    powers, dtype = _Exponentials(op, x), op.output.dtype
    shares = high_product(gemmlowp.each(gemmlowp.reciprocal, powers.total), powers.values)
    return fit(halve(shares, bit_length(powers.total) + 11 - 8 * dtype.itemsize) + ends(dtype)[0], dtype)


def _log_softmax(op: Operator, x: Array) -> Array:
    if x.dtype == f32:
        return log_softmax(x)
    powers, (low, high) = _Exponentials(op, x), ends(x.dtype)
    log_total = gemmlowp.each(gemmlowp.log, powers.total)
    vanishing = scale(log_total - 2**31, 2.0 ** (31 - powers.exponent) / powers.mantissa)
    is_shown = (powers.gaps > vanishing) & (powers.gaps >= powers.widest)
    return np.where(is_shown, fit(halve(powers.q5 - log_total, 22) + high, x.dtype), low)


def _l2_normalise(op: Operator, x: Array) -> Array:
    centred = steps(x, op.input(0))
    mantissa, exponent = gemmlowp.inverse_roots(np.square(centred).sum(-1, keepdims=True))
    if x.dtype == np.int8:
        return fit(multiply(centred, mantissa, exponent + 7), np.int8)
    return fit(128 + multiply(centred << 7, mantissa, exponent), np.uint8)


REFERENCES: References = {"SOFTMAX": _softmax, "LOG_SOFTMAX": _log_softmax, "L2_NORMALIZATION": _l2_normalise}
