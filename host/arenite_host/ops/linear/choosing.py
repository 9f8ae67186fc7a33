"""Picks a layer's form, and makes a row layer of it."""

import functools

from arenite_host.ops.linear.bands import Bands, of_channels
from arenite_host.ops.linear.forms import FORMS
from arenite_host.ops.linear.forms.form import Form, Part
from arenite_host.ops.linear.product import Product
from arenite_host.ops.lowering import Lowering
from arenite_host.program.memory import Access, Buffer, constant
from arenite_host.program.program import Call, Channels, RowLayer

_FREE_SCRATCH = 1536
_CYCLES_A_SCRATCH_BYTE = 8


def _price(form: Form) -> float:
    """In cycles. Code and a large scratch are RAM, and count too, which tells in small layers."""
    window = form.layer.window
    cycles = form.operations(window.out_height, window.out_channels).cycles(form.layer.cpu)
    return (
        cycles
        + form.code * form.layer.cpu.timings.arithmetic
        + _CYCLES_A_SCRATCH_BYTE * max(form.scratch_bytes - _FREE_SCRATCH, 0)
    )


def candidates(layer: Product) -> list[Form]:
    """The cheapest first."""
    return sorted(
        (form for kind in FORMS if kind.suits(layer) for form in kind.candidates(layer)), key=_price
    )


def choose_form(layer: Product) -> Form | None:
    return next((form for form in candidates(layer) if form.is_exact()), None)


class Chosen:
    """A form with its scratch and its packed weights, which all its calls share."""

    def __init__(self, form: Form, ctx: Lowering) -> None:
        self.form = form
        self._scratch = ctx.scratch(form.scratch_bytes, form.alignment)
        self._weights = functools.cache(lambda channels: constant(form.pack(channels), form.alignment))

    def _work(self, rows: int, channels: int) -> int:
        return int(self.form.operations(rows, channels).instructions)

    def _call(self, bands: Bands, rows: range, channels: range) -> Call:
        form, width = self.form, self.form.layer.output_bytes
        pixel_bytes, present = bands.window.out_channels * width, bands.in_rows(rows)
        part = Part(
            rows,
            channels,
            bands.read(rows),
            of_channels(
                bands.written(rows), pixel_bytes, form.first_channel(channels) * width, channels.stop * width
            ),
            len(present),
            bands.reach(rows).start - present.start,
            self._weights(channels),
            self._scratch,
        )
        return Call(form.kernel, form.arguments(part), self._work(len(rows), len(channels)), form.in_place)

    def row_layer(self, src: Access, dst: Access) -> RowLayer:
        """For one image."""
        form, window = self.form, self.form.layer.window
        for whole in (src, dst):
            whole.memory.alignment = max(whole.memory.alignment, form.map_alignment)
        bands = Bands(window, src, dst, form.band_height, form.least_rows)

        def emit(part: range, channels: range) -> list[Call]:
            rows, most = bands.out_rows(part), form.most_rows
            return [self._call(bands, rows[i : i + most], channels) for i in range(0, len(rows), most)]

        assert isinstance(self._scratch.memory, Buffer)
        return RowLayer(
            bands.inputs(),
            bands.output(),
            bands.count,
            emit,
            self._work(window.out_height, window.out_channels),
            self._scratch.memory,
            Channels(
                window.out_channels, form.channel_granule, self._weights(range(window.out_channels)).size
            ),
            in_place=form.in_place and form.most_rows >= window.out_height,
            halo=True,
        )
