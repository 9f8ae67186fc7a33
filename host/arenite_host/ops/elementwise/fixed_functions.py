"""The fixed-point approximations behind TFLite's 8-bit activations, step for step, on NumPy arrays.

Qm is an int32 with m integer bits. The steps are gemmlowp's and TFLite's, since every rounding shows.
"""

import math

import numpy as np

from arenite_host.graph.graph import Array
from arenite_host.ops.arithmetic import (
    INT32_MAX,
    leading_zeros,
    rounding_shift_right,
    saturating_shift_left,
    widen,
    wrap,
)
from arenite_host.ops.arithmetic import doubling_high_multiply as times


def _fixed(real: float, integer_bits: int = 0) -> int:
    return round(math.ldexp(real, 31 - integer_bits))


def input_radius(integer_bits: int, shift: int) -> int:
    """How many steps of an input stay within Q`integer_bits` after a left shift."""
    return math.floor(math.ldexp(2**integer_bits - 1, 31 - integer_bits - shift))


def exp_of_negative(values: Array, integer_bits: int) -> Array:
    """To Q0: a Taylor series about -1/8 for the last quarter, and a factor for each bit above."""
    quarter = 2 ** (29 - integer_bits)
    fraction = values % quarter - quarter
    x = (fraction << integer_bits) + _fixed(1 / 8)
    square = times(x, x)
    higher = rounding_shift_right(times(square, square), 2) + times(square, x)
    series = x + rounding_shift_right(times(higher, _fixed(1 / 3)) + square, 1)
    centre = _fixed(math.exp(-1 / 8))
    result = centre + times(centre, series)
    for bit in range(integer_bits + 2):
        factor = _fixed(math.exp(-(2**bit) / 4))
        result = np.where((fraction - values) & (quarter << bit), times(result, factor), result)
    return np.where(values == 0, INT32_MAX, result)


def _two_over_one_plus(x: Array) -> Array:
    """Q0 to Q2."""
    half = rounding_shift_right(x + INT32_MAX, 1)
    estimate = _fixed(48 / 17, 2) + times(half, _fixed(-32 / 17, 2))
    for _ in range(3):
        estimate = estimate + saturating_shift_left(times(estimate, _fixed(1, 2) - times(half, estimate)), 2)
    return estimate


def _one_over_one_plus(x: Array) -> Array:
    return saturating_shift_left(_two_over_one_plus(x), 1)


def reciprocal(values: Array, integer_bits: int) -> tuple[Array, Array]:
    """1 / value as a Q0 number, and the right shift that it needs."""
    zeros = leading_zeros(values)
    return _one_over_one_plus((values << zeros) - 2**31), integer_bits - zeros


def logistic(values: Array) -> Array:
    """Q4 to Q0."""
    positive = _one_over_one_plus(exp_of_negative(-np.abs(values), 4))
    return np.select([values > 0, values < 0], [positive, INT32_MAX - positive], 2**30)


def tanh(values: Array) -> Array:
    """Q4 to Q0."""
    ratio = _two_over_one_plus(exp_of_negative(-np.abs(values), 5)) - _fixed(1, 2)
    return widen(np.sign(values) * saturating_shift_left(ratio, 2))


def inverse_square_root(values: Array) -> tuple[Array, Array]:
    """A multiplier and a shift for each value."""
    pairs = (leading_zeros(values) - 3) // 2
    scaled = np.where(pairs < 0, values >> np.abs(2 * pairs), values << np.abs(2 * pairs))
    half = rounding_shift_right(scaled // 2, 1)
    estimate = widen(_fixed(1, 3))
    for _ in range(5):
        cube = saturating_shift_left(times(times(estimate, estimate), estimate), 6)
        estimate = saturating_shift_left(times(_fixed(1.5, 3), estimate) - times(half, cube), 3)
    multiplier = wrap(times(estimate, _fixed(0.5**0.5)) << np.maximum(pairs - 11, 0))
    return np.where(values > 1, multiplier, INT32_MAX), np.where(values > 1, np.minimum(pairs - 11, 0), 0)
