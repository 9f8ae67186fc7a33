"""Matrix products and convolutions, a tile of pixels at a time, round a micro-kernel (see tiles.py).

There are at least as many pixels as a tile has. If some are left over, the last tile repeats earlier ones.
"""

from types import ModuleType

from arenite.kernels.lang import Int32Ptr, Record, Static, UInt8Ptr, unrolled
from arenite.kernels.requantise import WORDS, Rounding, channel_constants, requantised
from arenite.kernels.tiles import Dot, Operands, Tile, elements
from arenite.kernels.windows import Windows, gather_window


class Weights(Record):
    groups: Int32Ptr
    """For each tile of channels: first sums, weights, an offset in `dst`, and constants to requantise."""
    words: int
    depth: int
    """A multiple of the tile's unrolling."""
    offset: int
    """Added to every weight that is stored."""


class Output(Record):
    pixels: int
    pixel_bytes: int
    value_bytes: Static
    rounding: Rounding


def pack_rows(
    row: UInt8Ptr, step: int, to: UInt8Ptr, end: UInt8Ptr, micro: ModuleType, tile: Tile
) -> list[int]:
    """Gives the total of each pixel's values."""
    totals = [0] * tile.pixels
    rows = [row + p * step for p in unrolled(tile.pixels)]
    while True:
        micro.pack(rows, to, totals, tile)
        for p in unrolled(tile.pixels):
            rows[p] += tile.unroll * tile.input_bytes
        to += tile.unroll * tile.pixels * tile.packed_bytes
        if to == end:
            break
    return totals


def store_tile(dot: Dot, constants: Int32Ptr, dst: UInt8Ptr, pixels: int, output: Output) -> None:
    places = [dst + p * output.pixel_bytes for p in unrolled(pixels)]
    for c in unrolled(len(dot.sums) // pixels):
        words = channel_constants(constants + c * WORDS[output.rounding.kind], output.rounding.kind)
        for p in unrolled(pixels):
            value = requantised(dot.sums[c * pixels + p], words, output.rounding, 0 if c % 2 else dot.gain)
            elements(places[p], output.value_bytes, True)[c] = value


def _multiply_tile(
    row: UInt8Ptr, step: int, dst: UInt8Ptr, scratch: UInt8Ptr,
    weights: Weights, micro: ModuleType, tile: Tile, output: Output,
) -> None:  # fmt: skip
    group, last_group = weights.groups, weights.groups + weights.words
    if tile.packed_bytes:
        values, end = scratch, scratch + weights.depth * tile.pixels * tile.packed_bytes
        extra = [total * weights.offset for total in pack_rows(row, step, scratch, end, micro, tile)]
    else:
        values, end, extra = row, row + weights.depth * tile.input_bytes, [0]
    while True:
        dot = micro.dot(
            Operands(values, end, group, UInt8Ptr(group + micro.FIRST_WORDS * tile.channels)), extra, tile
        )
        group = Int32Ptr(dot.end)
        store_tile(dot, group + 1, dst + group[0], tile.pixels, output)
        group += 1 + tile.channels * WORDS[output.rounding.kind]
        if group == last_group:
            break


def multiply_rows(
    src: UInt8Ptr, dst: UInt8Ptr, scratch: Int32Ptr,
    weights: Weights, micro: ModuleType, tile: Tile, output: Output, row_step: int,
) -> None:  # fmt: skip
    """Each pixel's values lie in a row, `row_step` bytes on from the last pixel's."""
    pixels = output.pixels
    while True:
        _multiply_tile(src, row_step, dst, UInt8Ptr(scratch), weights, micro, tile, output)
        pixels -= tile.pixels
        if pixels <= 0:
            break
        step = min(pixels, tile.pixels)
        src += step * row_step
        dst += step * output.pixel_bytes


def convolve(
    src: UInt8Ptr, dst: UInt8Ptr, scratch: Int32Ptr,
    weights: Weights, micro: ModuleType, tile: Tile, output: Output, windows: Windows,
) -> None:  # fmt: skip
    """`multiply_rows` on each pixel's window, which is first copied into a row (im2col)."""
    row_bytes = weights.depth * tile.input_bytes
    rows = UInt8Ptr(scratch) + tile.pixels * weights.depth * tile.packed_bytes
    rows_end = rows + tile.pixels * row_bytes
    pixels, y, x = output.pixels, windows.top, windows.left
    while True:
        row = rows
        while True:
            gather_window(row, src, y, x, windows)
            x += windows.stride_x
            if x > windows.last_x:
                x = windows.left
                y += windows.stride_y
            row += row_bytes
            if row == rows_end:
                break
        _multiply_tile(rows, row_bytes, dst, UInt8Ptr(scratch), weights, micro, tile, output)
        pixels -= tile.pixels
        if pixels <= 0:
            break
        dst += tile.pixels * output.pixel_bytes
        while tile.pixels > 1 and pixels < tile.pixels:
            pixels += 1
            dst -= output.pixel_bytes
            x -= windows.stride_x
            if x < windows.left:
                x = windows.last_x
                y -= windows.stride_y
