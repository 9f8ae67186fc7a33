"""Lowers convolutions with constant weights to the best of the forms."""

from arenite_host.graph.graph import Operator
from arenite_host.ops.linear.choosing import Chosen, choose_form
from arenite_host.ops.linear.geometry import Window, share
from arenite_host.ops.linear.layouts import lower_any_convolution
from arenite_host.ops.linear.product import Product
from arenite_host.ops.lowering import Lowering


def _turned(op: Operator, window: Window) -> Window:
    """A map one pixel high or wide is the same bytes either way round.

    A depthwise tile runs along a row. Other layers want many rows, since only those are split and streamed.
    """
    is_planar = op.kind == "DEPTHWISE_CONV_2D" and not window.in_channels == 1 < window.out_channels
    return window.transposed() if (window.transposed() if is_planar else window).is_one_row else window


def lower_convolution(op: Operator, ctx: Lowering) -> None:
    window = _turned(op, Window.of(op))
    form = choose_form(Product.of(op, window, ctx.target.cpu))
    if form is None:
        lower_any_convolution(op, ctx)
        return
    chosen, wholes = Chosen(form, ctx), (ctx.read(op.input(0)), ctx.write(op.output))
    for batch in range(window.batches):
        ctx.add(chosen.row_layer(*(share(whole, batch, window.batches) for whole in wholes)))
