"""Products of rows with a constant matrix."""

import numpy as np

from arenite_host.graph.graph import Array, Operator, Tensor
from arenite_host.ops.linear.choosing import Chosen, choose_form
from arenite_host.ops.linear.product import Product, row_window
from arenite_host.ops.linear.requantise import Requantise
from arenite_host.ops.linear.sums import make_sums
from arenite_host.ops.lowering import Lowering
from arenite_host.program.memory import Access
from arenite_host.program.program import Call


def _chosen(layer: Product, ctx: Lowering) -> Chosen:
    form = choose_form(layer)
    assert form, "the scalar form takes any matrix"
    return Chosen(form, ctx)


def _int8_rows(
    ctx: Lowering, rows: int, weights: Array, bias: Array | None, zero_point: int, requantise: Requantise
) -> Chosen:
    channels, depth = weights.shape
    sums = make_sums(weights, bias, np.int8, zero_point, requantise).tamed()
    return _chosen(Product(ctx.target.cpu, row_window(rows, depth, channels), sums, np.dtype(np.int8)), ctx)


def lower_fully_connected(op: Operator, ctx: Lowering) -> None:
    x, (channels, depth) = op.input(0), op.input(1).shape
    layer = Product.of(op, row_window(x.size // depth, depth, channels), ctx.target.cpu)
    ctx.add(_chosen(layer, ctx).row_layer(ctx.read(x), ctx.write(op.output)))


def lower_dense(
    ctx: Lowering, x: Tensor, y: Tensor, weights: Array, bias: Array | None, requantise: Requantise
) -> None:
    """`weights` is int8 [channels, depth], and `x` is int8 rows of that depth."""
    chosen = _int8_rows(ctx, x.size // weights.shape[1], weights, bias, x.zero_point, requantise)
    ctx.add(chosen.row_layer(ctx.read(x), ctx.write(y)))


class Dense:
    """The same for one row at a time, as a recurrent layer needs. All its calls share their weights."""

    def __init__(
        self, ctx: Lowering, weights: Array, bias: Array | None, zero_point: int, requantise: Requantise
    ):
        self._chosen = _int8_rows(ctx, 1, weights, bias, zero_point, requantise)

    def calls(self, src: Access, dst: Access) -> list[Call]:
        """`src` must be word-aligned if the depth is a multiple of 4."""
        layer = self._chosen.row_layer(src, dst)
        return layer.emit(range(1), range(layer.channels.count))
