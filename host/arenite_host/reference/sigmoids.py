"""LOGISTIC and TANH."""

import functools
import math

import numpy as np

from arenite_host.graph.graph import Array, Operator
from arenite_host.reference import gemmlowp
from arenite_host.reference.floats import f32, libm, through_table
from arenite_host.reference.integers import fit, halve, int32, multiply, split, steps, wide
from arenite_host.reference.interpreter import References


@functools.cache
def _table() -> Array:
    """TFLite's sigmoid_table_uint16, whose entries split the error of interpolation evenly."""

    def at(place: float) -> float:
        return 32768 * (1 + math.tanh(place / 48))

    return wide([*(round(1.5 * at(i) - (at(i - 0.5) + at(i + 0.5)) / 4) for i in range(255)), 65535])


def _interpolated(size: Array, bits: int, saturated: int) -> Array:
    place = np.minimum(size >> bits, 254)
    low, high = _table()[place], _table()[place + 1]
    return np.where(size >> bits < 255, (low << bits) + size % 2**bits * (high - low), saturated)


def logistic_s16(x: Array) -> Array:
    """From steps of 1 / (3 * 4096) to Q0.15."""
    height = _interpolated(np.abs(x), 9, 32767 << 10)
    return wide(np.where(x >= 0, height + 512, (1 << 25) - height + 511) >> 10)


def tanh_s16(x: Array) -> Array:
    """From steps of 1 / (3 * 4096) to Q0.15."""
    height = _interpolated(np.abs(x), 8, 65535 << 8) - (1 << 23)
    return wide(np.where(x >= 0, height + 128, 127 - height) >> 8)


def thirds(x: Array, multiplier: int, shift: int) -> Array:
    return wide(int32(wide(x) * multiplier + (1 << shift >> 1)) >> shift)


def _scaled_s16(op: Operator, x: Array) -> Array:
    octave = math.log2(op.input(0).scale) + 12
    if abs(octave - round(octave)) < 1e-3 and 0 <= round(octave) <= (op.kind == "TANH"):
        return thirds(x, 3 << round(octave), 0)
    gain = op.input(0).scale * 12288
    shift = next((count for count in range(31) if gain * 2**count > 16383.5), 31)
    return thirds(x, int(gain * 2**shift), shift)


def _in_int8(op: Operator, x: Array) -> Array:
    mantissa, exponent = split(op.input(0).scale * 2**27)
    centred, edge = steps(x, op.input(0)), gemmlowp.radius(4, int(exponent))
    q4 = multiply(centred, mantissa, exponent)
    if op.kind == "TANH":
        inside = halve(gemmlowp.each(gemmlowp.tanh, q4), 24)
    else:
        inside = halve(gemmlowp.each(gemmlowp.logistic, q4), 23) - 128
    return np.where(centred <= -edge, -128, np.where(centred >= edge, 127, fit(inside, np.int8)))


def _real_logistic(x: Array) -> Array:
    return np.asarray(f32(1) / (f32(1) + libm("exp", -x)))


def _logistic(op: Operator, x: Array) -> Array:
    if x.dtype == np.uint8:
        return through_table(op, _real_logistic, x)
    if x.dtype == f32:
        return np.where(x > 16.619047164916992, f32(1), np.where(x < -9, libm("exp", x), _real_logistic(x)))
    return _in_int8(op, x) if x.dtype == np.int8 else logistic_s16(_scaled_s16(op, x))


def _tanh(op: Operator, x: Array) -> Array:
    if x.dtype in (np.uint8, f32):
        return through_table(op, functools.partial(libm, "tanh"), x)
    return _in_int8(op, x) if x.dtype == np.int8 else tanh_s16(_scaled_s16(op, x))


REFERENCES: References = {"LOGISTIC": _logistic, "TANH": _tanh}
