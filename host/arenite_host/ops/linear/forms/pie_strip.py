"""A depthwise layer, or one with one input channel, with an output channel in each of PIE's eight lanes."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from arenite.kernels.intrinsics import pie
from arenite.kernels.linear.forms import pie_strip as kernels
from arenite_host.ops.eights import BASE, REQUANTISING, Lines, as_halves
from arenite_host.ops.linear.forms.form import Part
from arenite_host.ops.linear.forms.pie_dot import first_sums, has_vectors_for
from arenite_host.ops.linear.forms.strips import MOST_TAPS, Strips
from arenite_host.ops.linear.product import Product
from arenite_host.program.memory import WORD
from arenite_host.program.operations import Operations, loop
from arenite_host.program.program import Argument

_SPLITTING = Operations(loads=4, stores=4, multiplies=1, alu=4)
_LINES_IN_REGISTERS = 3
_LEAST_PIXELS = 12
"""In a band. Each call fills all its lines afresh."""


@dataclass(frozen=True)
class PieStrip(Strips):
    kernel = staticmethod(kernels.filter_strips)
    alignment = pie.BYTES
    channel_granule = pie.HALVES

    @classmethod
    def suits(cls, layer: Product) -> bool:
        is_spread = layer.is_ordinary and layer.window.in_channels == 1
        return (layer.is_depthwise or is_spread) and has_vectors_for(layer)

    @classmethod
    def candidates(cls, layer: Product) -> Iterator[Self]:
        inputs, channels = layer.window.in_channels, layer.window.out_channels
        takes_channels = inputs in (1, channels) and pie.HALVES <= channels < BASE and channels % WORD == 0
        if takes_channels and layer.depth <= MOST_TAPS and Lines.of(layer.rounding):
            yield cls(layer)

    @functools.cached_property
    def _lines(self) -> Lines:
        lines = Lines.of(self.layer.rounding)
        assert lines
        return lines

    @property
    def _fresh_lines(self) -> int:
        window = self.layer.window
        return min(window.stride_y, window.height) if window.dilation_y == 1 else window.height

    @property
    def _pixel(self) -> Operations:
        taps = Operations(loads=1, multiplies=1) * self.layer.depth + Operations(loads=1, multiplies=2, alu=2)
        spills = Operations(loads=1, stores=1) * max(self.layer.window.height - _LINES_IN_REGISTERS, 0)
        return taps + spills + _SPLITTING + REQUANTISING + Operations(alu=2)

    def operations(self, rows: int, channels: int) -> Operations:
        window = self.layer.window
        moving = Operations(loads=1, stores=1) * window.height
        line = (
            Operations(loads=2, stores=1, alu=5 if window.in_channels > 1 else 8) * self.columns
            + moving
            + loop(12)
        )
        row = self._pixel * window.out_width + moving + loop(18)
        group = row * rows + line * (window.height + (rows - 1) * self._fresh_lines) + moving + loop(12)
        padding = Operations(stores=window.height * self.columns) + loop(8) * 4
        return group * -(-channels // pie.HALVES) + padding

    @property
    def code(self) -> float:
        return self._pixel.instructions + 140

    @property
    def band_height(self) -> int:
        return -(-_LEAST_PIXELS // self.layer.window.out_width)

    @property
    def growth(self) -> float:
        return 2

    @property
    def scratch_bytes(self) -> int:
        return pie.BYTES * (pie.STORED_SUM_VECTORS + self.columns * self.layer.window.height)

    def pack(self, channels: range) -> bytes:
        members = self.members(channels)
        upper, lower = np.divmod(first_sums(self.layer)[members], BASE)
        taps = self.layer.sums.weights[members].transpose(0, 2, 1)
        return np.hstack([*map(as_halves, (self._lines.scalings(members), lower, -upper, taps))]).tobytes()

    def arguments(self, part: Part) -> dict[str, Argument]:
        window = self.layer.window
        own = {
            "fresh_lines": self._fresh_lines,
            "channel_step": int(window.in_channels > 1),
            "keeps_negatives": int(self._lines.keeps_negatives),
        }
        return self.buffers(part) | {
            "weights": {"groups": part.weights, "vectors": part.weights.size // pie.BYTES},
            "maps": self.maps(part) | {"padding": self.layer.zero_point & 0xFF},
            "filter_": self.filter | own,
        }
