"""One product for each multiply: the obvious micro-kernel, which any CPU can run."""

from arenite.kernels.lang import UInt8Ptr, unrolled
from arenite.kernels.tiles import Dot, Operands, Tile, elements, first_sums

FIRST_WORDS = 1


def pack(rows: list[UInt8Ptr], to: UInt8Ptr, totals: list[int], tile: Tile) -> None:
    top = 1 << 8 * tile.input_bytes - 1
    for k in unrolled(tile.unroll):
        for p in unrolled(tile.pixels):
            value = elements(rows[p], tile.input_bytes, True)[k] ^ tile.flip * top
            elements(to, tile.input_bytes, True)[k * tile.pixels + p] = value
            totals[p] += value if tile.is_unsigned else (value ^ top) - top


def dot(operands: Operands, extra: list[int], tile: Tile) -> Dot:
    sums = first_sums(operands.first_sums, extra, tile)
    x = elements(operands.values, tile.input_bytes, tile.is_unsigned)
    w = elements(operands.weights, 1, tile.is_unsigned)
    while True:
        for k in unrolled(tile.unroll):
            values = [x[k * tile.pixels + p] for p in unrolled(tile.pixels)]
            for c in unrolled(tile.channels):
                weight = w[k * tile.stride + c]
                for p in unrolled(tile.pixels):
                    sums[c * tile.pixels + p] += weight * values[p]
        x += tile.unroll * tile.pixels
        w += tile.unroll * tile.stride
        if x == operands.end:
            break
    return Dot(sums, w)
