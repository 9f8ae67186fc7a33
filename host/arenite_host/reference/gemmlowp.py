"""gemmlowp's and TFLite's fixed-point functions, one value at a time. Qm is an int32 with m integer bits."""

import functools
import math
from collections.abc import Callable

import numpy as np

from arenite_host.graph.graph import Array

_TOP = 2**31 - 1


def each(function: Callable[[int], int], values: Array) -> Array:
    distinct, places = np.unique(values, return_inverse=True)
    return np.asarray(np.array(list(map(function, distinct.tolist())), np.int64)[places]).reshape(
        values.shape
    )


def _q(real: float, bits: int = 0) -> int:
    return round(real * (1 << 31 - bits))


def _mul(a: int, b: int) -> int:
    return min((a * b + (1 << 30)) >> 31, _TOP)


def _up(x: int, count: int) -> int:
    return max(min(x << count, _TOP), -_TOP - 1)


def _down(x: int, count: int) -> int:
    size = (abs(x) + (1 << count) // 2) >> count
    return size if x >= 0 else -size


def radius(bits: int, exponent: int) -> int:
    """CalculateInputRadius."""
    return int((2**bits - 1) * 2.0 ** (31 - bits - exponent))


@functools.lru_cache(1 << 16)
def exp(x: int, bits: int = 5) -> int:
    """Of a Q`bits` that is not positive, as Q0."""
    if x == 0:
        return _TOP
    quarters, rest = divmod(x, 1 << 29 - bits)
    t = (rest << bits) - _q(0.125)
    t2 = _mul(t, t)
    tail = _down(_mul(_down(_mul(t2, t2), 2) + _mul(t2, t), _q(1 / 3)) + t2, 1)
    result = _q(math.exp(-0.125)) + _mul(_q(math.exp(-0.125)), t + tail)
    for place in range(bits + 2):
        if ~quarters >> place & 1:
            result = _mul(result, _q(math.exp(-(2.0 ** (place - 2)))))
    return result


def _newton(x: int) -> int:
    """2 / (1 + x), from Q0 to Q2."""
    denominator = _down(_TOP + x, 1)
    guess = _q(48 / 17, 2) + _mul(denominator, _q(-32 / 17, 2))
    for _ in range(3):
        guess += _up(_mul(guess, _q(1, 2) - _mul(denominator, guess)), 2)
    return guess


def reciprocal(x: int) -> int:
    """Of x moved to between 1 and 2, as Q0."""
    return _up(_newton((x << 32 - x.bit_length()) - 2**31), 1)


def logistic(x: int) -> int:
    """From Q4 to Q0."""
    if x == 0:
        return _q(0.5)
    above = _up(_newton(exp(-abs(x), 4)), 1)
    return above if x > 0 else _TOP - above


def tanh(x: int) -> int:
    """From Q4 to Q0."""
    size = _up(_newton(exp(-abs(x))) - _q(1, 2), 2) if x else 0
    return size if x > 0 else -size


@functools.lru_cache(1 << 16)
def _inverse_root(x: int) -> tuple[int, int]:
    """GetInvSqrtQuantizedMultiplierExp."""
    if x <= 1:
        return _TOP, 0
    right = 11
    while x >= 1 << 29:
        x, right = x // 4, right + 1
    while x < 1 << 27:
        x, right = x * 4, right - 1
    half, guess = _down(x >> 1, 1), _q(1, 3)
    for _ in range(5):
        guess = _up(_mul(_q(1.5, 3), guess) - _mul(half, _up(_mul(_mul(guess, guess), guess), 6)), 3)
    return _mul(guess, _q(math.sqrt(0.5))) << max(-right, 0), -max(right, 0)


def inverse_roots(values: Array) -> tuple[Array, Array]:
    """A mantissa and an exponent for each value."""
    return each(lambda x: _inverse_root(x)[0], values), each(lambda x: _inverse_root(x)[1], values)


def log(x: int) -> int:
    """From a Q12 of at least one to Q5, by half an octave at a time."""
    root2, root4 = _q(math.sqrt(0.5)), 2**0.25
    spare, lowered_spare = 31 - x.bit_length(), 31 - _mul(x, root2).bit_length()
    r = min(_up(_mul(x << spare, root2), 1), _up(x, lowered_spare))
    octaves = max(_q(11.25 - spare, 6), _q(11.75 - lowered_spare, 6))
    p, q = _down(r + _q(1 / root4), 1), 2 * (r - _q(1 / root4))
    q2 = _mul(q, q)
    above = _mul(q, r) + _mul(_mul(q, q2), _q(11 / 240 * root4))
    below = _mul(p, _q(2 / root4 - root4) + q + _mul(_q(root4 / 20), q2)) + _mul(_q(root4 / 4), q)
    return _up(_mul(octaves, _q(math.log(2))) + _mul(_down(above, 6), _up(_newton(below), 1)), 1)
