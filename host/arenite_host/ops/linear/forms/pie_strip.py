"""A depthwise layer with a channel in each of PIE's lanes, if no lane's twenty bits can saturate."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from arenite.kernels import pie
from arenite.kernels.forms import pie_strip as kernels
from arenite_host.graph.graph import Array
from arenite_host.ops.linear.cost import Operations, loop
from arenite_host.ops.linear.forms.form import Form, Part
from arenite_host.ops.linear.forms.pie_dot import constants_of, gain_of, has_vectors_for, never_saturates
from arenite_host.ops.linear.product import Product
from arenite_host.ops.linear.requantise import as_words
from arenite_host.program.memory import WORD
from arenite_host.program.program import Argument

_MOST_TAPS = 49
"""They are all written out."""


@dataclass(frozen=True)
class PieStrip(Form):
    lanes: int

    kernel = staticmethod(kernels.filter_strips)
    alignment = pie.LANES

    @classmethod
    def suits(cls, layer: Product) -> bool:
        return layer.is_depthwise and layer.output_bytes == 1 and has_vectors_for(layer)

    @classmethod
    def candidates(cls, layer: Product) -> Iterator[Self]:
        channels = layer.window.in_channels
        if channels == layer.window.out_channels and channels % WORD == 0 and layer.depth <= _MOST_TAPS:
            yield from (cls(layer, lanes) for lanes in (16, 8, 4) if lanes <= channels)

    def is_exact(self) -> bool:
        return never_saturates(self.layer, pie.LANE_BITS)

    @property
    def _columns(self) -> int:
        window = self.layer.window
        return (window.out_width - 1) * window.stride_x + (window.width - 1) * window.dilation_x + 1

    @property
    def _pixel(self) -> Operations:
        lane = self.layer.rounding.operations + Operations(loads=5, stores=1, alu=1)
        taps = Operations(loads=1, multiplies=1) * self.layer.depth
        return taps + lane * self.lanes + Operations(stores=4, alu=5) + loop(2)

    def operations(self, rows: int, channels: int) -> Operations:
        window, words = self.layer.window, self.lanes // WORD
        line = Operations(loads=words, stores=words, alu=2) * self._columns + loop(8)
        row = line * window.height + self._pixel * window.out_width + loop(8)
        return (row * rows + loop(12)) * -(-channels // self.lanes) + line * window.height + loop(8) * 6

    @property
    def code(self) -> float:
        return self._pixel.instructions + 120

    @property
    def scratch_bytes(self) -> int:
        return pie.LANES * (kernels.SUM_VECTORS + self._columns * self.layer.window.height)

    @property
    def channel_granule(self) -> int:
        return self.lanes

    def first_channel(self, channels: range) -> int:
        return min(channels.start, self.layer.window.out_channels - self.lanes)

    @functools.cached_property
    def _gain(self) -> int:
        return gain_of(self.layer)

    @functools.cached_property
    def _constants(self) -> Array:
        return constants_of(self.layer, self._gain)

    def pack(self, channels: range) -> bytes:
        """The last group ends with the last channel, and so may repeat some."""
        window = self.layer.window
        starts = np.minimum(
            np.arange(channels.start, channels.stop, self.lanes), window.out_channels - self.lanes
        )
        members = starts[:, None] + np.arange(self.lanes)
        weights = self.layer.sums.weights[members].reshape(*members.shape, window.height, window.width)
        taps = np.zeros((len(starts), window.width, window.height, pie.LANES), np.uint8)
        taps[..., : self.lanes] = weights.transpose(0, 3, 2, 1)
        offsets = as_words(np.outer(starts - starts[0], [1, 0, 0, 0]))
        parts = taps, offsets, self._constants[members]
        return np.hstack([part.reshape(len(starts), -1) for part in parts]).tobytes()

    def arguments(self, part: Part) -> dict[str, Argument]:
        layer, window, first = self.layer, self.layer.window, self.first_channel(part.channels)
        left = min(window.left, self._columns)
        return {
            "src": part.src.part(first, part.src.size - first) if part.src.size else part.src,
            "dst": part.dst,
            "scratch": part.scratch,
            "weights": {"groups": part.weights, "words": part.weights.size // WORD},
            "maps": kernels.Maps(
                in_rows=part.in_rows,
                top=part.top,
                in_columns=min(window.in_width, self._columns - left),
                row_bytes=window.in_width * window.in_channels,
                out_rows=len(part.rows),
                out_width=window.out_width,
                pixel_bytes=window.in_channels,
                left=left,
                columns=self._columns,
                padding=(layer.zero_point & 0xFF) * 0x01010101,
            ),
            "filter_": kernels.Filter(
                lanes=self.lanes,
                down=window.height,
                across=window.width,
                dilation_y=window.dilation_y,
                dilation_x=window.dilation_x,
                stride_y=window.stride_y,
                stride_x=window.stride_x,
                gain=self._gain,
                rounding=layer.rounding.record(),
            ),
        }
