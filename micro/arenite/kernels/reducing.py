"""Reductions and running sums of the middle axis of a tensor of shape [outer, length, inner].

A reduction's `length` is at least 1, and it gives `count` of the `inner` results for each outer index.
Sizes are in elements.
"""

from arenite.kernels.element_types import INT8, load_long, store_long, typed
from arenite.kernels.fixed_point import clamp
from arenite.kernels.int64 import (
    Wide,
    add_wide,
    is_less_wide,
    load_wide,
    multiply_long,
    multiply_wide,
    rescale_wide,
    store_wide,
)
from arenite.kernels.lang import Int32Ptr, Record, Static, UInt8Ptr, shift_right_unsigned, unrolled
from arenite.kernels.operands import Output, stored
from arenite.kernels.softfloat import float32

SUM, PRODUCT, MAXIMUM, MINIMUM = 0, 1, 2, 3
SUM_BLOCK = 4
_LANES = 0x00FF00FF
_ROWS_A_LANE_HOLDS = 256


def _combine(total: int, value: int, operation: int) -> int:
    if operation == SUM:
        return total + value
    if operation == PRODUCT:
        return total * value
    if operation == MAXIMUM:
        return max(total, value)
    return min(total, value)


def reduce_plain(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    outer: int,
    length: int,
    inner: int,
    count: int,
    operation: Static,
    kind: Static,
) -> None:
    block = typed(src, kind)
    out = typed(dst, kind)
    for _block in range(outer):
        for i in range(count):
            value = block + i
            total = value[0]
            for _step in range(1, length):
                value += inner
                total = _combine(total, value[0], operation)
            out[i] = total
        block += length * inner
        out += inner


def reduce_s64(
    src: Int32Ptr, dst: Int32Ptr, outer: int, length: int, inner: int, count: int, operation: Static
) -> None:
    for _block in range(outer):
        for i in range(count):
            value = src + 2 * i
            total = load_wide(value)
            for _step in range(1, length):
                value += 2 * inner
                other = load_wide(value)
                if operation == SUM:
                    total = add_wide(total, other)
                elif operation == PRODUCT:
                    total = multiply_wide(total, other)
                elif is_less_wide(total, other) == (operation == MAXIMUM):
                    total = other
            store_wide(dst + 2 * i, total)
        src += 2 * length * inner
        dst += 2 * inner


def find_extreme(
    src: UInt8Ptr,
    dst: Int32Ptr,
    outer: int,
    length: int,
    inner: int,
    count: int,
    flip: int,
    words: int,
    kind: Static,
) -> None:
    """The first index of the greatest value, or with `flip` at -1 of the least, in one or two `words`."""
    block = typed(src, kind)
    for _block in range(outer):
        for i in range(count):
            value = block + i
            best = value[0] ^ flip
            where = 0
            for step in range(1, length):
                value += inner
                candidate = value[0] ^ flip
                if candidate > best:
                    best = candidate
                    where = step
            dst[i * words + words - 1] = 0
            dst[i * words] = where
        block += length * inner
        dst += inner * words


def sum_rescaled(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    outer: int,
    length: int,
    inner: int,
    count: int,
    bias: int,
    output: Output,
    kind: Static,
    in_blocks: Static,
) -> None:
    """`in_blocks` is for neighbours, where `inner` is 1."""
    block = typed(src, kind)
    out = typed(dst, kind)
    for _block in range(outer):
        for i in range(count):
            value = block + i
            end = value + length * inner
            total = bias
            if in_blocks:
                blocks_end = value + (length & -SUM_BLOCK)
                while value != blocks_end:
                    for each in [value[k] for k in unrolled(SUM_BLOCK)]:
                        total += each
                    value += SUM_BLOCK
            while value != end:
                total += value[0]
                value += inner
            out[i] = stored(total, output)
        block += length * inner
        out += inner


def sum_rescaled_by_words(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    outer: int,
    length: int,
    inner: int,
    count: int,
    bias: int,
    output: Output,
    kind: Static,
) -> None:
    """`sum_rescaled` for bytes, where `inner` and `count` are multiples of 4: two sums share a register."""
    if kind == INT8:
        bias -= length << 7
    for _block in range(outer):
        for i in range(0, count, 4):
            value = src + i
            totals = [bias, bias, bias, bias]
            for done in range(0, length, _ROWS_A_LANE_HOLDS):
                end = value + min(length - done, _ROWS_A_LANE_HOLDS) * inner
                even = 0
                odd = 0
                while True:
                    word = Int32Ptr(value)[0]
                    if kind == INT8:
                        word ^= -0x7F7F7F80
                    even += word & _LANES
                    odd += shift_right_unsigned(word, 8)
                    value += inner
                    if value == end:
                        break
                # Byte 2 was added into the middle of the odd sums.
                odd -= shift_right_unsigned(even, 16) << 8
                totals[0] += even & 0xFFFF
                totals[1] += odd & 0xFFFF
                totals[2] += shift_right_unsigned(even, 16)
                totals[3] += shift_right_unsigned(odd, 16)
            for lane in range(4):
                dst[i + lane] = stored(totals[0], output)
                for later in unrolled(3):
                    totals[later] = totals[later + 1]
        src += length * inner
        dst += inner


def product_rescaled(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    outer: int,
    length: int,
    inner: int,
    count: int,
    input_zero_point: int,
    output: Output,
    kind: Static,
) -> None:
    """Rescales after each factor, and once more at the end, so that the product stays within a word."""
    block = typed(src, kind)
    out = typed(dst, kind)
    for _block in range(outer):
        for i in range(count):
            total = block[i] - input_zero_point
            for step in range(1, length + 1):
                factor = block[i + step * inner] - input_zero_point if step < length else 1
                total = rescale_wide(
                    multiply_long(total, factor), output.factor.multiplier, output.factor.shift
                )
            out[i] = clamp(total + output.zero_point, output.low, output.high)
        block += length * inner
        out += inner


SUM_FRACTION_BITS = 19


class Order(Record):
    is_exclusive: int
    is_reversed: int


def cumsum(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    axis: Int32Ptr,
    rank: int,
    plans: Int32Ptr,
    kind: Static,
    is_float: Static,
    order: Order,
    input_zero: int,
    output: Output,
) -> None:
    """Sums some of the lines along the axis, which must be in range. `dst` may be `src`.

    For each axis, `plans` has its length, its stride, and this call's first line, as the start of a block of
    `stride` lines and a column in it, and its number of lines. `input_zero` and `output` are for int8.
    """
    plans += 5 * (axis[0] + rank if axis[0] < 0 else axis[0])
    length, stride, block, column = plans[0], plans[1], plans[2], plans[3]
    for _ in range(plans[4]):
        index = block + column + ((length - 1) * stride if order.is_reversed else 0)
        # TFLite Micro starts each sum from the real value of a stored zero.
        total = Wide(-input_zero, 0)
        for _step in range(length):
            value = load_long(src, index, kind)
            result = total
            if is_float:
                total = Wide(float32.add(total.low, value.low), 0)
            else:
                total = add_wide(total, Wide(value.low - input_zero, value.high))
            if not order.is_exclusive:
                result = total
            if kind == INT8:
                result = Wide(stored(result.low << SUM_FRACTION_BITS, output), 0)
            store_long(dst, index, abs(kind), result)
            index += -stride if order.is_reversed else stride
        column += 1
        if column == stride:
            column = 0
            block += length * stride
