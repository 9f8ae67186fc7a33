"""64-bit integers as two words. In memory they need only be aligned to a word."""

from arenite.kernels.intrinsics import multiply_high, multiply_high_unsigned
from arenite.kernels.lang import Int32Ptr, Record, is_below, shift_right_unsigned


class Wide(Record):
    low: int
    high: int


def widen(value: int) -> Wide:
    return Wide(value, value >> 31)


def load_wide(words: Int32Ptr) -> Wide:
    return Wide(words[0], words[1])


def store_wide(words: Int32Ptr, value: Wide) -> None:
    words[0] = value.low
    words[1] = value.high


def add_wide(a: Wide, b: Wide) -> Wide:
    low = a.low + b.low
    return Wide(low, a.high + b.high + is_below(low, b.low))


def subtract_wide(a: Wide, b: Wide) -> Wide:
    return Wide(a.low - b.low, a.high - b.high - is_below(a.low, b.low))


def negate_wide(a: Wide) -> Wide:
    return Wide(-a.low, ~a.high + (a.low == 0))


def absolute_wide(a: Wide) -> Wide:
    if a.high < 0:
        a = negate_wide(a)
    return a


def multiply_long(a: int, b: int) -> Wide:
    """The whole product of two signed words."""
    return Wide(a * b, multiply_high(a, b))


def multiply_long_unsigned(a: int, b: int) -> Wide:
    return Wide(a * b, multiply_high_unsigned(a, b))


def upper_product(a: Wide, b: Wide) -> Wide:
    """The high 64 bits of the product of unsigned numbers. It may be short by two."""
    total = add_wide(multiply_long_unsigned(a.high, b.high), Wide(multiply_high_unsigned(a.high, b.low), 0))
    return add_wide(total, Wide(multiply_high_unsigned(a.low, b.high), 0))


def multiply_wide(a: Wide, b: Wide) -> Wide:
    """The low 64 bits of the product."""
    return Wide(a.low * b.low, multiply_high_unsigned(a.low, b.low) + a.low * b.high + a.high * b.low)


def shift_left_wide(a: Wide, count: int) -> Wide:
    """`count` is 0 to 63, here and in the right shifts."""
    low, high = a.low, a.high
    if count >= 32:
        low, high = 0, low
    count &= 31
    return Wide(
        low << count, (high << count) | shift_right_unsigned(shift_right_unsigned(low, 1), 31 - count)
    )


def _funnel_right(low: int, high: int, count: int) -> int:
    return shift_right_unsigned(low, count) | ((high << 1) << (31 - count))


def shift_right_wide(a: Wide, count: int) -> Wide:
    low, high = a.low, a.high
    if count >= 32:
        low, high = high, high >> 31
    return Wide(_funnel_right(low, high, count & 31), high >> (count & 31))


def shift_right_wide_unsigned(a: Wide, count: int) -> Wide:
    low, high = a.low, a.high
    if count >= 32:
        low, high = high, 0
    return Wide(_funnel_right(low, high, count & 31), shift_right_unsigned(high, count & 31))


def is_less_wide(a: Wide, b: Wide) -> int:
    return is_below(a.low, b.low) if a.high == b.high else a.high < b.high


def is_below_wide(a: Wide, b: Wide) -> int:
    """a < b, both taken as unsigned."""
    return is_below(a.low, b.low) if a.high == b.high else is_below(a.high, b.high)


def rescale_wide(value: Wide, multiplier: int, shift: int) -> int:
    """value * multiplier * 2**(shift - 31), as TFLite does it for a 64-bit accumulator.

    The multiplier, which is not negative, is cut to 16 bits, and the product is rounded once.
    `shift` is -31 to 14.
    """
    reduced = min(((multiplier >> 15) + 1) >> 1, 0x7FFF)
    # Halving what is left after all but the last bit of the shift saves building a 64-bit rounding term.
    doubled = shift_right_wide(multiply_wide(value, Wide(reduced, 0)), 14 - shift)
    return _funnel_right(doubled.low, doubled.high, 1) + (doubled.low & 1)
