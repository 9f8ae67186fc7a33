"""`pie_dot`, with its sums requantised eight channels at a time."""

import functools

import numpy as np

from arenite.kernels.intrinsics import pie
from arenite.kernels.linear import batches
from arenite.kernels.linear.forms import pie_eights
from arenite_host.graph.graph import Array
from arenite_host.ops.eights import REQUANTISING, Lines, as_halves
from arenite_host.ops.linear.forms.pie_dot import PieDot, first_sums, has_vectors_for
from arenite_host.ops.linear.product import Product
from arenite_host.ops.linear.requantise import as_words
from arenite_host.program.memory import WORD
from arenite_host.program.operations import Operations

_SPLITTING = Operations(loads=4, alu=9)
"""Of eight sums, from the scratch to their digits."""
_FRUGAL_BATCH, _FRUGAL_SHARE = 1792, 0.2
"""A batch is small if it has at most so many bytes, or that share of the input's."""


class PieEights(PieDot):
    micro = pie_eights
    channel_granule = pie.HALVES
    batch_bytes = 1280, _FRUGAL_BATCH, 2560
    sum_bytes = WORD * pie.HALVES

    @classmethod
    def is_possible(cls, layer: Product) -> bool:
        window = layer.window
        pays = window.out_channels % pie.HALVES == 0 and window.out_height * window.out_width > 1
        return has_vectors_for(layer) and pays and Lines.of(layer.rounding) is not None

    @property
    def is_upgrade(self) -> bool:
        """Besides its scratch, a batch of rows keeps the output that many from an input that it overlaps."""
        window = self.layer.window
        input_bytes = window.in_height * window.in_width * window.in_channels
        most = max(_FRUGAL_BATCH, _FRUGAL_SHARE * input_bytes)
        return self.band_height > 1 and self.pixels * (self.row_bytes + self.sum_bytes) > most

    @functools.cached_property
    def shape(self) -> batches.Shape:
        return batches.Shape(self.words, self.written_out, gain=0, is_raw=True, is_single=False)

    @property
    def each_output(self) -> Operations:
        return self.each_sum + Operations(stores=1) + (_SPLITTING + REQUANTISING) * (1 / pie.HALVES)

    @property
    def code(self) -> float:
        return super().code + 40

    @functools.cached_property
    def _groups(self) -> Array:
        lines, members = Lines.of(self.layer.rounding), self.members(range(self.layer.window.out_channels))
        assert lines
        weights = self.weight_rows.reshape(len(members), -1)
        return np.hstack(
            [as_halves(lines.scalings(members)), as_words(first_sums(self.layer)[members]), weights]
        )

    def pack(self, channels: range) -> bytes:
        groups = self._groups[channels.start // pie.HALVES : channels.stop // pie.HALVES]
        return groups.tobytes() + bytes(pie.BYTES)
