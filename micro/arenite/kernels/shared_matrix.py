"""As matmul.py, for weights that several layers share, as the steps of an unrolled recurrent layer do.

`matrix` has each group's weights. A layer's own groups have all the rest.
"""

from arenite.kernels.lang import Int32Ptr, UInt8Ptr
from arenite.kernels.matmul import Layer, Rows, for_rows, for_windows, packed, store_tile
from arenite.kernels.requantise import WORDS
from arenite.kernels.tiles import Operands
from arenite.kernels.windows import Place, Windows


def _multiply_tile(rows: Rows, dst: UInt8Ptr, layer: Layer, matrix: UInt8Ptr) -> None:
    group, values = layer.weights.groups, packed(rows, layer)
    while True:
        dot = layer.micro.dot(Operands(values.start, values.end, group, matrix), values.extra, layer.tile)
        matrix = UInt8Ptr(dot.end)
        group += layer.micro.FIRST_WORDS * layer.tile.channels
        store_tile(dot, group + 1, dst + group[0], layer.tile.pixels, layer.output)
        group += 1 + layer.tile.channels * WORDS[layer.output.rounding.kind]
        if group == layer.weights.groups + layer.weights.words:
            break


def multiply_rows_by_shared(
    src: UInt8Ptr, dst: UInt8Ptr, scratch: Int32Ptr, layer: Layer, row_step: int, matrix: UInt8Ptr
) -> None:
    for_rows(Rows(src, row_step, UInt8Ptr(scratch)), dst, layer, _multiply_tile, matrix)


def convolve_with_shared(
    src: UInt8Ptr, dst: UInt8Ptr, scratch: Int32Ptr, layer: Layer, windows: Windows, matrix: UInt8Ptr
) -> None:
    at = Place(windows.top, windows.left)
    for_windows(src, dst, UInt8Ptr(scratch), layer, windows, at, _multiply_tile, matrix)
