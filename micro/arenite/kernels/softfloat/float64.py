"""The float64 steps by which TFLite decodes a box. Exponents are not limited, and a float32 is its bits."""

from arenite.kernels.int64 import (
    Wide,
    add_wide,
    load_wide,
    multiply_long_unsigned,
    negate_wide,
    shift_left_wide,
    shift_right_wide_unsigned,
    subtract_wide,
    upper_product,
)
from arenite.kernels.intrinsics import leading_zeros
from arenite.kernels.lang import Int32Ptr, Record
from arenite.kernels.softfloat import float32
from arenite.kernels.softfloat.float32 import SIGN, Real

TERMS = 18
_NOTHING = -1000
"""The exponent of zero."""


class Double(Record):
    """mantissa * 2**exponent. The highest bit is bit 61, so that a sum has room. `sign` is SIGN or 0."""

    mantissa: Wide
    exponent: int
    sign: int


def _rounded(mantissa: Wide, exponent: int, sign: int) -> Double:
    """To 53 bits, ties to even. The lowest bit of an inexact mantissa must be set."""
    spare = (leading_zeros(mantissa.high) if mantissa.high else 32 + leading_zeros(mantissa.low)) - 1
    bits = shift_left_wide(mantissa, spare)
    bits = add_wide(bits, Wide(0x1FF + ((bits.low >> 10) & 1), 0))
    bits = shift_right_wide_unsigned(Wide(bits.low & -0x400, bits.high), 1)
    return Double(bits, exponent - spare + 1 if bits.high else _NOTHING, sign)


def _filled(bits: int) -> Real:
    """With its highest bit at bit 29."""
    real = float32.unpack(bits)
    spare = leading_zeros(real.mantissa) - 2
    return Real(real.mantissa << spare, real.exponent - spare)


def widened(bits: int) -> Double:
    real = _filled(bits)
    return Double(Wide(0, real.mantissa), real.exponent - 32 if real.mantissa else _NOTHING, bits & SIGN)


def narrowed(value: Double) -> int:
    return float32.pack_wide(value.mantissa, value.exponent) | value.sign


def quotient(a: int, b: int) -> Double:
    dividend, divisor = _filled(a), _filled(b)
    rest = dividend.mantissa
    bits = Wide(0, 0)
    for _ in range(57):
        bits = add_wide(bits, bits)
        if rest >= divisor.mantissa:
            rest -= divisor.mantissa
            bits = Wide(bits.low | 1, bits.high)
        rest <<= 1
    exponent = dividend.exponent - divisor.exponent - 56
    return _rounded(Wide(bits.low | (rest != 0), bits.high), exponent, (a ^ b) & SIGN)


def product(a: Double, b: int) -> Double:
    factor = _filled(b)
    lower = multiply_long_unsigned(a.mantissa.low, factor.mantissa)
    upper = add_wide(multiply_long_unsigned(a.mantissa.high, factor.mantissa), Wide(lower.high, 0))
    exponent = a.exponent + factor.exponent + 32
    return _rounded(Wide(upper.low | (lower.low != 0), upper.high), exponent, a.sign ^ (b & SIGN))


def add(a: Double, b: Double) -> Double:
    if b.exponent > a.exponent:
        a, b = b, a
    gap = min(a.exponent - b.exponent, 63)
    small = shift_right_wide_unsigned(b.mantissa, gap)
    lost = subtract_wide(b.mantissa, shift_left_wide(small, gap))
    small = Wide(small.low | (lost.low | lost.high != 0), small.high)
    total, sign = add_wide(a.mantissa, negate_wide(small) if a.sign != b.sign else small), a.sign
    if total.high < 0:
        total, sign = negate_wide(total), b.sign
    return _rounded(total, a.exponent, sign if total.low | total.high else a.sign & b.sign)


def half_exponential(x: Double, series: Int32Ptr) -> Double:
    """exp(x) / 2, to about a unit in the last place.

    `series` is log2(e) with 63 bits of fraction, then the TERMS of 2**f with 61, the highest first.
    """
    # Past 256, the result is out of a float32's reach whatever multiplies it.
    fixed = Wide(0, SIGN)
    if x.exponent <= -54:
        fixed = shift_right_wide_unsigned(add_wide(x.mantissa, x.mantissa), min(-54 - x.exponent, 63))
    octaves = upper_product(fixed, load_wide(series))
    if x.sign:
        octaves = negate_wide(octaves)
    fraction = shift_left_wide(octaves, 10)
    total = Wide(0, 0)
    for term in range(2, 2 * TERMS + 2, 2):
        total = add_wide(upper_product(total, fraction), load_wide(series + term))
    return _rounded(total, (octaves.high >> 22) - 62, 0)
