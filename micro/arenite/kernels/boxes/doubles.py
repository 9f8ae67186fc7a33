"""The float64 steps by which TFLite decodes a box, on magnitudes. Exponents are not limited."""

from arenite.kernels import soft_float
from arenite.kernels.intrinsics import leading_zeros, multiply_high_unsigned
from arenite.kernels.lang import Int32Ptr, Record
from arenite.kernels.wide import (
    add_wide,
    load_wide,
    negate_wide,
    shift_left_wide,
    shift_right_wide_unsigned,
    subtract_wide,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from arenite.kernels.soft_float import Real
    from arenite.kernels.wide import Wide

TERMS = 18
_NOTHING = -1000
"""The exponent of zero."""


class Double(Record):
    """(low, high) * 2**exponent. The highest bit is bit 61, so that a sum has room."""

    low: int
    high: int
    exponent: int


def _rounded(mantissa: "Wide", exponent: int) -> Double:
    """To 53 bits, ties to even. The lowest bit of an inexact mantissa must be set."""
    spare = (leading_zeros(mantissa[1]) if mantissa[1] else 32 + leading_zeros(mantissa[0])) - 1
    low, high = shift_left_wide(mantissa, spare)
    low, high = add_wide((low, high), (0x1FF + ((low >> 10) & 1), 0))
    low, high = shift_right_wide_unsigned((low & -0x400, high), 1)
    return Double(low, high, exponent - spare + 1 if high else _NOTHING)


def _filled(real: "Real") -> "Real":
    """With its highest bit at bit 29."""
    spare = leading_zeros(real[0]) - 2
    return real[0] << spare, real[1] - spare


def widened(real: "Real") -> Double:
    mantissa, exponent = _filled(real)
    return Double(0, mantissa, exponent - 32 if mantissa else _NOTHING)


def narrowed(value: Double) -> int:
    return soft_float.pack((value.high | (value.low != 0), value.exponent + 32))


def quotient(a: "Real", b: "Real") -> Double:
    a, b = _filled(a), _filled(b)
    rest = a[0]
    bits = 0, 0
    for _ in range(57):
        bits = add_wide(bits, bits)
        if rest >= b[0]:
            rest -= b[0]
            bits = bits[0] | 1, bits[1]
        rest <<= 1
    return _rounded((bits[0] | (rest != 0), bits[1]), a[1] - b[1] - 56)


def product(a: Double, b: "Real") -> Double:
    factor, exponent = _filled(b)
    upper = a.high * factor, multiply_high_unsigned(a.high, factor)
    low, high = add_wide(upper, (multiply_high_unsigned(a.low, factor), 0))
    return _rounded((low | (a.low * factor != 0), high), a.exponent + exponent + 32)


def signed_sum(a: Double, a_sign: int, b: Double, b_sign: int) -> tuple[Double, int]:
    """A sign is a word's top bit."""
    if b.exponent > a.exponent:
        a, a_sign, b, b_sign = b, b_sign, a, a_sign
    gap = min(a.exponent - b.exponent, 63)
    small = shift_right_wide_unsigned((b.low, b.high), gap)
    back = shift_left_wide(small, gap)
    small = small[0] | (back[0] != b.low or back[1] != b.high), small[1]
    total = subtract_wide((a.low, a.high), small) if a_sign != b_sign else add_wide((a.low, a.high), small)
    if total[1] < 0:
        total, a_sign = negate_wide(total), b_sign
    return _rounded(total, a.exponent), a_sign if total[0] | total[1] else a_sign & b_sign


def _upper_product(a: "Wide", b: "Wide") -> "Wide":
    """Of unsigned numbers. It may be short by two."""
    total = a[1] * b[1], multiply_high_unsigned(a[1], b[1])
    total = add_wide(total, (multiply_high_unsigned(a[1], b[0]), 0))
    return add_wide(total, (multiply_high_unsigned(a[0], b[1]), 0))


def exponential(x: Double, sign: int, series: Int32Ptr) -> Double:
    """To about a unit in the last place.

    `series` is log2(e) with 63 bits of fraction, then the TERMS of 2**f with 61, the highest first.
    """
    # Past 256, the result is out of a float32's reach whatever multiplies it.
    fixed = 0, 1 << 31
    if x.exponent <= -54:
        fixed = shift_right_wide_unsigned(
            add_wide((x.low, x.high), (x.low, x.high)), min(-54 - x.exponent, 63)
        )
    octaves = _upper_product(fixed, load_wide(series))
    if sign:
        octaves = negate_wide(octaves)
    fraction = shift_left_wide(octaves, 10)
    total = 0, 0
    for term in range(2, 2 * TERMS + 2, 2):
        total = add_wide(_upper_product(total, fraction), load_wide(series + term))
    return _rounded(total, (octaves[1] >> 22) - 61)
