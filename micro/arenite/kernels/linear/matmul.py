"""Matrix products and convolutions, a tile of pixels at a time, round a micro-kernel (see tiles.py).

There are at least as many pixels as a tile has. If some are left over, the last tile repeats earlier ones.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from arenite.kernels.lang import Int32Ptr, Record, Static, UInt8Ptr, unrolled
from arenite.kernels.linear.requantise import (
    Rounding,
    are_held,
    channel_constants,
    channel_stride,
    requantised,
    tile_words,
)
from arenite.kernels.linear.tiles import Dot, Operands, Tile, elements
from arenite.kernels.linear.windows import Place, Windows, gather_windows, previous_place

SATURATED = 1 << 30
"""Where a sum that is taken in blocks is cut off."""


class Weights(Record):
    groups: Int32Ptr
    """For each tile of channels: first sums, weights, an offset in `dst`, and constants to requantise."""
    words: int
    depth: int
    """A multiple of the tile's unrolling."""
    offset: int
    """Added to every weight that is stored."""
    block_depth: Static = 0
    """If sums could outgrow a word, the steps that are summed at once. Each has its own first sums."""


class Output(Record):
    pixels: int
    pixel_bytes: int
    value_bytes: Static
    rounding: Rounding


class Layer(Record):
    weights: Weights
    micro: ModuleType
    tile: Tile
    output: Output


class Rows(Record):
    """Those of a tile's pixels."""

    first: UInt8Ptr
    step: int
    scratch: UInt8Ptr
    """What of it they leave free."""


class Values(Record):
    """A tile's, as its micro-kernel reads them."""

    start: UInt8Ptr
    end: UInt8Ptr
    extra: list[int]


DoTile = Callable[[Rows, UInt8Ptr, Layer, Any], None]
"""Makes a tile's outputs. Its last parameter is its own, and passed through."""


def packed(rows: Rows, layer: Layer) -> Values:
    tile, depth = layer.tile, layer.weights.depth
    if not tile.packed_bytes:
        return Values(rows.first, rows.first + depth * tile.input_bytes, [0])
    totals = [0] * tile.pixels
    each = [rows.first + p * rows.step for p in unrolled(tile.pixels)]
    to, end = rows.scratch, rows.scratch + depth * tile.pixels * tile.packed_bytes
    while True:
        layer.micro.pack(each, to, totals, tile)
        for p in unrolled(tile.pixels):
            each[p] += tile.unroll * tile.input_bytes
        to += tile.unroll * tile.pixels * tile.packed_bytes
        if to == end:
            break
    return Values(rows.scratch, end, [total * layer.weights.offset for total in totals])


def _dot(start: UInt8Ptr, end: UInt8Ptr, group: Int32Ptr, extra: list[int], layer: Layer) -> Dot:
    weights = UInt8Ptr(group + layer.micro.FIRST_WORDS * layer.tile.channels)
    dot: Dot = layer.micro.dot(Operands(start, end, group, weights), extra, layer.tile)
    return dot


def _long_dot(values: Values, group: Int32Ptr, layer: Layer) -> Dot:
    """A sum wraps, but its blocks' upper halves tell how large it is. The host has proved that will do."""
    tile, block_depth = layer.tile, layer.weights.block_depth
    sums, uppers = [0] * (tile.pixels * tile.channels), [0] * (tile.pixels * tile.channels)
    start, steps = values.start, layer.weights.depth
    while True:
        end = start + min(steps, block_depth) * tile.pixels * tile.input_bytes
        dot = _dot(start, end, group, values.extra, layer)
        for i in unrolled(len(sums)):
            sums[i] += dot.sums[i]
            uppers[i] += dot.sums[i] >> 16
        start, group = end, Int32Ptr(dot.end)
        steps -= block_depth
        if steps <= 0:
            break
    for i in unrolled(len(sums)):
        if abs(uppers[i]) > 3 * (SATURATED >> 17):
            sums[i] = SATURATED ^ (uppers[i] >> 31)
    return Dot(sums, group)


