"""A small LSTM as one kernel, where rescaling and calls would otherwise cost more than its products."""

import numpy as np

from arenite.kernels.intrinsics import multiply_high
from arenite.kernels.lstm import GATES, Side, lstm_steps
from arenite.kernels.short_products import LARGEST_SUM, PIECE_BITS, Pieces
from arenite_host.graph.graph import Array
from arenite_host.ops.arithmetic import widen
from arenite_host.ops.linear.geometry import share
from arenite_host.ops.lowering import Lowering, array_constant
from arenite_host.ops.movement.common import pieces
from arenite_host.ops.recurrent.lstm_layer import GateProduct, Lstm
from arenite_host.program.program import Argument
from arenite_host.program.target import Cpu

_MOST_WEIGHTS = 6144
"""Each takes two bytes, and they are paged in whole."""
_MOST_VALUES = 64
"""Of the input and the state together. The kernel is written out for each."""
_LEAST_REGISTERS = 8
"""With its sums in memory, the written-out code would be several times as long."""
_SPARE_BITS = 31 - 2 * PIECE_BITS
_SHIFTS = range(-20, _SPARE_BITS)


def _pairs(product: GateProduct) -> Array:
    weights = widen(product.weights)
    return np.pad(weights, ((0, 0), (0, weights.shape[1] % 2))).reshape(len(weights), -1, 2)


def _first_sums(product: GateProduct) -> Array:
    return widen(product.bias - product.zero_point * widen(product.weights).sum(1))


def _is_exact(product: GateProduct) -> bool:
    reach = np.abs(_first_sums(product)) + 128 * np.abs(widen(product.weights)).sum(1)
    has_overflow = (_pairs(product) == -128).all(2).any()
    return bool(reach.max() <= LARGEST_SUM and not has_overflow and np.isin(product.shifts, _SHIFTS).all())


def suits_one_kernel(layer: Lstm, cpu: Cpu) -> bool:
    batches, _, units = layer.sizes
    values = layer.x.shape[2] + units
    is_small = values <= _MOST_VALUES and GATES * units * values <= _MOST_WEIGHTS
    is_in_order = batches == 1 or not layer.is_time_major
    is_wanted = not cpu.has(multiply_high) and cpu.registers >= _LEAST_REGISTERS
    return (
        is_wanted
        and is_small
        and is_in_order
        and layer.x.dtype == np.int8
        and all(map(_is_exact, layer.products()))
    )


def _in_pieces(multiplier: int, shift: int) -> Pieces:
    low, middle, high = (
        multiplier >> bits & (1 << PIECE_BITS) - 1 for bits in (0, PIECE_BITS, 2 * PIECE_BITS)
    )
    total = _SPARE_BITS - shift
    if shift >= 0:
        return Pieces(low, middle, high, 1 << total - 1, 0, total)
    return Pieces(low, middle, high, (1 << _SPARE_BITS - 1) + (1 << total - 1), -1 << _SPARE_BITS, total)


def _side(product: GateProduct) -> Side:
    gates = map(_in_pieces, product.multipliers[:GATES].tolist(), product.shifts[:GATES].tolist())
    return Side(product.weights.shape[1], *gates)


def _words(product: GateProduct) -> Array:
    """A row for each unit."""
    words = np.column_stack([_first_sums(product), _pairs(product) @ [1 << 16, 1]])
    return words.reshape(-1, GATES, words.shape[1]).transpose(0, 2, 1).reshape(len(words) // GATES, -1)


def lower_small_lstm(layer: Lstm, ctx: Lowering, cell: dict[str, Argument]) -> None:
    (batches, steps, units), (inner, recurrent) = layer.sizes, layer.products()
    weights = array_constant(np.hstack([_words(inner), _words(recurrent)]).astype(np.int32))
    work = units * (3 * GATES * (layer.x.shape[2] + units) + 400)
    for batch in range(batches):
        for part in pieces(steps, work):
            rows = batch * steps + part.start, batches * steps, len(part)
            ctx.call(
                lstm_steps,
                len(part) * work,
                src=share(ctx.read(layer.x), *rows),
                dst=share(ctx.write(layer.op.output), *rows),
                steps=len(part),
                hidden=share(ctx.update(layer.hidden), batch, batches),
                state=share(ctx.update(layer.cell), batch, batches),
                weights=weights,
                inner=_side(inner),
                recurrent=_side(recurrent),
                cell=cell,
            )
