"""From a sum of products to an output value. The host picks a kind that it has proved exact for the layer."""

from arenite.kernels.fixed_point import clamp, rescale
from arenite.kernels.intrinsics import multiply_high
from arenite.kernels.lang import Int32Ptr, Record, Static, is_below, shift_right_unsigned, unrolled

Constants = Int32Ptr | list[int]

GENERAL = 0
"""Always right. A channel has a multiplier, a shift and the zero point."""
ONE_SHIFT = 1
"""Both roundings in one offset, if negative sums all give the lowest output: multiplier, offset, shift."""
ONE_SHIFT_SKIPPING = 2
"""The same, for cores on which a branch is cheaper than a clamp."""
ONE_SHIFT_SIGNED = 3
"""The same, with the correction that rounds negative halves away from zero."""
FITTED = 4
"""Short multiplies, on sums from the last that gives the lowest output: span, slope, fine slope, offset."""
FITTED_SIGNED = 5
"""The same, and then the sum below which a second offset applies, and that offset."""
WIDE = 6
"""TFLite's one rounding of a 64-bit sum, if it fits a word: a 16-bit multiplier, an offset, a shift."""

WORDS = (3, 3, 3, 3, 4, 6, 3)
FITTED_BITS = 24
FINE_BITS = 11


class Rounding(Record):
    kind: Static
    low: int
    high: int
    variant: Static = 0
    """Only layers that agree on it share a kernel, so that what else they agree on is folded."""
    is_uniform: Static = 0
    """All channels have the same constants, which are stored once, after the last tile of channels."""


def channel_stride(rounding: Rounding) -> int:
    """In a tile's constants."""
    return 0 if rounding.is_uniform else WORDS[rounding.kind]


def tile_words(rounding: Rounding, channels: int) -> int:
    return channels * channel_stride(rounding)


def _is_fitted(kind: int) -> int:
    return FITTED <= kind <= FITTED_SIGNED


def are_held(kind: int) -> int:
    """Whether constants are loaded into registers before they are used."""
    return kind != GENERAL and not _is_fitted(kind)


def channel_constants(words: Int32Ptr, kind: int) -> Constants:
    return [words[i] for i in unrolled(WORDS[kind])] if are_held(kind) else words


def requantised(total: int, constants: Constants, rounding: Rounding, gain: int = 0, at: int = 0) -> int:
    """`total` is the sum times 2**gain. Only the bits of the output's type are meaningful in the result.

    Constants that are not held in registers start `at` words on, which saves working out an address.
    """
    if rounding.kind == GENERAL:
        value = rescale(total >> gain, constants[at], constants[at + 1]) + constants[at + 2]
        return clamp(value, rounding.low, rounding.high)
    if _is_fitted(rounding.kind):
        return _fitted(total >> gain, constants, at, rounding)
    if rounding.kind == WIDE:
        value = (multiply_high(total >> gain, constants[0] << 16) + constants[1]) >> constants[2]
        return clamp(value, rounding.low, rounding.high)
    if rounding.kind == ONE_SHIFT_SKIPPING:
        result = rounding.low
        if total >= 0:
            result = min(_one_shift(total, constants, constants[1], gain), rounding.high)
        return result
    offset = constants[1] + ((total >> 31) << 1) if rounding.kind == ONE_SHIFT_SIGNED else constants[1]
    return clamp(_one_shift(total, constants, offset, gain), rounding.low, rounding.high)


def _one_shift(total: int, constants: Constants, offset: int, gain: int) -> int:
    quadrupled = total >> (gain - 2) if gain > 2 else total << (2 - gain)
    return (multiply_high(quadrupled, constants[0]) + offset) >> constants[2]


def _fitted(total: int, constants: Constants, at: int, rounding: Rounding) -> int:
    if total < 0:
        result = rounding.low & 0xFF
    elif is_below(total, constants[at]):
        line = total * constants[at + 1] + shift_right_unsigned(total * constants[at + 2], FINE_BITS)
        if rounding.kind == FITTED_SIGNED and total < constants[at + 4]:
            line += constants[at + 5]
        else:
            line += constants[at + 3]
        result = line >> FITTED_BITS
    else:
        result = rounding.high
    return result
