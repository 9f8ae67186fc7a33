"""Lowers convolutions with constant weights to the best of the forms."""

from dataclasses import replace

from arenite_host.graph.graph import Operator
from arenite_host.ops.linear.calls import Calls
from arenite_host.ops.linear.choosing import choose_form
from arenite_host.ops.linear.geometry import Window, operands, share
from arenite_host.ops.linear.product import Product
from arenite_host.ops.lowering import Lowering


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
    return lower_product(Product.of(op, _turned(op, Window.of(op)), ctx.target.cpu), op, ctx)
