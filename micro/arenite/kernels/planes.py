"""Convolutions that copy a channel at a time into a padded plane, and slide a filter along its rows.

Depthwise layers go this way, and can run in place. So do layers with few channels: the rows of those that a
filter takes are interleaved, and it has that many times more rows of taps. The micro-kernel is a module with
`filter_row(row, weights, held, sums, taps)`, which adds one row of taps to the sums of neighbouring outputs.
"""

from types import ModuleType

from arenite.kernels.lang import Int32Ptr, Record, Static, UInt8Ptr, opaque, unrolled
from arenite.kernels.requantise import WORDS, Rounding, channel_constants, requantised
from arenite.kernels.tiles import elements

HELD_TAPS = 9
"""Up to this many weights are loaded once for a channel, and their rows unrolled."""


class Plane(Record):
    values: Int32Ptr
    words: int
    inset: int
    """The bytes before the input's first value."""
    pitch: int
    padding: int
    """A word of it."""


class Source(Record):
    """A row is `runs` runs of `unroll` values, and then a tail."""

    groups: int
    depth: Static
    """The channels in a group, which one filter takes."""
    value_bytes: Static
    pixel_bytes: int
    rows: int
    runs: int
    unroll: Static
    tail: Static
    flip: Static
    """The top bit must be flipped to make a value as the plane has it."""


class Taps(Record):
    down: Static
    across: Static
    stride_y: int
    stride_x: Static
    dilation_y: int
    dilation_x: Static
    value_bytes: Static
    is_unsigned: Static
    """These two are of the plane."""
    weight_bytes: Static
    row_bytes: Static
    """Of one row of weights."""


class Output(Record):
    """A row is `tiles` tiles, and then a tail."""

    multiplier: int
    """The channels made from each group."""
    pixel_bytes: int
    rows: int
    tiles: int
    tile: Static
    tail: Static
    value_bytes: Static
    rounding: Rounding


def _move(src: UInt8Ptr, to: UInt8Ptr, count: int, sign: int, source: Source, taps: Taps) -> UInt8Ptr:
    for i in unrolled(count):
        if taps.value_bytes > source.value_bytes:
            elements(to, 2, False)[i] = elements(src, 1, source.flip)[0] - sign
        else:
            elements(to, taps.value_bytes, True)[i] = elements(src, taps.value_bytes, True)[0] ^ sign
        src += source.pixel_bytes
    return src


def _fill(src: UInt8Ptr, to: UInt8Ptr, pitch: int, source: Source, taps: Taps) -> None:
    sign = opaque(1 << 8 * source.value_bytes - 1) if source.flip else 0
    rows = source.rows
    while rows:
        place, count = to, source.runs
        while True:
            src = _move(src, place, source.unroll, sign, source, taps)
            place += source.unroll * taps.value_bytes
            count -= 1
            if count == 0:
                break
        src = _move(src, place, source.tail, sign, source, taps)
        to += pitch
        rows -= 1


def _tile(
    row: UInt8Ptr, pitch: int, dst: UInt8Ptr, channel: Int32Ptr, held: list[int], count: int,
    micro: ModuleType, taps: Taps, output: Output,
) -> UInt8Ptr:  # fmt: skip
    """`count` neighbouring outputs of one row. Gives the place of the next."""
    weights = UInt8Ptr(channel + 1 + WORDS[output.rounding.kind])
    row_step = pitch * taps.dilation_y
    bias = channel[0]
    sums = [bias] * count
    if len(held):
        for i in unrolled(taps.down):
            these = [held[i * taps.across + tap] for tap in unrolled(taps.across)]
            micro.filter_row(row, weights + i * taps.row_bytes, these, sums, taps)
            row += row_step
    else:
        end = weights + taps.down * taps.row_bytes
        while True:
            micro.filter_row(row, weights, held, sums, taps)
            row += row_step
            weights += taps.row_bytes
            if taps.down == 1 or weights == end:
                break
    constants = channel_constants(channel + 1, output.rounding.kind)
    for i in unrolled(count):
        elements(dst, output.value_bytes, True)[0] = requantised(sums[i], constants, output.rounding)
        dst += output.pixel_bytes
    return dst


def _filter(
    plane: Plane, dst: UInt8Ptr, channel: Int32Ptr, micro: ModuleType, taps: Taps, output: Output
) -> None:
    weights = elements(channel + 1 + WORDS[output.rounding.kind], taps.weight_bytes, False)
    count = taps.down * taps.across
    held = [weights[i] for i in unrolled(count if count <= HELD_TAPS else 0)]
    row, rows = UInt8Ptr(plane.values), output.rows
    while True:
        place, tiles = row, output.tiles
        while True:
            dst = _tile(place, plane.pitch, dst, channel, held, output.tile, micro, taps, output)
            place += output.tile * taps.stride_x * taps.value_bytes
            tiles -= 1
            if tiles == 0:
                break
        if output.tail:
            dst = _tile(place, plane.pitch, dst, channel, held, output.tail, micro, taps, output)
        row += plane.pitch * taps.stride_y
        rows -= 1
        if rows == 0:
            break


def filter_planes(
    src: UInt8Ptr, dst: UInt8Ptr, plane: Plane, constants: Int32Ptr,
    micro: ModuleType, source: Source, taps: Taps, output: Output,
) -> None:  # fmt: skip
    """An output channel's `constants` are its first sum, those for requantising, and then its weights."""
    word = plane.values + plane.words
    while word != plane.values:
        word -= 1
        word[0] = plane.padding
    last = src + source.groups * source.depth * source.value_bytes
    while True:
        to = UInt8Ptr(plane.values) + plane.inset
        end = to + source.depth * plane.pitch
        while True:
            _fill(src, to, source.depth * plane.pitch, source, taps)
            src += source.value_bytes
            to += plane.pitch
            if source.depth == 1 or to == end:
                break
        copies = output.multiplier
        while True:
            _filter(plane, dst, constants, micro, taps, output)
            constants += 1 + WORDS[output.rounding.kind] + (taps.down * taps.row_bytes + 3) // 4
            dst += output.value_bytes
            copies -= 1
            if copies == 0:
                break
        if src == last:
            break
