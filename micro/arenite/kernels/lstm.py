"""An LSTM's cell, and a whole time step for small layers."""

from arenite.kernels.element_types import typed
from arenite.kernels.fixed_point import clamp
from arenite.kernels.lang import (
    Int8Ptr,
    Int16Ptr,
    Int32Ptr,
    Record,
    Static,
    UInt8Ptr,
    UInt16Ptr,
    opaque,
    unrolled,
)
from arenite.kernels.operands import Bounds, Factor, Output, scaled, stored
from arenite.kernels.short_products import Pieces, add_products, in_pairs, scaled_by_pieces
from arenite.kernels.sigmoid import logistic_in_table, tanh_s16

GATES = 4


class Cell(Record):
    table: UInt16Ptr
    added: Factor
    """From the product of the input and cell gates to the cell."""
    adds_by_shift: Static
    """That factor is a power of two, as converters make it."""
    bounds: Bounds
    tanh: Factor
    """The cell is multiplied by its multiplier, and shifted right by its shift."""
    output: Output


class Gates(Record):
    """A value for each gate."""

    let_in: int
    keep: int
    candidate: int
    let_out: int


class Side(Record):
    """The input's or the hidden state's part in the gates."""

    count: Static
    let_in: Pieces
    keep: Pieces
    candidate: Pieces
    let_out: Pieces


def _saturate(value: int) -> int:
    if (value << 16) >> 16 != value:
        value = (opaque(value) >> 31) ^ 0x7FFF
    return value


def _gate(value: int, cell: Cell) -> int:
    return logistic_in_table(3 * _saturate(value), cell.table)


def _halved(product: int, times: int) -> int:
    """`rescale` by 2**-times, with both its roundings. `times` is 2 to 30, and the product below 2**30."""
    return (product + 1 + (1 << times - 1) + ((product >> 31) << 1)) >> times


def _advance(gates: Gates, state: Int16Ptr, cell: Cell) -> int:
    """Updates one unit's state from its gates, which are in Q3.12 and not yet saturated. Gives its output."""
    # tanh is flat long before its input would saturate.
    product = _gate(gates.let_in, cell) * tanh_s16(gates.candidate, cell.table, 3, 0)
    added = _saturate(
        _halved(product, 1 - cell.added.shift) if cell.adds_by_shift else scaled(product, cell.added)
    )
    value = clamp(_halved(_gate(gates.keep, cell) * state[0], 15) + added, cell.bounds.low, cell.bounds.high)
    state[0] = value
    shown = tanh_s16(value, cell.table, cell.tanh.multiplier, cell.tanh.shift)
    return stored(shown * _gate(gates.let_out, cell), cell.output)


def lstm_cell(
    projected: Int16Ptr,
    recurrent: Int16Ptr,
    state: Int16Ptr,
    hidden: UInt8Ptr,
    dst: UInt8Ptr,
    count: int,
    cell: Cell,
    kind: Static,
) -> None:
    """One time step, after both matrix products. Each unit has its four gates side by side."""
    for unit in range(count):
        sums = [projected[gate] + recurrent[gate] for gate in unrolled(GATES)]
        result = _advance(Gates(sums[0], sums[1], sums[2], sums[3]), state + unit, cell)
        typed(hidden, kind)[unit] = result
        typed(dst, kind)[unit] = result
        projected += GATES
        recurrent += GATES


def _terms(sums: list[int], side: Side) -> Gates:
    return Gates(
        _saturate(scaled_by_pieces(sums[0], side.let_in)),
        _saturate(scaled_by_pieces(sums[1], side.keep)),
        _saturate(scaled_by_pieces(sums[2], side.candidate)),
        _saturate(scaled_by_pieces(sums[3], side.let_out)),
    )


def lstm_steps(
    src: Int8Ptr,
    dst: Int8Ptr,
    steps: int,
    hidden: Int8Ptr,
    state: Int16Ptr,
    weights: Int32Ptr,
    inner: Side,
    recurrent: Side,
    cell: Cell,
) -> None:
    """Whole time steps of one sequence. Each unit has its weights for the input, and then for the state."""
    sums = [0] * GATES
    for _ in range(steps):
        x, past, place = in_pairs(src, inner.count), in_pairs(hidden, recurrent.count), weights
        for unit in range(recurrent.count):
            place = add_products(sums, x, (inner.count + 1) // 2, place, GATES)
            a = _terms(sums, inner)
            place = add_products(sums, past, (recurrent.count + 1) // 2, place, GATES)
            b = _terms(sums, recurrent)
            gates = Gates(
                a.let_in + b.let_in, a.keep + b.keep, a.candidate + b.candidate, a.let_out + b.let_out
            )
            result = _advance(gates, state + unit, cell)
            hidden[unit] = result
            dst[unit] = result
        src += inner.count
        dst += recurrent.count
