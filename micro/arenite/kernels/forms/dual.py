"""Values and weights are widened to halves, so that `smlad` gives two products. Channels go in twos."""

from arenite.kernels.intrinsics import load_pair, odd_bytes, smlad, store_pair, sxtb16
from arenite.kernels.lang import Int32Ptr, UInt8Ptr, unrolled
from arenite.kernels.tiles import Dot, Operands, Tile, first_sums

FIRST_WORDS = 1


def pack(rows: list[UInt8Ptr], to: UInt8Ptr, totals: list[int], tile: Tile) -> None:
    """Four values become two words: the first and third, then the second and fourth."""
    for k in unrolled(tile.unroll // 4):
        for p in unrolled(tile.pixels):
            word = Int32Ptr(rows[p])[k] ^ (tile.flip * 0x80808080)
            even, odd = sxtb16(word), odd_bytes(word)
            store_pair(Int32Ptr(to) + 2 * (k * tile.pixels + p), even, odd)
            totals[p] = smlad(even, 0x10001, smlad(odd, 0x10001, totals[p]))


def dot(operands: Operands, extra: list[int], tile: Tile) -> Dot:
    sums = first_sums(operands.first_sums, extra, tile)
    x, w = Int32Ptr(operands.values), Int32Ptr(operands.weights)
    while True:
        for k in unrolled(tile.unroll // 4):
            if tile.pixels == 1:
                even, odd = load_pair(x + 2 * k)
            for c in unrolled(0, tile.channels, 2):
                words = load_pair(w + k * tile.stride + c)
                evens, odds = [sxtb16(word) for word in words], [odd_bytes(word) for word in words]
                for p in unrolled(tile.pixels):
                    if tile.pixels > 1:
                        even, odd = load_pair(x + 2 * (k * tile.pixels + p))
                    for i in unrolled(2):
                        at = (c + i) * tile.pixels + p
                        sums[at] = smlad(odds[i], odd, smlad(evens[i], even, sums[at]))
        x += tile.unroll // 2 * tile.pixels
        w += tile.unroll // 4 * tile.stride
        if x == Int32Ptr(operands.end):
            break
    return Dot(sums, w)
