"""float32 arithmetic on bit patterns, rounded to nearest even as IEEE 754 has it."""

from arenite.kernels.fixed_point import INT32_MAX, INT32_MIN
from arenite.kernels.int64 import Wide, multiply_long_unsigned
from arenite.kernels.intrinsics import leading_zeros
from arenite.kernels.lang import Record, shift_right_unsigned

SIGN = INT32_MIN
MAGNITUDE = INT32_MAX
INFINITY = 0x7F800000
QUIET = 1 << 22
ONE = 0x3F800000


class Real(Record):
    """mantissa * 2**exponent, which is never negative."""

    mantissa: int
    exponent: int


def unpack(bits: int) -> Real:
    """Ignores the sign. The number must be finite."""
    field = (bits >> 23) & 0xFF
    return Real((bits & 0x7FFFFF) | ((field != 0) << 23), max(field, 1) - 150)


def ordered(bits: int) -> int:
    """An integer that sorts as the float does, with -0 just below 0. It is its own inverse."""
    return bits ^ ((bits >> 31) & MAGNITUDE)


def _normalise(real: Real) -> Real:
    """Moves the highest bit to bit 30."""
    spare = leading_zeros(real.mantissa) - 1
    return Real(real.mantissa << spare, real.exponent - spare)


def _shift_right_sticky(value: int, count: int) -> int:
    """The lowest bit records whether anything was lost."""
    count = min(count, 31)
    return (value >> count) | (value & ((1 << count) - 1) != 0)


def pack(real: Real) -> int:
    """An inexact mantissa must have 26 bits or more, the lowest of them set."""
    real = _normalise(real)
    mantissa, field = real.mantissa, real.exponent + 157
    if field < 1:
        mantissa = _shift_right_sticky(mantissa, 1 - field)
        field = 1
    kept = mantissa >> 7
    bits = ((field - 1) << 23) + kept + ((mantissa & 0x7F) + (kept & 1) > 0x40)
    return 0 if mantissa == 0 else INFINITY if field >= 255 else bits


def pack_wide(mantissa: Wide, exponent: int) -> int:
    """The mantissa's upper word must have 26 bits or more, unless its lower word is 0."""
    return pack(Real(mantissa.high | (mantissa.low != 0), exponent + 32))


def multiply(a: Real, b: Real) -> int:
    a, b = _normalise(a), _normalise(b)
    return pack_wide(multiply_long_unsigned(a.mantissa, b.mantissa), a.exponent + b.exponent)


def divide(a: Real, b: Real) -> int:
    """The mantissas have at most 24 bits, and `b` is not zero."""
    a, b = _normalise(a), _normalise(b)
    rest, divisor = a.mantissa >> 1, b.mantissa >> 1
    quotient = 0
    for _ in range(27):
        quotient <<= 1
        if rest >= divisor:
            rest -= divisor
            quotient += 1
        rest <<= 1
    return pack(Real(quotient | (rest != 0), a.exponent - b.exponent - 26))


def square_root(real: Real) -> int:
    real = _normalise(real)
    digits = real.mantissa >> (real.exponent & 1)
    root = 0
    rest = 0
    for _ in range(27):
        rest = (rest << 2) | shift_right_unsigned(digits, 30)
        digits <<= 2
        root <<= 1
        if rest > root << 1:
            rest -= (root << 1) + 1
            root += 1
    return pack(Real(root | (rest != 0), ((real.exponent + 1) >> 1) - 11))


def add(a: int, b: int) -> int:
    """NaNs come out as on x86: the first operand's, made quiet, or else one with its sign set."""
    large, small = a, b
    if a & MAGNITUDE <= INFINITY and b & MAGNITUDE > a & MAGNITUDE:
        large, small = b, a
    if large & MAGNITUDE > INFINITY:
        total = large | QUIET
    elif large & MAGNITUDE == INFINITY:
        total = SIGN | INFINITY | QUIET if a ^ b == SIGN else large
    else:
        major, minor = unpack(large), unpack(small)
        other = _shift_right_sticky(minor.mantissa << 6, major.exponent - minor.exponent)
        mantissa = (major.mantissa << 6) + (-other if a ^ b < 0 else other)
        total = pack(Real(mantissa, major.exponent - 6)) | ((large if mantissa else a & b) & SIGN)
    return total


def subtract(a: int, b: int) -> int:
    return add(a, b if b & MAGNITUDE > INFINITY else b ^ SIGN)


def floor(bits: int) -> int:
    power = ((bits >> 23) & 0xFF) - 127
    if power < 0:
        bits = SIGN | ONE if bits < 0 and bits != SIGN else bits & SIGN
    elif power < 23:
        fraction = 0x7FFFFF >> power
        bits = (bits + (fraction & (bits >> 31))) & ~fraction
    return bits
