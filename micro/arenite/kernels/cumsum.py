"""Running sums along an axis that may be known only as the model runs."""

from arenite.kernels import float32
from arenite.kernels.element_types import INT8
from arenite.kernels.elements import load_long, store_long
from arenite.kernels.int64 import Wide, add_wide
from arenite.kernels.lang import Int32Ptr, Record, Static, UInt8Ptr
from arenite.kernels.operands import Output, stored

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
