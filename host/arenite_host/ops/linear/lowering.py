"""Lowers convolutions and matrix products with constant weights to the best of the forms."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from arenite_host.graph.graph import Array, Operator, Tensor
from arenite_host.ops.linear.calls import Calls
from arenite_host.ops.linear.choice import choose_form
from arenite_host.ops.linear.geometry import Window, operands, share
from arenite_host.ops.linear.layouts import matrix_filters
from arenite_host.ops.linear.plain import Axis, Finish, PlainProduct
from arenite_host.ops.linear.product import Product, make_sums, row_window
from arenite_host.ops.linear.requantise import Requantise
from arenite_host.ops.lowering import Lowering
from arenite_host.program.memory import Access
from arenite_host.program.program import Call, RowLayer


def _turned(op: Operator, window: Window) -> Window:
    """A map one pixel high or wide is the same bytes either way round.

    A depthwise tile runs along a row. Other layers want many rows, since only those are split and streamed.
    """
    is_planar = op.kind == "DEPTHWISE_CONV_2D" and not window.in_channels == 1 < window.out_channels
    return window.transposed() if (window.transposed() if is_planar else window).is_one_row else window


def lower_product(layer: Product, op: Operator, ctx: Lowering) -> bool:
    """False if no form takes it."""
    layer = replace(layer, is_shared=ctx.uses[operands(op)[1].value.tobytes()] > 1)
    form, batches = choose_form(layer, ctx), layer.window.batches
    if form is None:
        return False
    calls, wholes = Calls(form, ctx), (ctx.read(op.input(0)), ctx.write(op.output))
    make = calls.row_layer if batches > 1 else calls.upgradable_layer  # Each would pack its own weights.
    for batch in range(batches):
        ctx.add(make(*(share(whole, batch, batches) for whole in wholes)))
    return True


def lower_convolution(op: Operator, ctx: Lowering) -> bool:
    return lower_product(Product.of(op, _turned(op, Window.of(op)), ctx), op, ctx)


_WEIGHTS_A_CALL = 16 * 1024


def lower_fully_connected(op: Operator, ctx: Lowering) -> bool:
    x, (channels, depth) = op.input(0), op.input(1).shape
    return lower_product(Product.of(op, row_window(x.size // depth, depth, channels), ctx), op, ctx)


def _constant(values: Array) -> Tensor:
    return Tensor("matrix", values.dtype, values.shape, data=values)


def _row_layers(
    ctx: Lowering, rows: int, weights: Array, bias: Array | None, zero_point: int, scaling: Requantise
) -> Callable[[Access, Access], RowLayer]:
    """Makes them from an input and an output. The input is int16 if sums are wide, and otherwise int8."""
    (channels, depth), dtype = weights.shape, np.dtype(np.int16 if scaling.is_wide else np.int8)
    sums = make_sums(weights, bias, dtype, zero_point, scaling).tamed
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
