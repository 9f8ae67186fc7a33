"""Between real numbers and a tensor's steps, rounded as the host rounds them."""

from arenite.kernels.lang import Record, is_below, shift_right_unsigned
from arenite.kernels.softfloat.float32 import SIGN

FLOAT32 = 0
"""As a kind of element, beside those of `element_types`."""


class Number(Record):
    """top * 2**(power - 31), where the highest bit of `top` is set. It is negative if `sign` is.

    Unlike a `float32.Real` it never needs normalising, which is slow on a Cortex-M0.
    """

    sign: int
    top: int
    power: int


class Scale(Record):
    mantissa: int
    """From 2**23 to 2**24."""
    power: int
    reciprocal: int
    """2**39 // mantissa."""
    zero_point: int


class Limits(Record):
    """What an input holds without clipping: stored values, or for floats, what `float32.ordered` gives."""

    low: int
    high: int


def of_float(bits: int) -> Number:
    """Zero, and what is too small to be normal, have the power -127."""
    return Number(bits, bits << 8 | SIGN, shift_right_unsigned(bits << 1, 24) - 127)


def nearest_float(number: Number) -> int:
    """Its bits, with ties to even. The result must be normal, so that this is quicker than `float32.pack`."""
    mantissa = shift_right_unsigned(number.top, 8)
    mantissa += (number.top & 0xFF) + (mantissa & 1) > 0x80
    return (number.sign & SIGN) | (((number.power + 126) << 23) + mantissa)


def _steps(top: int, shift: int, scale: Scale) -> int:
    """(top >> 8) * 2**(shift - 1) / scale.mantissa, rounded to a float32 and then to a whole number.

    A short product falls a little below the quotient, and the remainder, which is exact, mends it.
    """
    halves = shift_right_unsigned(shift_right_unsigned(top, 16) * scale.reciprocal, 31 - shift)
    mantissa, divisor = shift_right_unsigned(top, 8), scale.mantissa
    slack = divisor >> (24 - shift)
    if mantissa < divisor:
        slack >>= 1
    rest = (mantissa << shift) + slack - halves * divisor
    while rest >= divisor:
        rest -= divisor
        halves += 1
    return (halves + 1) >> 1


def steps_of(number: Number, scale: Scale) -> int:
    """Of its magnitude. Past 16 bits, they are only some number that is too."""
    shift = number.power - (scale.power - 1)
    if is_below(shift, 18):
        steps = _steps(number.top, shift, scale)
    else:
        steps = shift_right_unsigned(~shift, 31) << 17
    return steps


def steps_of_short(whole: int, scale: Scale, bits: int) -> int:
    """Sooner, for a whole number of up to 16 bits and steps of so many; or -1 if it cannot tell."""
    steps = -1
    if is_below(scale.power + 14, 31) and shift_right_unsigned(whole, 16) == 0:
        halves = shift_right_unsigned(whole * scale.reciprocal, scale.power + 15)
        if halves >> bits + 1 == 0:
            rest = (whole << 8 << (16 - scale.power)) - halves * scale.mantissa
            while rest >= scale.mantissa:
                rest -= scale.mantissa
                halves += 1
            # Just short of a half, rounding to a float32 may carry it over.
            if rest < scale.mantissa - (2 << bits) or halves & 1:
                steps = (halves + 1) >> 1
        else:
            steps = halves >> 1
    return steps
