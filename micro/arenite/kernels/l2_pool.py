"""The root mean square of each window of a float32 feature map, in integer instructions."""

from arenite.kernels.float32 import (
    INFINITY,
    MAGNITUDE,
    QUIET,
    Real,
    add,
    divide,
    multiply,
    square_root,
    unpack,
)
from arenite.kernels.lang import Int32Ptr


def _square(bits: int) -> int:
    if bits & MAGNITUDE < INFINITY:
        bits = multiply(unpack(bits), unpack(bits))
    else:
        bits = INFINITY if bits & MAGNITUDE == INFINITY else bits | QUIET
    return bits


def l2_pool_row(
    src: Int32Ptr,
    dst: Int32Ptr,
    rows: int,
    in_width: int,
    out_width: int,
    depth: int,
    width: int,
    stride: int,
    left: int,
    high: int,
) -> None:
    """One output row, from the `rows` input rows that its windows cover. The float `high` caps it."""
    for x in range(out_width):
        first = max(x * stride - left, 0)
        stop = min(x * stride - left + width, in_width)
        for channel in range(depth):
            total = 0
            for row in range(rows):
                for column in range(first, stop):
                    total = add(total, _square(src[(row * in_width + column) * depth + channel]))
            if total & MAGNITUDE < INFINITY:
                total = square_root(unpack(divide(unpack(total), Real(rows * (stop - first), 0))))
            dst[channel] = total if total & MAGNITUDE > INFINITY else min(total, high)
        dst += depth
