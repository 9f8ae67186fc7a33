"""LOG_SOFTMAX of float32 values, in integer instructions.

To give TFLite's bits it evaluates the C library's approximations of `expf` and `logf`, in 64-bit fixed point
where the library uses doubles. Tables hold int64s with FRACTION_BITS after the point.
"""

from arenite.kernels.int64 import (
    Wide,
    add_wide,
    load_wide,
    multiply_wide,
    negate_wide,
    shift_left_wide,
    shift_right_wide,
    subtract_wide,
    upper_product,
)
from arenite.kernels.intrinsics import leading_zeros
from arenite.kernels.lang import Int32Ptr
from arenite.kernels.softfloat.float32 import (
    INFINITY,
    MAGNITUDE,
    ONE,
    SIGN,
    add,
    ordered,
    pack_wide,
    subtract,
    unpack,
)

FRACTION_BITS = 61
LOG_ORIGIN = 0x3F330000
"""The float from which each doubling is cut into the 16 intervals of the logarithm's table."""
_PRODUCT_BITS = 2 * FRACTION_BITS - 64
_GAP = FRACTION_BITS - _PRODUCT_BITS
_LOG2_E = Wide(0x5705FC2F, 0x2E2A8ECA)
_LN_2_AS_PRODUCT = Wide(0xDF473DE7, 0x02C5C85F)
_VANISHING = 0x42F00000
"""The float 120: the exponential of its negative is zero."""
_LOWEST = SIGN | (INFINITY - 1)


def _times(a: Wide, b: Wide) -> Wide:
    """`upper_product` of signed numbers."""
    product = upper_product(a, b)
    if a.high < 0:
        product = subtract_wide(product, b)
    if b.high < 0:
        product = subtract_wide(product, a)
    return product


def _cubic(terms: Int32Ptr, x: Wide) -> Wide:
    """1 + x * (terms[2] + x * (terms[1] + x * terms[0]))."""
    total = Wide(0, 0)
    for i in range(3):
        total = shift_left_wide(_times(add_wide(total, load_wide(terms + 2 * i)), x), _GAP)
    return Wide(total.low, total.high + (1 << (FRACTION_BITS - 32)))


def _to_float(value: Wide, exponent: int) -> int:
    """For a value whose upper word is above zero."""
    spare = leading_zeros(value.high) - 1
    return pack_wide(shift_left_wide(value, spare & 31), exponent - spare)


def exp_of_negative(bits: int, terms: Int32Ptr, powers: Int32Ptr) -> int:
    """`powers` has 2**(i / 32), and `terms` the cubic for the power of two that is left."""
    x = unpack(min(bits & MAGNITUDE, _VANISHING))
    octaves = negate_wide(_times(shift_left_wide(Wide(x.mantissa, 0), max(x.exponent + 56, 0)), _LOG2_E))
    # That has 53 bits after the point, so a 32nd is bit 16 of the upper word.
    steps = (octaves.high + (1 << 15)) >> 16
    rest = shift_left_wide(Wide(octaves.low, octaves.high - (steps << 16)), FRACTION_BITS - 53)
    power = _times(load_wide(powers + 2 * (steps & 31)), _cubic(terms, rest))
    return _to_float(power, (steps >> 5) - _PRODUCT_BITS)


def log_above_one(bits: int, terms: Int32Ptr, centres: Int32Ptr) -> int:
    """`centres` has the inverse and the logarithm of each interval's centre."""
    distance = bits - LOG_ORIGIN
    centres += 4 * ((distance >> 19) & 15)
    x = unpack(bits - (distance & -(1 << 23)))
    ratio = _times(Wide(0, x.mantissa << (x.exponent + FRACTION_BITS - 32)), load_wide(centres))
    rest = shift_left_wide(Wide(ratio.low, ratio.high - (1 << (_PRODUCT_BITS - 32))), _GAP)
    base = shift_right_wide(load_wide(centres + 2), _GAP)
    base = add_wide(base, multiply_wide(Wide(distance >> 23, 0), _LN_2_AS_PRODUCT))
    # Just above one the result is tiny, so it is scaled up to keep its precision.
    gain = leading_zeros(rest.high) - 3 if base.high == 0 else 0
    total = add_wide(base, _times(shift_left_wide(rest, gain & 31), _cubic(terms, rest)))
    return _to_float(total, -_PRODUCT_BITS - gain)


def log_softmax_float(
    src: Int32Ptr,
    dst: Int32Ptr,
    rows: int,
    count: int,
    exp_terms: Int32Ptr,
    powers: Int32Ptr,
    log_terms: Int32Ptr,
    centres: Int32Ptr,
) -> None:
    """Over `rows` runs of `count` elements. `dst` may be `src`."""
    for _ in range(rows):
        peak = _LOWEST
        for i in range(count):
            if src[i] & MAGNITUDE <= INFINITY and ordered(src[i]) > ordered(peak):
                peak = src[i]
        total = 0
        for i in range(count):
            power = subtract(src[i], peak)
            dst[i] = power
            if power & MAGNITUDE <= INFINITY:
                power = exp_of_negative(power, exp_terms, powers)
            total = add(total, power)
        if total > ONE and total < INFINITY:
            total = log_above_one(total, log_terms, centres)
        elif total & MAGNITUDE <= INFINITY:
            total = 0 if total else SIGN | INFINITY
        for i in range(count):
            dst[i] = subtract(dst[i], total)
        src += count
        dst += count
