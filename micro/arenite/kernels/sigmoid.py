"""LOGISTIC and TANH of int16 values, in Q0.15, from one table of the logistic function at steps of 1/24."""

from arenite.kernels.lang import Int16Ptr, Static, UInt16Ptr, is_below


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
