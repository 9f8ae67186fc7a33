"""The rounding steps from which TFLite's quantised arithmetic is built."""

from arenite.kernels.intrinsics import multiply_high
from arenite.kernels.lang import is_below, opaque, shift_right_unsigned

INT32_MIN = -(1 << 31)
INT32_MAX = (1 << 31) - 1


def clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


def within(value: int, most: int) -> int:
    """`clamp(value, 0, most)`, for values that are seldom outside."""
    if is_below(most, value):
        value = most & ~(opaque(value) >> 31)
    return value


def doubling_high_multiply(a: int, b: int) -> int:
    """(a * b + 2**30) >> 31. Unlike gemmlowp's, it does not saturate when both are INT32_MIN."""
    return (multiply_high(a, b) << 1) + ((shift_right_unsigned(a * b, 30) + 1) >> 1)


def rounding_shift_right(value: int, count: int) -> int:
    """value / 2**count, halves rounded away from zero. `count` is 0 to 31."""
    mask = (1 << count) - 1
    return (value >> count) + ((value & mask) > (mask >> 1) - (value >> 31))


def rescale(value: int, multiplier: int, shift: int) -> int:
    """value * multiplier * 2**(shift - 31), rounded twice as TFLite Micro does. `shift` is -31 to 31."""
    left = max(shift, 0)
    return rounding_shift_right(doubling_high_multiply(value << left, multiplier), left - shift)