def store_tile(dot: Dot, constants: Int32Ptr, dst: UInt8Ptr, pixels: int, output: Output) -> None:
    places, kind = [dst + p * output.pixel_bytes for p in unrolled(pixels)], output.rounding.kind
    for c in unrolled(len(dot.sums) // pixels):
        at = c * channel_stride(output.rounding)
        words = channel_constants(constants + at, kind) if are_held(kind) else constants
        for p in unrolled(pixels):
            value = requantised(
                dot.sums[c * pixels + p], words, output.rounding, 0 if c % 2 else dot.gain, at
            )
            elements(places[p], output.value_bytes, True)[c] = value


def constants_at(own: Int32Ptr, layer: Layer) -> Int32Ptr:
    """A tile's constants to requantise, given where it would have its own."""
    return layer.weights.groups + layer.weights.words if layer.output.rounding.is_uniform else own


def _multiply_tile(rows: Rows, dst: UInt8Ptr, layer: Layer, _own: None) -> None:
    group, last_group = layer.weights.groups, layer.weights.groups + layer.weights.words
    values = packed(rows, layer)
    while True:
        if layer.weights.block_depth:
            dot = _long_dot(values, group, layer)
        else:
            dot = _dot(values.start, values.end, group, values.extra, layer)
        group = Int32Ptr(dot.end)
        store_tile(dot, constants_at(group + 1, layer), dst + group[0], layer.tile.pixels, layer.output)
        group += 1 + tile_words(layer.output.rounding, layer.tile.channels)
        if group == last_group:
            break


def for_rows(rows: Rows, dst: UInt8Ptr, layer: Layer, do_tile: DoTile, own: Any) -> None:
    src, pixels = rows.first, layer.output.pixels
    while True:
        do_tile(Rows(src, rows.step, rows.scratch), dst, layer, own)
        pixels -= layer.tile.pixels
        if pixels <= 0:
            break
        step = min(pixels, layer.tile.pixels)
        src += step * rows.step
        dst += step * layer.output.pixel_bytes


def for_windows(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    scratch: UInt8Ptr,
    layer: Layer,
    windows: Windows,
    at: Place,
    do_tile: DoTile,
    own: Any,
) -> None:
    """Each pixel's window is first copied into a row (im2col)."""
    tile, pixels = layer.tile, layer.output.pixels
    row_bytes = layer.weights.depth * tile.input_bytes
    while True:
        at = gather_windows(scratch, tile.pixels, row_bytes, src, at, windows)
        do_tile(Rows(scratch, row_bytes, scratch + (tile.pixels * row_bytes + 3 & -4)), dst, layer, own)
        pixels -= tile.pixels
        if pixels <= 0:
            break
        dst += tile.pixels * layer.output.pixel_bytes
        while tile.pixels > 1 and pixels < tile.pixels:
            pixels += 1
            dst -= layer.output.pixel_bytes
            at = previous_place(at, windows)


def multiply_rows(src: UInt8Ptr, dst: UInt8Ptr, scratch: Int32Ptr, layer: Layer, row_step: int) -> None:
    """Each pixel's values lie in a row, `row_step` bytes on from the last pixel's."""
    for_rows(Rows(src, row_step, UInt8Ptr(scratch)), dst, layer, _multiply_tile, None)


def convolve(src: UInt8Ptr, dst: UInt8Ptr, scratch: Int32Ptr, layer: Layer, windows: Windows) -> None:
    for_windows(
        src, dst, UInt8Ptr(scratch), layer, windows, Place(windows.top, windows.left), _multiply_tile, None
    )


def convolve_rows(
    src: UInt8Ptr, dst: UInt8Ptr, scratch: Int32Ptr, layer: Layer, windows: Windows, rows: int, row_bytes: int
) -> None:
    """`convolve` for each of some rows of the output, which lie apart."""
    for row in range(rows):
        at = Place(windows.top + row * windows.stride_y, windows.left)
        for_windows(src, dst + row * row_bytes, UInt8Ptr(scratch), layer, windows, at, _multiply_tile, None)


def _multiply_shared_tile(rows: Rows, dst: UInt8Ptr, layer: Layer, matrix: UInt8Ptr) -> None:
    """A tile whose weights several layers share: they are in `matrix`, and its groups have the rest."""
    group, values = layer.weights.groups, packed(rows, layer)
    while True:
        dot = layer.micro.dot(Operands(values.start, values.end, group, matrix), values.extra, layer.tile)
        matrix = UInt8Ptr(dot.end)
        group += layer.micro.FIRST_WORDS * layer.tile.channels
        store_tile(dot, constants_at(group + 1, layer), dst + group[0], layer.tile.pixels, layer.output)
        group += 1 + tile_words(layer.output.rounding, layer.tile.channels)
        if group == layer.weights.groups + layer.weights.words:
            break


def multiply_rows_by_shared(
    src: UInt8Ptr, dst: UInt8Ptr, scratch: Int32Ptr, layer: Layer, row_step: int, matrix: UInt8Ptr
) -> None:
    for_rows(Rows(src, row_step, UInt8Ptr(scratch)), dst, layer, _multiply_shared_tile, matrix)


def convolve_with_shared(
    src: UInt8Ptr, dst: UInt8Ptr, scratch: Int32Ptr, layer: Layer, windows: Windows, matrix: UInt8Ptr
) -> None:
    at = Place(windows.top, windows.left)
    for_windows(src, dst, UInt8Ptr(scratch), layer, windows, at, _multiply_shared_tile, matrix)
