"""Products of rows with a constant matrix."""

from collections.abc import Callable

import numpy as np

from arenite_host.graph.graph import Array, Operator, Tensor
from arenite_host.ops.linear.calls import Calls
from arenite_host.ops.linear.choosing import choose_form
from arenite_host.ops.linear.convolution import lower_product
from arenite_host.ops.linear.layouts import matrix_filters
from arenite_host.ops.linear.plain import Axis, Finish, PlainProduct
from arenite_host.ops.linear.product import Product, row_window
from arenite_host.ops.linear.requantise import Requantise
from arenite_host.ops.linear.sums import make_sums
from arenite_host.ops.lowering import Lowering
from arenite_host.program.memory import Access
from arenite_host.program.program import Call, RowLayer

_WEIGHTS_A_CALL = 16 * 1024


def lower_fully_connected(op: Operator, ctx: Lowering) -> bool:
    x, (channels, depth) = op.input(0), op.input(1).shape
    return lower_product(
        Product.of(op, row_window(x.size // depth, depth, channels), ctx.target.cpu), op, ctx
    )


def _constant(values: Array) -> Tensor:
    return Tensor("matrix", values.dtype, values.shape, data=values)


def _row_layers(
    ctx: Lowering, rows: int, weights: Array, bias: Array | None, zero_point: int, scaling: Requantise
) -> Callable[[Access, Access], RowLayer]:
    """Makes them from an input and an output. The input is int16 if sums are wide, and otherwise int8."""
    (channels, depth), dtype = weights.shape, np.dtype(np.int16 if scaling.is_wide else np.int8)
    sums = make_sums(weights, bias, dtype, zero_point, scaling).tamed()
    if form := choose_form(Product(ctx.target.cpu, row_window(rows, depth, channels), sums, dtype), ctx):
        return Calls(form, ctx).row_layer
    offsets = None if bias is None else _constant(bias)
    finish = Finish(
        offsets, scaling.multipliers, scaling.shifts, scaling.zero_point, scaling.low, scaling.high, True
    )
    x, axes = Tensor("rows", dtype, (rows, depth)), (Axis.single(rows, depth), Axis.single())
    return PlainProduct(
        ctx, x, matrix_filters(_constant(weights), 0), finish, *axes, x_zero_point=zero_point
    ).row_layer


def lower_dense(
    ctx: Lowering, x: Tensor, y: Tensor, weights: Array, bias: Array | None, requantise: Requantise
) -> None:
    """`weights` is int8 [channels, depth], and `x` is rows of that depth."""
    make = _row_layers(ctx, x.size // weights.shape[1], weights, bias, x.zero_point, requantise)
    ctx.add(make(ctx.read(x), ctx.write(y)))


class Dense:
    """The same for one row at a time, as a recurrent layer needs. All its calls share their weights."""

    def __init__(
        self, ctx: Lowering, weights: Array, bias: Array | None, zero_point: int, requantise: Requantise
    ):
        self._make, self._depth = _row_layers(ctx, 1, weights, bias, zero_point, requantise), weights.shape[1]

    def calls(self, src: Access, dst: Access) -> list[Call]:
        """`src` must be word-aligned if its length is a whole number of words."""
        layer = self._make(src, dst)
        every, granule = range(layer.channels.count), layer.channels.granule
        most = max(_WEIGHTS_A_CALL // (granule * self._depth), 1) * granule
        return [call for first in every[::most] for call in layer.emit(range(1), every[first : first + most])]
