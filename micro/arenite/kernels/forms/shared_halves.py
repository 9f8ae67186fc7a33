"""As dual.py, but a half holds 256 times one channel's weight plus another's, so only one is widened."""

from arenite.kernels.forms import dual
from arenite.kernels.intrinsics import load_pair, odd_bytes, smlad, sxtb16
from arenite.kernels.lang import Int32Ptr, unrolled
from arenite.kernels.tiles import Dot, Operands, Tile, first_sums

FIRST_WORDS = 1
GAIN = 8

pack = dual.pack


def _one_pixel(x: Int32Ptr, w: Int32Ptr, sums: list[int], tile: Tile) -> None:
    if tile.packed_bytes:
        even, odd = load_pair(x)
    else:
        word = x[0]
        even, odd = sxtb16(word), odd_bytes(word)
    for c in unrolled(0, tile.channels, 2):
        a, b = load_pair(w + c)
        sums[c] = smlad(b, odd, smlad(a, even, sums[c]))
        sums[c + 1] = smlad(sxtb16(b), odd, smlad(sxtb16(a), even, sums[c + 1]))


def _several_pixels(x: Int32Ptr, w: Int32Ptr, sums: list[int], tile: Tile) -> None:
    a, b = load_pair(w)
    low_a, low_b = sxtb16(a), sxtb16(b)
    for p in unrolled(tile.pixels):
        even, odd = load_pair(x + 2 * p)
        sums[p] = smlad(b, odd, smlad(a, even, sums[p]))
        sums[tile.pixels + p] = smlad(low_b, odd, smlad(low_a, even, sums[tile.pixels + p]))


def dot(operands: Operands, extra: list[int], tile: Tile) -> Dot:
    sums = first_sums(operands.first_sums, extra, tile)
    x, w = Int32Ptr(operands.values), Int32Ptr(operands.weights)
    words = 2 * tile.pixels if tile.packed_bytes else 1
    four_steps = _one_pixel if tile.pixels == 1 else _several_pixels
    while True:
        for k in unrolled(tile.unroll // 4):
            four_steps(x + k * words, w + k * tile.stride, sums, tile)
        x += tile.unroll // 4 * words
        w += tile.unroll // 4 * tile.stride
        if x == Int32Ptr(operands.end):
            break
    for c in unrolled(0, tile.channels, 2):
        for p in unrolled(tile.pixels):
            sums[c * tile.pixels + p] -= sums[(c + 1) * tile.pixels + p]
    return Dot(sums, w, GAIN)
