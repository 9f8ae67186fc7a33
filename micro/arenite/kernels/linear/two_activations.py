"""The product of two int8 matrices that are both computed, so that neither can be packed beforehand.

It packs some columns of the right one, and then takes each row of the left past them. Zero points stay out
of the inner loop: each row and each column has a term, made from its sum, that allows for them.
"""

from arenite.kernels.eights import next_vector
from arenite.kernels.intrinsics import pie, smlad
from arenite.kernels.lang import (
    Int8Ptr,
    Int32Ptr,
    Pointer,
    Record,
    Static,
    UInt16Ptr,
    VectorPtr,
    shift_right_unsigned,
    unrolled,
)
from arenite.kernels.linear.requantise import Rounding, channel_constants, requantised

PAIRS = 0
"""Unsigned halves. One multiply gives the products of two columns, 16 bits apart."""
DUAL = 1
"""Signed halves, for `smlad`."""
VECTORS = 2
"""Bytes, for the ESP32-S3."""

GROUP = (1, 2, pie.BYTES)
"""For each of those, how many of a line's values lie side by side."""
VALUE_BYTES = (2, 2, 1)
_PACKED_AT_ONCE = 4


class Lines(Record):
    """The rows of the left matrix, or the columns of the right."""

    values: Int8Ptr
    count: int
    line_step: int
    depth_step: int
    offset: int
    """What packing adds to each value."""
    zero_point: int
    """Of the packed values."""


class Tile(Record):
    packing: Static
    columns: Static
    unroll: Static
    """The groups in one turn of the inner loop."""
    loops: Static
    """One turn is not enough."""


def _pack(src: Int8Ptr, lines: Lines, depth: int, to: Pointer, among: int, packing: int) -> int:
    """Lays a line among so many, and gives the sum of its packed values."""
    group, at_once = GROUP[packing], max(GROUP[packing], _PACKED_AT_ONCE)
    total = 0
    end = src + (depth & -at_once) * lines.depth_step
    while src != end:
        for i in unrolled(at_once):
            value = src[0] + lines.offset
            to[i // group * group * among + i % group] = value
            total += value
            src += lines.depth_step
        to += at_once * among
    for i in range(depth & at_once - 1):
        value = src[0] + lines.offset
        to[(i & -group) * among + (i & group - 1)] = value
        total += value
        src += lines.depth_step
    return total


def _packed(words: Int32Ptr, packing: int) -> Pointer:
    return Int8Ptr(words) if packing == VECTORS else UInt16Ptr(words)


def _sum_pairs(row: UInt16Ptr, columns: Int32Ptr, end: Int32Ptr, tile: Tile) -> list[int]:
    pairs = tile.columns // 2
    both, uppers = [0] * pairs, [0] * pairs
    while True:
        for step in unrolled(tile.unroll):
            value = row[step]
            for i in unrolled(pairs):
                products = columns[step * pairs + i] * value
                both[i] += products
                uppers[i] += shift_right_unsigned(products, 16)
        row += tile.unroll
        columns += tile.unroll * pairs
        if not tile.loops or columns == end:
            break
    return [
        uppers[i // 2] if i % 2 else both[i // 2] - (uppers[i // 2] << 16) for i in unrolled(tile.columns)
    ]


def _sum_duals(row: Int32Ptr, columns: Int32Ptr, end: Int32Ptr, sums: list[int], tile: Tile) -> list[int]:
    while True:
        for step in unrolled(tile.unroll):
            values = row[step]
            words = [columns[step * tile.columns + i] for i in unrolled(tile.columns)]
            for i in unrolled(tile.columns):
                sums[i] = smlad(values, words[i], sums[i])
        row += tile.unroll
        columns += tile.unroll * tile.columns
        if not tile.loops or columns == end:
            break
    return sums


def _to_next_vector(column: int, step: int, tile: Tile) -> int:
    """Down a column, then back to the top of the next, and from the last on to the next turn."""
    if step < tile.unroll - 1:
        return tile.columns
    return 1 - step * tile.columns if column < tile.columns - 1 else 1


def _sum_vectors(
    row: VectorPtr, columns: VectorPtr, end: VectorPtr, sums: list[int], tile: Tile
) -> list[int]:
    """There is one accumulator, so each turn holds some of the row, and takes the columns past it singly."""
    coming = [row]
    while True:
        held = [next_vector(coming) for _ in unrolled(tile.unroll)]
        for i in unrolled(tile.columns):
            total = pie.zero_dot_sum()
            for step in unrolled(tile.unroll):
                others, columns = pie.load_vector(columns, pie.BYTES * _to_next_vector(i, step, tile))
                total = pie.add_dot_product(total, held[step], others)
            sums[i] += pie.get_dot_sum(total)
        if not tile.loops or columns == end:
            break
    return sums


def _sums(row: Int32Ptr, columns: Int32Ptr, end: Int32Ptr, terms: Int32Ptr, tile: Tile) -> list[int]:
    """With the columns' terms."""
    if tile.packing == PAIRS:
        sums = _sum_pairs(UInt16Ptr(row), columns, end, tile)
        return [sums[i] + terms[i] for i in unrolled(tile.columns)]
    sums = [terms[i] for i in unrolled(tile.columns)]
    if tile.packing == DUAL:
        return _sum_duals(row, columns, end, sums, tile)
    return _sum_vectors(VectorPtr(row), VectorPtr(columns), VectorPtr(end), sums, tile)


def multiply_activations(
    left: Lines,
    right: Lines,
    depth: int,
    line_words: int,
    tiles: int,
    tile: Tile,
    scratch: Int32Ptr,
    dst: Int8Ptr,
    dst_pitch: int,
    first_sum: int,
    scaling: Int32Ptr,
    rounding: Rounding,
) -> None:
    """`scratch` takes a packed row, the tiles of packed columns, and each column's term.

    The last tile reaches back, to be whole. Rows are padded with zeros, so columns need no padding.
    """
    tile_words = line_words * tile.columns
    packed = scratch + line_words
    terms = packed + tiles * tile_words
    for i in range(line_words):
        scratch[i] = 0
    for number in range(tiles):
        first = min(number * tile.columns, right.count - tile.columns)
        for i in range(tile.columns):
            to = _packed(packed + number * tile_words, tile.packing) + i * GROUP[tile.packing]
            src = right.values + (first + i) * right.line_step
            total = _pack(src, right, depth, to, tile.columns, tile.packing)
            terms[number * tile.columns + i] = first_sum - left.zero_point * total

    constants = channel_constants(scaling, rounding.kind)
    src = left.values
    for _ in range(left.count):
        row_term = right.zero_point * _pack(src, left, depth, _packed(scratch, tile.packing), 1, tile.packing)
        columns, term, out = packed, terms, dst
        while columns != terms:
            sums = _sums(scratch, columns, columns + tile_words, term, tile)
            columns += tile_words
            if columns == terms:
                out = dst + (right.count - tile.columns)
            for i in unrolled(tile.columns):
                out[i] = requantised(sums[i] - row_term, constants, rounding)
            term += tile.columns
            out += tile.columns
        src += left.line_step
        dst += dst_pitch
