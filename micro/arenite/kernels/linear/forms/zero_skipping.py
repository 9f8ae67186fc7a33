"""Multiplies only the values that are not at the input's zero point, which after a ReLU is about half.

A pixel's values are listed, each with the way to its weights. Those are unsigned, and one multiply gives two
channels' products in 16-bit lanes. Lanes hold while the values add up to RUN_TOTAL, so a list is cut into
such runs. A tile whose lists are too long to pay goes through a dense micro-kernel instead.

A group of `tile.stride` channels has its offset in `dst`, its first sums for the lanes and for the
micro-kernel, its constants to requantise, and then its weights, step by step.
"""

from arenite.kernels.lang import (
    Int32Ptr,
    Record,
    Static,
    UInt8Ptr,
    UInt16Ptr,
    opaque,
    shift_right_unsigned,
    unrolled,
)
from arenite.kernels.linear.matmul import Layer, Rows, constants_at, for_rows, for_windows, packed, store_tile
from arenite.kernels.linear.requantise import channel_stride, tile_words
from arenite.kernels.linear.tiles import Dot, Operands, Tile
from arenite.kernels.linear.windows import Place, Windows

RUN_TOTAL = 0xFFFF // 0xFF
LIST_UNROLL = 4
_MORE_RUNS = 1
"""An entry is two halves: the bytes on from the last one's weights, and a value. With none, it ends a run."""
_HEAD = 8
"""The bytes before a list: the total of its values, and its size."""


class Skipping(Record):
    """Time is measured in bytes of a list. The end of a run takes two entries' worth of both."""

    depth: int
    """Of a window, without padding."""
    fair: int
    """The time of one pixel the dense way."""
    most: int
    """A tile's lists are given up if they average more."""
    list_cost: int
    allowance: int
    """What each dense tile adds to the credit that is spent on lists that are given up."""
    entries: Static
    """In one turn of the inner loop: 1 or 2. A run is padded to a whole number of turns."""
    flip: Static
    """Makes the zero point 0."""


class _State(Record):
    skipping: Skipping
    credit: Int32Ptr
    """The first word of the scratch."""


def _end_run(entries: UInt8Ptr, size: int, mark: int, skipping: Skipping) -> int:
    if skipping.entries == 2:
        Int32Ptr(entries + size)[0] = 0
        size += size & 4
    Int32Ptr(entries + size)[0] = mark
    return size + 8


def _spare_entry(entries: UInt8Ptr, size: int, value: int, skipping: Skipping) -> int:
    """The last entry, if its run would need padding and it can begin the next with this value. Or else 0."""
    moved = 0
    if skipping.entries == 2 and size & 4:
        moved = Int32Ptr(entries + size)[-1]
        if (moved >> 16) + value > RUN_TOTAL:
            moved = 0
    return moved


def _list(row: UInt8Ptr, entries: UInt8Ptr, most: int, step: int, skipping: Skipping) -> int:
    """Gives its size. It is left unfinished if that passes `most`."""
    end, flip = row + skipping.depth, opaque(skipping.flip) if skipping.flip else 0
    size, total, distance, room = _HEAD, 0, 0, RUN_TOTAL
    while True:
        values = [row[i] for i in unrolled(LIST_UNROLL if skipping.entries == 1 else 0)]
        for i in unrolled(LIST_UNROLL):
            value = (values[i] if len(values) else row[i]) ^ flip
            if value:
                room -= value
                if room < 0:
                    moved = _spare_entry(entries, size, value, skipping)
                    size = _end_run(entries, size - 4 * (moved != 0), _MORE_RUNS, skipping)
                    Int32Ptr(entries + size)[0] = moved
                    size += 4 * (moved != 0)
                    left = RUN_TOTAL - value - (moved >> 16)
                    total += left - room
                    room = left
                Int32Ptr(entries + size)[0] = distance + (value << 16)
                size += 4
                distance = opaque(0)
            distance += step
        row += LIST_UNROLL
        if size > most:
            break
        if row == end:
            break
    if size == _HEAD:  # Even an empty run has one turn.
        Int32Ptr(entries + size)[0] = 0
        size += 4
    size = _end_run(entries, size, 0, skipping)
    Int32Ptr(entries)[0] = total + RUN_TOTAL - room
    Int32Ptr(entries)[1] = size
    return size


def _add(w: Int32Ptr, value: int, lanes: list[int], mask: int, tile: Tile, together: int) -> None:
    """A word of two weights has one word of lanes. A word of four has two, the second with some of byte 2."""
    count = tile.stride * tile.weight_bytes // 4
    for first in unrolled(0, count, together):
        words = [w[i] for i in unrolled(first, min(first + together, count))]
        for i in unrolled(len(words)):
            if tile.weight_bytes == 2:
                lanes[first + i] += words[i] * value
            else:
                lanes[2 * (first + i) + 1] += shift_right_unsigned(words[i], 8) * value
                lanes[2 * (first + i)] += (words[i] & mask) * value


