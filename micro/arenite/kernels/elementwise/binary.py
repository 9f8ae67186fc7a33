"""Functions of two quantised tensors.

Each writes `rows` runs of `count` elements. `dst` may be an input that is not broadcast.
"""

from arenite.kernels.element_types import typed
from arenite.kernels.fixed_point import (
    Factor,
    clamp,
    doubling_high_multiply,
    reciprocal,
    rounding_shift_right,
    within,
)
from arenite.kernels.intrinsics import leading_zeros
from arenite.kernels.lang import (
    Int8Ptr,
    Int16Ptr,
    Int32Ptr,
    Record,
    Static,
    UInt8Ptr,
    shift_right_unsigned,
    unrolled,
)
from arenite.kernels.linear.requantise import (
    ONE_SHIFT,
    ONE_SHIFT_SIGNED,
    WORDS,
    Rounding,
    channel_constants,
    requantised,
)
from arenite.kernels.operands import Bounds, Output, Walk, index_of, scaled, stored

SUM = 0
SQUARE = 1
SIGN = 2
TABLE_FRACTION_BITS = 16
_BLOCK = 8
_ROWS_A_TURN = 4
LINE_BITS, SLOPE_BITS = 20, 28


class Operand(Walk):
    kind: Static
    zero_point: int


class Bytes(Record):
    """A `Walk` whose step is known, so that it can be unrolled."""

    data: UInt8Ptr
    row: int
    step: Static


class Terms(Record):
    """Both operands are shifted `left`, and scaled. `b_sign` is -1 to subtract."""

    left: int
    a: Factor
    b: Factor
    b_sign: int


class Plane(Record):
    """`(a * a_slope + b * b_slope + offset) >> bits`, of the stored values, is the output less its lowest."""

    a_slope: int
    b_slope: int
    offset: int
    bits: int
    doubt: int
    """A result whose fraction is below this may be one too high."""
    has_doubt: Static


class Zeros(Record):
    """The zero points of a MUL by channel."""

    src: int
    factors: int


class Line(Record):
    """A product's output, less the lowest. `slope` has SLOPE_BITS of fraction, and `offset` LINE_BITS."""

    slope: int
    offset: int
    doubt_bits: Static
    """A result may be one too high if this many bits at the top of its fraction are zero."""


class Exact(Record):
    a_zero: int
    b_zero: int
    terms: Terms
    factor: Factor
    zero_point: int


def steps_of(x: Operand, row: int, i: int) -> int:
    return typed(x.data, x.kind)[index_of(x, row, i)] - x.zero_point


def sum_of(x: int, y: int, terms: Terms) -> int:
    return scaled(x << terms.left, terms.a) + terms.b_sign * scaled(y << terms.left, terms.b)


def outcome(outcomes: int, is_less: int, is_greater: int) -> int:
    """Bits 0, 1 and 2 of `outcomes` are a comparison's answers for less, equal and greater."""
    return (outcomes >> (1 + is_greater - is_less)) & 1


def add_by_tables(
    a: Bytes,
    b: Bytes,
    dst: UInt8Ptr,
    rows: int,
    count: int,
    tables: Int32Ptr,
    bounds: Bounds,
    clamps_by_table: Static,
) -> None:
    """`tables` has what each byte of `a` adds to the output, and then what each byte of `b` does.

    With `clamps_by_table`, a sum is the offset in `tables` of a third table's byte, which is the result.
    """
    x, y, b_table = a.data, b.data, tables + 256
    for _ in range(rows):
        end = dst + (count & -_BLOCK)
        while dst != end:
            for i in unrolled(_BLOCK):
                total = (tables[x[i * a.step]] + b_table[y[i * b.step]]) >> TABLE_FRACTION_BITS
                dst[i] = UInt8Ptr(tables)[total] if clamps_by_table else clamp(total, bounds.low, bounds.high)
            x += _BLOCK * a.step
            y += _BLOCK * b.step
            dst += _BLOCK
        end = dst + (count & (_BLOCK - 1))
        while dst != end:
            total = (tables[x[0]] + b_table[y[0]]) >> TABLE_FRACTION_BITS
            dst[0] = UInt8Ptr(tables)[total] if clamps_by_table else clamp(total, bounds.low, bounds.high)
            x += a.step
            y += b.step
            dst += 1
        x += a.row - count * a.step
        y += b.row - count * b.step


def add_by_plane(
    a: Bytes,
    b: Bytes,
    dst: UInt8Ptr,
    rows: int,
    count: int,
    kind: Static,
    plane: Plane,
    exact: Exact,
    bounds: Bounds,
) -> None:
    """The few sums that are in doubt are worked out as `add_quantised` does."""
    x, y = typed(a.data, kind), typed(b.data, kind)
    for _ in range(rows):
        for i in range(count):
            total = x[i * a.step] * plane.a_slope + y[i * b.step] * plane.b_slope + plane.offset
            result = total >> plane.bits
            if plane.has_doubt and total - (result << plane.bits) < plane.doubt:
                total = sum_of(x[i * a.step] - exact.a_zero, y[i * b.step] - exact.b_zero, exact.terms)
                result = scaled(total, exact.factor) + exact.zero_point - bounds.low
            dst[i] = within(result, bounds.high - bounds.low) + bounds.low
        x += a.row
        y += b.row
        dst += count


