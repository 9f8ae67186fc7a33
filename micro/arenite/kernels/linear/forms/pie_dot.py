"""Sixteen products for each instruction. A channel's first vectors of weights stay in registers.

A shape's `unroll` is the vectors in a row, which are then written out, or 0 for a loop over pairs of them.
"""

from arenite.kernels.eights import next_vector
from arenite.kernels.intrinsics import pie
from arenite.kernels.lang import Int32Ptr, Record, UInt8Ptr, VectorPtr, unrolled
from arenite.kernels.linear.batches import Batch, Shape
from arenite.kernels.linear.matmul import Output
from arenite.kernels.linear.requantise import WORDS, channel_constants, requantised
from arenite.kernels.linear.tiles import elements

CHANNELS = 1
READ_AHEAD = 2
"""The vectors that are read past the rows, and past the weights."""
_REGISTERS = 8


def held_vectors(vectors: int) -> int:
    """Two registers take the values, and two more any weights that are not held."""
    return vectors if vectors <= _REGISTERS - 2 else _REGISTERS - 4


def _copy_words(src: Int32Ptr, dst: Int32Ptr, count: int) -> None:
    words = [src[i] for i in unrolled(count)]
    for i in unrolled(count):
        dst[i] = words[i]


def pack(values: Int32Ptr, batch: Batch, pixel: int, shape: Shape) -> None:
    row = batch.rows + pixel * batch.row_words
    for _ in range(shape.words >> 2):
        _copy_words(values, row, 4)
        values += 4
        row += 4
    for count in (2, 1):
        if shape.words & count:
            _copy_words(values, row, count)
            values += count
            row += count


class Row(Record):
    """Its next two vectors are loaded already. Of a row with an odd number, only the first is."""

    even: pie.Vector
    odd: pie.Vector
    at: VectorPtr


class Dot(Record):
    total: pie.DotSum
    row: Row


def _written_out(row: Row, held: list[pie.Vector], rest: VectorPtr, vectors: int) -> Dot:
    """Values are loaded two steps before they are multiplied, and weights one."""
    total, even, odd, at, coming = pie.zero_dot_sum(), row.even, row.odd, row.at, held[0]
    if vectors % 2 and vectors > 1:
        odd, at = pie.load_vector(at, pie.BYTES)
    for i in unrolled(vectors):
        weights = held[i] if i < len(held) else coming
        if len(held) - 1 <= i < vectors - 1:
            coming, rest = pie.load_vector(rest, pie.BYTES)
        total = pie.add_dot_product(total, odd if i % 2 else even, weights)
        if i % 2 == 0:
            even, at = pie.load_vector(at, pie.BYTES)
        elif i != vectors - 2:
            odd, at = pie.load_vector(at, pie.BYTES)
    return Dot(total, Row(even, odd, at))


def _looped(row: Row, rest: VectorPtr, turns: int) -> Dot:
    total, even, odd, at = pie.zero_dot_sum(), row.even, row.odd, row.at
    first, rest = pie.load_vector(rest, pie.BYTES)
    while True:
        second, rest = pie.load_vector(rest, pie.BYTES)
        total = pie.add_dot_product(total, even, first)
        first, rest = pie.load_vector(rest, pie.BYTES)
        even, at = pie.load_vector(at, pie.BYTES)
        total = pie.add_dot_product(total, odd, second)
        odd, at = pie.load_vector(at, pie.BYTES)
        turns -= 1
        if turns == 0:
            break
    return Dot(total, Row(even, odd, at))


class Channel(Record):
    """Ready to go down the rows."""

    held: list[pie.Vector]
    rest: VectorPtr
    first_row: Row


def channel_at(weights: VectorPtr, batch: Batch, shape: Shape) -> Channel:
    rest, start = [weights], [VectorPtr(batch.rows)]
    held = [next_vector(rest) for _ in unrolled(held_vectors(shape.unroll))]
    even = next_vector(start)
    row = Row(even, even if shape.unroll % 2 else next_vector(start), start[0])
    return Channel(held, rest[0], row)


def multiply_row(row: Row, channel: Channel, batch: Batch, shape: Shape) -> Dot:
    """Its sum cannot be read until two instructions later, so callers put other work there."""
    if shape.unroll:
        return _written_out(row, channel.held, channel.rest, shape.unroll)
    return _looped(row, channel.rest, batch.row_words >> 3)


def multiply_channel(
    channel: Int32Ptr, dst: UInt8Ptr, batch: Batch, pixels: int, shape: Shape, output: Output
) -> Int32Ptr:
    weights = VectorPtr(channel) + (WORDS[output.rounding.kind] + 4) // 4
    ready = channel_at(weights, batch, shape)
    row = ready.first_row
    if shape.is_single:
        dot = multiply_row(row, ready, batch, shape)
    first, constants = channel[0], channel_constants(channel + 1, output.rounding.kind)
    value, place = 0, dst
    while True:
        if not shape.is_single:
            dot = multiply_row(row, ready, batch, shape)
            # The pixel before is stored. The first has none, and overwrites this with its own value.
            elements(place, output.value_bytes, True)[0] = value
            place = dst
            dst += output.pixel_bytes
        row, total = dot.row, (pie.get_dot_sum(dot.total) << shape.gain) + first
        value = requantised(total, constants, output.rounding, shape.gain)
        pixels -= 1
        if shape.is_single or pixels == 0:
            break
    elements(place, output.value_bytes, True)[0] = value
    return Int32Ptr(weights) + batch.row_words
