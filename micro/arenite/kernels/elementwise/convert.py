"""From one type or scale to another. `dst` may be `src` where their widths match."""

from arenite.kernels.element_types import load_long, store_long, typed
from arenite.kernels.fixed_point import Factor, clamp
from arenite.kernels.int64 import (
    Wide,
    absolute_wide,
    is_below_wide,
    negate_wide,
    shift_left_wide,
    shift_right_wide_unsigned,
)
from arenite.kernels.intrinsics import multiply_high_unsigned
from arenite.kernels.lang import Int32Ptr, Record, Static, UInt8Ptr, is_below, shift_right_unsigned
from arenite.kernels.operands import Bounds, Output, scaled
from arenite.kernels.softfloat.float32 import (
    INFINITY,
    MAGNITUDE,
    SIGN,
    Real,
    divide,
    floor,
    multiply,
    pack,
    unpack,
)

_BEYOND_16_BITS = 0x48000000
"""The float 2**17."""
TOP_SHIFT = 19
"""The least shift that makes a product into sixteenths of a step. With less, it is 256 steps or more."""
_ESTIMATE_BITS = 12
_DOUBT = 12
"""In an estimate's last places. Below 2**16, rounding to a float moves it by up to 8, and it errs by 2."""


class Line(Record):
    """Negative values have a slope of their own, and then a sign, which makes LEAKY_RELU and ABS."""

    input_zero: int
    left: int
    negative: Factor
    negative_sign: int


class Divisor(Record):
    """`scale` is a float, and 1 / scale is the unsigned `reciprocal` * 2**(-24 - bias), to 31 bits."""

    scale: int
    reciprocal: int
    bias: int


class Estimate(Record):
    """The top 16 bits of a float's mantissa, times `reciprocal`, need TOP_SHIFT at `top_exponent`."""

    reciprocal: int
    top_exponent: int


def requantise(
    src: UInt8Ptr, dst: UInt8Ptr, count: int, kind: Static, width: Static, line: Line, output: Output
) -> None:
    for i in range(count):
        value = (typed(src, kind)[i] - line.input_zero) << line.left
        slope, sign = output.factor, 1
        if value < 0:
            slope, sign = line.negative, line.negative_sign
        typed(dst, width)[i] = clamp(sign * scaled(value, slope) + output.zero_point, output.low, output.high)


def quantise_by_thresholds(
    src: Int32Ptr,
    dst: UInt8Ptr,
    count: int,
    by: Estimate,
    thresholds: Int32Ptr,
    zero_point: int,
    low: int,
    limit: int,
    overflow: int,
) -> None:
    """To 8 bits. A short multiply gives sixteenths of a step, or one fewer, which settles all but a half.

    `thresholds[i]` is the greatest magnitude of i steps. One from `limit` up, which includes NaN,
    gives `overflow`.
    """
    end = dst + count
    while dst != end:
        bits = src[0]
        below_top, sign = by.top_exponent - shift_right_unsigned(bits << 1, 24), bits >> 31
        if is_below(below_top, 32 - TOP_SHIFT):
            product = shift_right_unsigned(bits << 9, 17) * by.reciprocal + (by.reciprocal << 15)
            # Eight round to the nearest step, and the ninth makes up for an estimate that is one short.
            sixteenths = (shift_right_unsigned(product, TOP_SHIFT) >> below_top) + 9
            steps = sixteenths >> 4
            if sixteenths & 15 == 0:
                steps -= bits & MAGNITUDE <= thresholds[min(steps, 256) - 1]
            value = clamp((steps ^ sign) - sign + zero_point, low, low + 255)
        elif below_top > 0:
            value = zero_point
        else:
            value = overflow if bits & MAGNITUDE >= limit else low + (255 & ~sign)
        dst[0] = value
        src += 1
        dst += 1


def _steps(bits: int, by: Divisor) -> int:
    """The magnitude over the scale, rounded to a float and then to a whole number, or 2**16 or more."""
    x = unpack(bits)
    right = by.bias - x.exponent - _ESTIMATE_BITS
    estimate = shift_right_unsigned(
        multiply_high_unsigned(x.mantissa << 8, by.reciprocal), clamp(right, 2, 31)
    )
    estimate += (1 << (_ESTIMATE_BITS - 1)) + _DOUBT
    steps = estimate >> _ESTIMATE_BITS
    if right < 2 or estimate & ((1 << _ESTIMATE_BITS) - 1) < 2 * _DOUBT:
        exact = unpack(min(divide(x, unpack(by.scale)), _BEYOND_16_BITS))
        steps = ((exact.mantissa >> min(-exact.exponent - 1, 31)) + 1) >> 1
    return steps


def quantise_by_division(
    src: Int32Ptr,
    dst: UInt8Ptr,
    count: int,
    width: Static,
    by: Divisor,
    zero_point: int,
    bounds: Bounds,
    limit: int,
    overflow: int,
) -> None:
    """Multiplies by the reciprocal, and divides only where that comes too near to a half to tell.

    `limit` and `overflow` are as for the thresholds.
    """
    for i in range(count):
        bits = src[i]
        steps = _steps(bits, by)
        value = clamp((-steps if bits < 0 else steps) + zero_point, bounds.low, bounds.high)
        typed(dst, width)[i] = value if bits & MAGNITUDE < limit else overflow


def dequantise(src: UInt8Ptr, dst: Int32Ptr, count: int, kind: Static, scale: int, zero_point: int) -> None:
    for i in range(count):
        steps = typed(src, kind)[i] - zero_point
        dst[i] = multiply(Real(abs(steps), 0), unpack(scale)) | (steps & SIGN)


def cast_integers(src: UInt8Ptr, dst: UInt8Ptr, count: int, kind: Static, width: Static) -> None:
    for i in range(count):
        store_long(dst, i, width, load_long(src, i, kind))


def cast_to_bool(src: UInt8Ptr, dst: UInt8Ptr, count: int, kind: Static, mask: int) -> None:
    """`mask` hides a float's sign."""
    for i in range(count):
        value = load_long(src, i, kind)
        dst[i] = (value.low & mask) | (value.high if abs(kind) == 8 else 0) != 0


def cast_to_float(src: UInt8Ptr, dst: Int32Ptr, count: int, kind: Static) -> None:
    for i in range(count):
        value = load_long(src, i, kind)
        size = absolute_wide(value)
        exponent = 0
        while size.high != 0 or size.low < 0:
            half = shift_right_wide_unsigned(size, 1)
            size = Wide(half.low | (size.low & 1), half.high)
            exponent += 1
        dst[i] = pack(Real(size.low, exponent)) | (value.high & SIGN)


def cast_from_float(src: Int32Ptr, dst: UInt8Ptr, count: int, width: Static, ends: UInt8Ptr) -> None:
    """Truncates and saturates. `ends` has the greatest and least magnitudes as uint64s, then NaN's value."""
    for i in range(count):
        bits = src[i]
        x = unpack(bits)
        if x.exponent < 0:
            value = Wide(x.mantissa >> min(-x.exponent, 31), 0)
        else:
            value = shift_left_wide(Wide(x.mantissa, 0), min(x.exponent, 40))
        end = load_long(ends, bits < 0, 8)
        if is_below_wide(end, value):
            value = end
        if bits < 0:
            value = negate_wide(value)
        if bits & MAGNITUDE > INFINITY:
            value = load_long(ends, 2, 8)
        store_long(dst, i, width, value)


def floor_floats(src: Int32Ptr, dst: Int32Ptr, count: int) -> None:
    for i in range(count):
        dst[i] = floor(src[i])
