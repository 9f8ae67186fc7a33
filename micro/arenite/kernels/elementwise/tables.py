"""Functions of one value that the host has tabulated. `dst` may be `src` unless a kernel says otherwise."""

from arenite.kernels.element_types import load_long, store_long, typed
from arenite.kernels.lang import Int16Ptr, Static, UInt8Ptr, UInt16Ptr, is_below, unrolled

_BLOCK = 8
_LOADS_TOGETHER = 4
"""So that none waits for the one before."""


def look_up(src: UInt8Ptr, dst: UInt8Ptr, count: int, table: UInt8Ptr, width: Static) -> None:
    """The table has an entry of `width` bytes for each of the 256 bytes."""
    end = src + count
    if width == 1:
        blocks_end = src + (count & -_BLOCK)
        while src != blocks_end:
            for first in unrolled(0, _BLOCK, _LOADS_TOGETHER):
                indices = [src[first + i] for i in unrolled(_LOADS_TOGETHER)]
                values = [table[index] for index in indices]
                for i in unrolled(_LOADS_TOGETHER):
                    dst[first + i] = values[i]
            src += _BLOCK
            dst += _BLOCK
    while src != end:
        store_long(dst, 0, width, load_long(table, src[0], width))
        src += 1
        dst += width


def look_up_channels(
    src: UInt8Ptr, dst: UInt8Ptr, rows: int, count: int, tables: UInt8Ptr, width: Static
) -> None:
    """Each of `count` channels has its own table."""
    for _ in range(rows):
        for i in range(count):
            store_long(dst, i, width, load_long(tables, (i << 8) + src[i], width))
        src += count
        dst += count * width


def look_up_part(
    src: UInt16Ptr, dst: UInt8Ptr, count: int, table: UInt8Ptr, first: int, entries: int, width: Static
) -> None:
    """Writes only the elements that this part of a 16-bit table covers, so `dst` may not be `src`."""
    for i in range(count):
        index = src[i] - first
        if is_below(index, entries):
            typed(dst, width)[i] = typed(table, width)[index]


def interpolated(value: int, table: Int16Ptr) -> int:
    """An int16 on the line between two of 513 entries. The slope wraps at 16 bits, as TFLite's does."""
    index = 256 + (value >> 7)
    base = table[index]
    slope = ((table[index + 1] - base) << 16) >> 16
    return base + ((slope * (value & 0x7F) + 64) >> 7)


def interpolate(src: Int16Ptr, dst: Int16Ptr, count: int, table: Int16Ptr) -> None:
    for i in range(count):
        dst[i] = interpolated(src[i], table)


def _interpolate(table: UInt16Ptr, position: int, bits: int) -> int:
    entry = table + (position >> bits)
    base = entry[0]
    return (base << bits) + (position & ((1 << bits) - 1)) * (entry[1] - base)


def logistic_in_table(scaled: int, table: UInt16Ptr) -> int:
    """For up to 255 * 512 steps of 1 / (3 * 4096) either way."""
    height = _interpolate(table, abs(scaled), 9)
    return (((height - (1 << 24)) ^ (scaled >> 31)) + (1 << 24) + (1 << 9)) >> 10


def logistic_s16(value: int, table: UInt16Ptr, multiplier: int, shift: int) -> int:
    scaled = (value * multiplier + ((1 << shift) >> 1)) >> shift
    return (
        logistic_in_table(scaled, table) if is_below(abs(scaled), 255 << 9) else 1 if scaled < 0 else 0x7FFF
    )


def tanh_s16(value: int, table: UInt16Ptr, multiplier: int, shift: int) -> int:
    scaled = (value * multiplier + ((1 << shift) >> 1)) >> shift
    size = abs(scaled)
    height = _interpolate(table, size, 8) if is_below(size, 255 << 8) else 0xFFFF << 8
    return (((height - (1 << 23)) ^ (scaled >> 31)) + (1 << 7)) >> 8


def sigmoid_s16(
    src: Int16Ptr, dst: Int16Ptr, count: int, table: UInt16Ptr, multiplier: int, shift: int, is_tanh: Static
) -> None:
    """`dst` may be `src`."""
    for i in range(count):
        if is_tanh:
            dst[i] = tanh_s16(src[i], table, multiplier, shift)
        else:
            dst[i] = logistic_s16(src[i], table, multiplier, shift)
