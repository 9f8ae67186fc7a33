"""An LSTM as two matrix products, each for all four gates, and one cell kernel a time step."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from arenite.kernels.lstm import GATES, lstm_cell
from arenite.kernels.operands import Bounds, Factor, Output
from arenite_host.graph.graph import Operator, Tensor
from arenite_host.ops.arithmetic import limits
from arenite_host.ops.element_types import element_kind
from arenite_host.ops.elementwise.quantised_pairs import factor_of
from arenite_host.ops.elementwise.sigmoid_table import sigmoid_table
from arenite_host.ops.linear.dense import Dense, lower_dense
from arenite_host.ops.linear.geometry import share
from arenite_host.ops.linear.requantise import Requantise
from arenite_host.ops.lowering import Lowering, array_constant
from arenite_host.ops.recurrent.lstm_layer import GateProduct, Lstm
from arenite_host.ops.recurrent.small_lstm import lower_small_lstm, suits_one_kernel
from arenite_host.program.program import Argument

_MOST_PROJECTED_BYTES = 32 * 1024
"""Past this, the input is projected a stretch at a time, at the price of reading its weights again."""
_WORK_PER_UNIT = 300


def _requantise(product: GateProduct, x: Tensor) -> Requantise:
    scaling = Requantise(product.multipliers, product.shifts, 0, *limits(np.int16), np.dtype(np.int16))
    return replace(scaling, is_wide=x.dtype == np.int16)


def _project(ctx: Lowering, product: GateProduct, x: Tensor) -> Tensor:
    """Multiply every row of `x`."""
    count, depth = product.weights.shape
    terms = ctx.temporary((x.size // depth, count), np.int16)
    lower_dense(ctx, x, terms, product.weights, product.bias, _requantise(product, x))
    return terms


def _cell(layer: Lstm) -> dict[str, Argument]:
    hidden, added = layer.hidden, factor_of(layer.product_scale(layer.cell))
    return {
        "table": array_constant(sigmoid_table()),
        "added": added,
        "adds_by_shift": int(added.multiplier == 1 << 30 and -29 <= added.shift <= -1),
        "bounds": Bounds(*layer.cell_range),
        "tanh": Factor(*layer.tanh_scaling),
        "output": Output(factor_of(layer.product_scale(hidden)), hidden.zero_point, *limits(hidden.dtype)),
    }


def _some_rows(ctx: Lowering, x: Tensor, rows: range) -> Tensor:
    depth = x.shape[-1]
    if len(rows) * depth == x.size:
        return x
    part = Tensor(x.name, x.dtype, (len(rows), depth), x.quantisation)
    ctx.view(part, x, rows.start * depth * x.dtype.itemsize)
    return part


def _stretches(count: int, row_bytes: int) -> Iterator[tuple[range, range]]:
    """The rows to project, and those of them that are new. Equal lengths share one packing of the weights."""
    length = -(-count // -(-count * row_bytes // _MOST_PROJECTED_BYTES))
    for first in range(0, count, length):
        stop = min(first + length, count)
        yield range(stop - length, stop), range(first, stop)


def lower_lstm(op: Operator, ctx: Lowering) -> None:
    """Rows of the input are taken in the order in which they lie, which suits either layout."""
    layer = Lstm(op)
    if suits_one_kernel(layer, ctx.target.cpu):
        lower_small_lstm(layer, ctx, _cell(layer))
        return
    (batches, steps, units), (from_input, from_hidden) = layer.sizes, layer.products()
    for rows, new_rows in _stretches(batches * steps, 2 * GATES * units):
        projected = _project(ctx, from_input, _some_rows(ctx, layer.x, rows))
        fixed: dict[str, Argument] = {
            "cell": _cell(layer),
            "count": units,
            "kind": element_kind(layer.hidden.dtype),
        }
        if steps == 1:
            # As a layer of its own, the product can be paged in small pieces.
            terms = _project(ctx, from_hidden, _some_rows(ctx, layer.hidden, rows))
        else:
            scaling = _requantise(from_hidden, layer.hidden)
            multiply = Dense(
                ctx, from_hidden.weights, from_hidden.bias, from_hidden.zero_point, scaling
            ).calls
            terms = ctx.temporary((GATES * units,), np.int16)
        for row in new_rows:
            batch, place = row % batches if layer.is_time_major else row // steps, rows.index(row)
            if steps > 1:
                for call in multiply(share(ctx.read(layer.hidden), batch, batches), ctx.write(terms)):
                    ctx.add(call)
            ctx.call(
                lstm_cell,
                units * _WORK_PER_UNIT,
                projected=share(ctx.read(projected), place, len(rows)),
                recurrent=ctx.read(terms) if steps > 1 else share(ctx.read(terms), place, len(rows)),
                state=share(ctx.update(layer.cell), batch, batches),
                hidden=share(ctx.write(layer.hidden), batch, batches),
                dst=share(ctx.write(op.output), row, batches * steps),
                **fixed,
            )