def _add_list(entry: UInt16Ptr, weights: UInt8Ptr, sums: list[int], tile: Tile, skipping: Skipping) -> None:
    """As in pairs.py, two lanes have the sum of their whole words, and then that of their upper halves."""
    mask = opaque(0x00FF00FF)
    # With no load at the pointer itself, the compiler does not keep the old one as well.
    weights -= 4
    while True:
        lanes = [0] * (tile.stride // 2)
        distance, value = entry[0], entry[1]
        entry += 2
        while True:
            for i in unrolled(skipping.entries):
                weights += distance
                _add(Int32Ptr(weights) + 1, value, lanes, mask, tile, 3 - skipping.entries)
                value, distance = entry[2 * i + 1], entry[2 * i]
            entry += 2 * skipping.entries
            if value == 0:
                break
        for i in unrolled(len(lanes)):
            sums[2 * i] += lanes[i]
            upper = shift_right_unsigned(lanes[i], 16)
            sums[2 * i + 1] += upper
            if tile.weight_bytes == 1 and i % 2 == 0:
                lanes[i + 1] -= upper << 8
        entry += 2
        if distance == 0:
            break


class _Group(Record):
    dense_sums: Int32Ptr
    constants: Int32Ptr
    weights: UInt8Ptr
    end: Int32Ptr


def _group(start: Int32Ptr, layer: Layer) -> _Group:
    channels = layer.tile.stride
    constants = start + (1 + channels * (1 + layer.micro.FIRST_WORDS))
    weights = UInt8Ptr(constants + tile_words(layer.output.rounding, channels))
    end = weights + layer.weights.depth * channels * layer.tile.weight_bytes
    return _Group(start + 1 + channels, constants_at(constants, layer), weights, Int32Ptr(end))


def _sparse_pixel(entries: UInt8Ptr, dst: UInt8Ptr, layer: Layer, skipping: Skipping) -> None:
    tile, start = layer.tile, layer.weights.groups
    extra = Int32Ptr(entries)[0] * (layer.weights.offset if tile.is_unsigned else layer.weights.offset - 128)
    while True:
        both = extra + (extra << 16)
        lanes = [start[1 + i] + (extra if i % 2 else both) for i in unrolled(tile.stride)]
        _add_list(UInt16Ptr(entries + _HEAD), _group(start, layer).weights, lanes, tile, skipping)
        sums = [0] * tile.stride
        for i in unrolled(0, tile.stride, 2):
            lower = i if tile.weight_bytes == 2 else i - i // 2 % 2
            sums[lower], sums[lower + 3 - tile.weight_bytes] = lanes[i] - (lanes[i + 1] << 16), lanes[i + 1]
        group = _group(start, layer)
        store_tile(Dot(sums, start), group.constants, dst + start[0], 1, layer.output)
        start = group.end
        if start == layer.weights.groups + layer.weights.words:
            break


def _dense_tile(rows: Rows, dst: UInt8Ptr, layer: Layer) -> None:
    tile, output, start = layer.tile, layer.output, layer.weights.groups
    values = packed(rows, layer)
    while True:
        group, c = _group(start, layer), 0
        while True:
            first_sums, weights = (
                group.dense_sums + c * layer.micro.FIRST_WORDS,
                group.weights + c * tile.weight_bytes,
            )
            dot = layer.micro.dot(Operands(values.start, values.end, first_sums, weights), values.extra, tile)
            constants = group.constants + c * channel_stride(output.rounding)
            store_tile(dot, constants, dst + start[0] + c * output.value_bytes, tile.pixels, output)
            c += tile.channels
            if tile.channels == tile.stride or c == tile.stride:
                break
        start = group.end
        if start == layer.weights.groups + layer.weights.words:
            break


def _do_tile(rows: Rows, dst: UInt8Ptr, layer: Layer, state: _State) -> None:
    """Lists are tried only while they have saved more than they cost, which bounds the time on any input."""
    tile, skipping, credit = layer.tile, state.skipping, state.credit
    size = listed = is_sparse = 0
    while credit[0] >= 0:
        listed += 1
        room = listed * skipping.most - size
        row = rows.first + (listed - 1) * rows.step
        size += _list(row, rows.scratch + size, room, tile.stride * tile.weight_bytes, skipping)
        if size > listed * skipping.most:
            credit[0] = min(credit[0] - listed * skipping.list_cost, -1)
        elif listed == tile.pixels:
            is_sparse = 1
            break
    if is_sparse:
        credit[0] += tile.pixels * skipping.fair - size
        entries = rows.scratch
        for _ in range(tile.pixels):
            _sparse_pixel(entries, dst, layer, skipping)
            entries += Int32Ptr(entries)[1]
            dst += layer.output.pixel_bytes
    else:
        _dense_tile(rows, dst, layer)
        credit[0] += skipping.allowance


def skip_in_rows(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    scratch: Int32Ptr,
    layer: Layer,
    row_step: int,
    column: int,
    skipping: Skipping,
) -> None:
    """As matmul.py's `multiply_rows`, from this pixel on."""
    scratch[0] = 0
    rows, state = Rows(src + column * row_step, row_step, UInt8Ptr(scratch + 1)), _State(skipping, scratch)
    for_rows(rows, dst + column * layer.output.pixel_bytes, layer, _do_tile, state)


def skip_in_windows(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    scratch: Int32Ptr,
    layer: Layer,
    windows: Windows,
    column: int,
    skipping: Skipping,
) -> None:
    """As its `convolve`."""
    scratch[0] = 0
    at, state = Place(windows.top, windows.left + column * windows.stride_x), _State(skipping, scratch)
    dst += column * layer.output.pixel_bytes
    for_windows(src, dst, UInt8Ptr(scratch + 1), layer, windows, at, _do_tile, state)
