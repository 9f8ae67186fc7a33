"""Average, maximum and L2 pooling. Four 8-bit channels go in a word where the layout allows."""

from arenite.kernels.element_types import INT8, typed
from arenite.kernels.fixed_point import clamp
from arenite.kernels.intrinsics import divide_unsigned
from arenite.kernels.lang import (
    Int32Ptr,
    Pointer,
    Record,
    Static,
    UInt8Ptr,
    opaque,
    shift_right_unsigned,
    unrolled,
)
from arenite.kernels.operands import Bounds
from arenite.kernels.softfloat.float32 import (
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

SMALL_WINDOW = 256
"""Up to this many bytes add up within half a word, and a 24-bit reciprocal divides their sum exactly."""

_EACH_BYTE = 0x01010101
_TOP_BITS = -0x7F7F7F80
_EVEN_BYTES = 0x00FF00FF


class Axis(Record):
    """How windows of `size` fall along the input. The first starts `padding` before it."""

    inputs: int
    outputs: int
    size: int
    stride: int
    padding: int
    fixed: Static
    """Zero, or the size of a window that never meets the padding, and is then written out."""


class Pooling(Record):
    kind: Static
    lanes: Static
    """1, or 4 for aligned bytes."""
    is_max: Static
    is_small: Static
    """Bytes, at most SMALL_WINDOW to a window, which a packed average needs."""
    is_clamped: Static


class _Masks(Record):
    top_bits: int
    even_bytes: int


class _Taken(Record):
    """A maximum or a sum. A packed sum keeps its odd bytes apart as well."""

    result: int
    odd: int


def _not_below(a: int, b: int, kind: int, top_bits: int) -> int:
    """0xFF in each byte where `a` is at least `b`, and 0 in the others."""
    by_low_bits = (a | top_bits) - (b & ~top_bits)
    by_top_bit = b if kind == INT8 else a
    verdict = (by_low_bits ^ ((by_low_bits ^ by_top_bit) & (a ^ b))) & top_bits
    return (verdict << 1) - shift_right_unsigned(verdict, 7)


def _average(total: int, count: int, reciprocal: int, is_small: int) -> int:
    """Halves round away from zero."""
    sign = total >> 31
    magnitude = (total ^ sign) - sign + (count >> 1)
    if is_small:
        return (shift_right_unsigned(magnitude * reciprocal, 24) ^ sign) - sign
    return (divide_unsigned(magnitude, count) ^ sign) - sign


def _take(x: Pointer, so_far: _Taken, masks: _Masks, how: Pooling) -> _Taken:
    result = so_far.result
    if how.lanes == 1:
        return _Taken(max(result, x[0]) if how.is_max else result + x[0], so_far.odd)
    word = Int32Ptr(x)[0]
    if how.is_max:
        return _Taken(
            result ^ ((result ^ word) & _not_below(word, result, how.kind, masks.top_bits)), so_far.odd
        )
    word = word ^ masks.top_bits if how.kind == INT8 else word
    return _Taken(result + word, so_far.odd + ((word >> 8) & masks.even_bytes))


def _store_maximum(out: Pointer, value: int, bounds: Bounds, how: Pooling) -> None:
    if how.lanes == 1:
        out[0] = clamp(value, bounds.low, bounds.high) if how.is_clamped else value
    else:
        if how.is_clamped:
            floor, cap = (bounds.low & 0xFF) * _EACH_BYTE, (bounds.high & 0xFF) * _EACH_BYTE
            value ^= (value ^ floor) & _not_below(floor, value, how.kind, _TOP_BITS)
            value ^= (value ^ cap) & _not_below(value, cap, how.kind, _TOP_BITS)
        Int32Ptr(out)[0] = value


def _store_average(
    out: Pointer, taken: _Taken, size: int, reciprocal: int, bounds: Bounds, how: Pooling
) -> None:
    even = taken.result - (taken.odd << 8)
    for lane in unrolled(how.lanes):
        total = even
        if how.lanes == 4:
            halves = taken.odd if lane % 2 else even
            total = shift_right_unsigned(halves, 16) if lane > 1 else halves & 0xFFFF
            total -= size << 7 if how.kind == INT8 else 0
        average = _average(total, size, reciprocal, how.is_small)
        out[lane] = clamp(average, bounds.low, bounds.high) if how.is_clamped else average


def pool(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    channels: int,
    depth: int,
    down: Axis,
    across: Axis,
    bounds: Bounds,
    how: Pooling,
) -> None:
    """Pool the first `channels` of the `depth` in each pixel. No window may lie wholly in the padding."""
    out = typed(dst, how.kind)
    pitch = across.inputs * depth
    masks = _Masks(opaque(_TOP_BITS), opaque(_EVEN_BYTES)) if how.lanes == 4 else _Masks(0, 0)
    count = down.fixed * across.fixed
    reciprocal = (1 << 24) // (down.fixed * across.fixed) + 1 if across.fixed else 0
    y = -down.padding
    for _ in range(down.outputs):
        first_row = y if across.fixed else max(y, 0)
        rows = min(y + down.size, down.inputs) - first_row
        x = -across.padding
        for _ in range(across.outputs):
            first_column = x if across.fixed else max(x, 0)
            columns = min(x + across.size, across.inputs) - first_column
            if not across.fixed and rows * columns != count:
                count = rows * columns
                reciprocal = divide_unsigned(1 << 24, count) + 1 if how.is_small else 0
            runs, run = rows, columns * depth
            if run == pitch:
                runs, run = 1, rows * run
            corner = typed(src, how.kind) + (first_row * pitch + first_column * depth)
            pixel_end = out + channels
            while out != pixel_end:
                taken = _Taken((Int32Ptr(corner)[0] if how.lanes == 4 else corner[0]) if how.is_max else 0, 0)
                if across.fixed:
                    for tap in unrolled(how.is_max, down.fixed * across.fixed):
                        place = corner + (tap // across.fixed * pitch + tap % across.fixed * depth)
                        taken = _take(place, taken, masks, how)
                else:
                    place = corner
                    rows_end = corner + runs * pitch
                    while place != rows_end:
                        run_end = place + run
                        while place != run_end:
                            taken = _take(place, taken, masks, how)
                            place += depth
                        place += pitch - run
                if how.is_max:
                    _store_maximum(out, taken.result, bounds, how)
                else:
                    size = down.fixed * across.fixed if across.fixed else count
                    _store_average(out, taken, size, reciprocal, bounds, how)
                out += how.lanes
                corner += how.lanes
            out += depth - channels
            x += across.stride
        y += down.stride


def _greatest(words: Int32Ptr, count: int, step: int, kind: int, top_bits: int) -> int:
    result, offset = words[0], (count - 1) * step
    while offset:
        word = words[offset]
        result ^= (result ^ word) & _not_below(word, result, kind, top_bits)
        offset -= step
    return result


def pool_separably(
    src: Int32Ptr,
    dst: Int32Ptr,
    channels: int,
    depth: int,
    down: Axis,
    across: Axis,
    kind: Static,
    line: Int32Ptr,
) -> None:
    """The maximum of bytes: down each column into `line`, and then along that. Channels count in words."""
    top_bits, pitch = opaque(_TOP_BITS), across.inputs * depth
    y = -down.padding
    for _ in range(down.outputs):
        first_row = max(y, 0)
        rows = min(y + down.size, down.inputs) - first_row
        for channel in range(channels):
            column = src + (first_row * pitch + channel)
            for i in range(across.inputs):
                line[i] = _greatest(column, rows, pitch, kind, top_bits)
                column += depth
            x = -across.padding
            for i in range(across.outputs):
                first = max(x, 0)
                count = min(x + across.size, across.inputs) - first
                dst[i * depth + channel] = _greatest(line + first, count, 1, kind, top_bits)
                x += across.stride
        dst += across.outputs * depth
        y += down.stride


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