def add_quantised(
    a: Operand,
    b: Operand,
    dst: UInt8Ptr,
    rows: int,
    count: int,
    terms: Terms,
    result: Static,
    outcomes: int,
    output: Output,
) -> None:
    """Brings both to one scale, adds or subtracts, and writes the SUM, its SQUARE, or a test of its SIGN."""
    width = 1 if result == SIGN else abs(a.kind)
    for row in range(rows):
        for i in range(count):
            total = sum_of(steps_of(a, row, i), steps_of(b, row, i), terms)
            if result == SIGN:
                dst[i] = outcome(outcomes, total < 0, total > 0)
            else:
                typed(dst, width)[i] = stored(total * total if result == SQUARE else total, output)
        dst += count * width


def square_by_tables(
    a: Bytes,
    b: Bytes,
    dst: UInt8Ptr,
    rows: int,
    count: int,
    tables: Int16Ptr,
    scaling: Int32Ptr,
    rounding: Rounding,
) -> None:
    """SQUARED_DIFFERENCE. `tables` has each byte of `a` on the scale that both share, and then each of `b`.

    `scaling` is a first sum and then the words for requantising, as a convolution's channel has.
    """
    x, y, b_table = a.data, b.data, tables + 256
    first, constants = scaling[0], channel_constants(scaling + 1, rounding.kind)
    for _ in range(rows):
        other = b_table[y[0]]
        for i in range(count):
            difference = tables[x[i * a.step]] - (b_table[y[i]] if b.step else other)
            dst[i] = requantised(first + difference * difference, constants, rounding)
        x += a.row
        y += b.row
        dst += count


def multiply_by_channel(
    src: Int8Ptr, factors: Int8Ptr, dst: Int8Ptr, rows: int, count: int,
    zeros: Zeros, scaling: Int32Ptr, rounding: Rounding,
) -> None:  # fmt: skip
    """MUL of each run by the same `factors`. It goes down the runs, with a factor in a register."""
    constants = channel_constants(scaling + 1, rounding.kind)
    # Where rounding wants four times the product, the factor brings that.
    gain = 2 if rounding.kind >= ONE_SHIFT and rounding.kind <= ONE_SHIFT_SIGNED else 0
    in_blocks, size = (rows & -_ROWS_A_TURN) * count, rows * count
    for i in range(count):
        factor = factors[i] - zeros.factors << gain
        first = (scaling[0] << gain) - factor * zeros.src
        x, out = src + i, dst + i
        for block in (_ROWS_A_TURN, 1):
            end = dst + (i + (size if block == 1 else in_blocks))
            while out != end:
                for row in unrolled(block):
                    out[row * count] = requantised(first + x[row * count] * factor, constants, rounding, gain)
                x += block * count
                out += block * count


def multiply_by_lines(
    src: Int8Ptr, factors: Int8Ptr, dst: Int8Ptr, rows: int, count: int,
    zeros: Zeros, line: Line, output: Output,
) -> None:  # fmt: skip
    """The same with one short multiply. The few products that are in doubt are worked out as TFLite does."""
    for channel in range(count):
        factor = factors[channel] - zeros.factors
        slope = factor * line.slope >> SLOPE_BITS - LINE_BITS
        offset = line.offset - slope * zeros.src
        x, out, i = src + channel, dst + channel, (rows - 1) * count
        while True:
            total = x[i] * slope + offset
            if shift_right_unsigned(total << 32 - LINE_BITS, 32 - line.doubt_bits):
                out[i] = within(total >> LINE_BITS, output.high - output.low) + output.low
            else:
                out[i] = stored((x[i] - zeros.src) * factor, output)
            i -= count
            if i < 0:
                break


def multiply_quantised(
    a: Operand,
    b: Operand,
    dst: UInt8Ptr,
    rows: int,
    count: int,
    is_prelu: Static,
    constants: Int32Ptr,
    rounding: Static,
    bounds: Bounds,
) -> None:
    """`constants` are a first sum and then the words for requantising, as a convolution's channel has.

    PRELU multiplies only where `a` is negative; elsewhere it requantises `a` by a second set of them.
    """
    left, right, out = typed(a.data, a.kind), typed(b.data, b.kind), typed(dst, a.kind)
    first, held = constants[0], channel_constants(constants + 1, rounding)
    how = Rounding(rounding, bounds.low, bounds.high)
    for _ in range(rows):
        end = out + count
        while out != end:
            x = left[0] - a.zero_point
            if is_prelu and x >= 0:
                second = constants + 1 + WORDS[rounding]
                out[0] = requantised(second[0] + x, second + 1, how)
            else:
                out[0] = requantised(first + x * (right[0] - b.zero_point), held, how)
            left += a.step
            right += b.step
            out += 1
        left += a.row - count * a.step
        right += b.row - count * b.step


def divide_quantised(a: Operand, b: Operand, dst: UInt8Ptr, rows: int, count: int, output: Output) -> None:
    """No divisor may be zero."""
    for row in range(rows):
        for i in range(count):
            x, y = steps_of(a, row, i), steps_of(b, row, i)
            x = -x if y < 0 else x
            inverse = reciprocal(abs(y))
            headroom = leading_zeros(x ^ (x >> 31)) - 1
            quotient = doubling_high_multiply(x << headroom, inverse.mantissa)
            quotient = doubling_high_multiply(quotient, output.factor.multiplier)
            right = 31 - inverse.zeros + headroom - output.factor.shift
            if right & 31 == right:
                quotient = rounding_shift_right(quotient, right)
            else:  # What TFLite's rounding shift makes of a count that is out of its range.
                quotient = (quotient >> (right & 31)) + (quotient >= 0)
            typed(dst, a.kind)[i] = clamp(quotient + output.zero_point, output.low, output.high)
        dst += count * abs(a.kind)
