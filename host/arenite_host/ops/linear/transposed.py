"""A transposed convolution, as an ordinary one for each place that an output can have within the stride.

The outputs of one such phase all take the same taps, from neighbouring inputs.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from arenite_host.graph.graph import Operator
from arenite_host.ops.linear.calls import Calls
from arenite_host.ops.linear.choice import choose_form
from arenite_host.ops.linear.geometry import Bands, Window, share
from arenite_host.ops.linear.product import Product, Scatter
from arenite_host.ops.lowering import Lowering
from arenite_host.program.memory import Access, Buffer
from arenite_host.program.program import Call, Channels, RowLayer, Rows

_MOST_PHASES = 16
"""Each is a call, with constants of its own."""


@dataclass(frozen=True)
class _Phase:
    """Along one axis."""

    first: int
    count: int
    """Of its outputs."""
    taps: list[int]
    """For inputs from left to right. One past the filter's last stands for a zero."""
    before: int
    """How far left of its own index an output's first input is."""


def _phases(outputs: int, taps: int, stride: int, before: int) -> list[_Phase]:
    phases = []
    for first in range(min(stride, outputs)):
        ahead, tap = divmod(first + before, stride)
        its = list(range(tap, taps, stride))[::-1] or [taps]
        phases.append(_Phase(first, len(range(first, outputs, stride)), its, len(its) - 1 - ahead))
    return phases


def _product(whole: Product, y: _Phase, x: _Phase) -> Product:
    window, sums = whole.window, whole.sums
    filters = sums.weights.reshape(window.out_channels, window.height, window.width, -1)
    weights = np.pad(filters, ((0, 0), (0, 1), (0, 1), (0, 0)))[:, y.taps][:, :, x.taps]
    row_bytes = window.stride_y * window.out_width * whole.pixel_step
    return replace(
        whole,
        window=replace(
            window, out_height=y.count, out_width=x.count, height=len(y.taps), width=len(x.taps),
            stride_y=1, stride_x=1, top=y.before, left=x.before,
        ),
        sums=replace(sums, weights=weights.reshape(len(weights), -1)),
        scatter=Scatter(window.stride_x * whole.pixel_step if x.count > 1 else row_bytes, row_bytes),
    )  # fmt: skip


def _layer(whole: Product, phases: list[tuple[_Phase, _Phase, Calls]], src: Access, dst: Access) -> RowLayer:
    """Its rows are bands of the output, which have the same rows of every phase."""
    window, step = whole.window, whole.pixel_step
    row_bytes = window.out_width * step
    height = max(calls.form.least_rows for _, _, calls in phases)
    count = max(min(y.count for y, _, _ in phases) // height, 1)

    def rows_of(bands: range, y: _Phase) -> range:
        return range(bands.start * height, y.count if bands.stop == count else bands.stop * height)

    def emit_phase(bands: range, channels: range, y: _Phase, x: _Phase, calls: Calls) -> list[Call]:
        def written(rows: range) -> Access:
            start = (rows.start * window.stride_y + y.first) * row_bytes + x.first * step
            between = (len(rows) - 1) * window.stride_y * row_bytes + (x.count - 1) * window.stride_x * step
            return dst.part(start, between + step)

        return calls.emit(Bands(calls.form.layer.window, src, dst, 1), rows_of(bands, y), channels, written)

    def read(bands: range) -> range:
        parts = [
            Bands(calls.form.layer.window, src, dst, 1).read(rows_of(bands, y)) for y, _, calls in phases
        ]
        return range(min(part.start for part in parts), max(part.stop for part in parts))

    def made(bands: range) -> range:
        band_bytes = height * window.stride_y * row_bytes
        return range(
            dst.start + bands.start * band_bytes,
            dst.stop if bands.stop == count else dst.start + bands.stop * band_bytes,
        )

    scratch = phases[0][2].scratch.memory
    assert isinstance(scratch, Buffer) and isinstance(dst.memory, Buffer)
    granule = math.lcm(*(calls.form.channel_granule for _, _, calls in phases))
    return RowLayer(
        [Rows(src.memory, read)] if isinstance(src.memory, Buffer) else [],
        Rows(dst.memory, made),
        count,
        lambda bands, channels: [call for phase in phases for call in emit_phase(bands, channels, *phase)],
        sum(calls.work(height) for _, _, calls in phases),
        scratch,
        Channels(window.out_channels, granule, sum(calls.weight_bytes for _, _, calls in phases)),
    )


def lower_transposed(op: Operator, ctx: Lowering) -> bool:
    window = Window.of(op)
    if window.stride_y * window.stride_x > _MOST_PHASES:
        return False
    if window.is_one_row:  # Only rows can be split, overlapped and streamed.
        window = window.transposed()
    whole = Product.of(op, window, ctx)
    forms = []
    for y in _phases(window.out_height, window.height, window.stride_y, window.top):
        for x in _phases(window.out_width, window.width, window.stride_x, window.left):
            form = choose_form(_product(whole, y, x), ctx)
            if form is None:
                return False
            forms.append((y, x, form))
    scratch = ctx.scratch(
        max(form.scratch_bytes for *_, form in forms), max(form.alignment for *_, form in forms)
    )
    phases = [(y, x, Calls(form, ctx, scratch)) for y, x, form in forms]
    wholes = ctx.read(op.input(2)), ctx.write(op.output)
    for batch in range(window.batches):
        ctx.add(_layer(whole, phases, *(share(each, batch, window.batches) for each in wholes)))
    return True
