"""Products and rescaling for cores whose multiply gives only the low word."""

from arenite.kernels.lang import Int8Ptr, Int32Ptr, Record, opaque, unrolled

PIECE_BITS = 11
LARGEST_SUM = (1 << (31 - PIECE_BITS)) - 1
_WORDS_IN_REACH = 32
"""Of a load whose offset is in the instruction."""


class Pieces(Record):
    """A multiplier in three pieces, and TFLite's two roundings as one offset and shift."""

    low: int
    middle: int
    high: int
    offset: int
    if_negative: int
    shift: int


def scaled_by_pieces(value: int, by: Pieces) -> int:
    """Exact for a magnitude up to LARGEST_SUM, since the floor of a floor loses nothing."""
    product = ((((value * by.low) >> PIECE_BITS) + value * by.middle) >> PIECE_BITS) + value * by.high
    return (product + by.offset + ((value >> 31) & by.if_negative)) >> by.shift


def in_pairs(values: Int8Ptr, count: int) -> list[int]:
    """Two values in each word, the first in the lower half. `count` is known at compile time."""
    return [values[i] + (values[i + 1] << 16 if i + 1 < count else 0) for i in unrolled(0, count, 2)]


def add_products(sums: list[int], pairs: list[int], count: int, weights: Int32Ptr, channels: int) -> Int32Ptr:
    """Gives the place after the weights: a first sum for each channel, then a word a channel for each pair.

    A word has its first weight in the upper half, so the upper half of its product with a pair is the sum of
    both products. The lower half is within 2**14 of zero, so rounding drops it. No word has two of -128.
    """
    half = opaque(0x8000)
    for channel in unrolled(channels):
        sums[channel] = weights[channel]
    for pair in unrolled(count):
        if (pair + 1) * channels % _WORDS_IN_REACH < channels:
            weights += opaque(_WORDS_IN_REACH)
        for channel in unrolled(channels):
            word = weights[((pair + 1) * channels + channel) % _WORDS_IN_REACH]
            sums[channel] += (word * pairs[pair] + half) >> 16
    return weights + ((count * channels) % _WORDS_IN_REACH + channels)
