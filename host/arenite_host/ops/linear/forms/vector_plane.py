"""A depthwise layer, eight channels to a vector."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from arenite.kernels.forms import vector_plane as kernels
from arenite_host.ops.linear.cost import Operations, loop
from arenite_host.ops.linear.forms.form import Part
from arenite_host.ops.linear.forms.vector_form import VectorForm
from arenite_host.ops.linear.product import Product
from arenite_host.ops.linear.requantise import as_words
from arenite_host.program.memory import WORD
from arenite_host.program.program import Argument, Kernel

_VECTOR = 16
_MOST_TAPS = 49
"""They are all written out."""


@dataclass(frozen=True)
class VectorPlane(VectorForm):
    is_for_depthwise = True

    @classmethod
    def candidates(cls, layer: Product) -> Iterator[Self]:
        window = layer.window
        if (
            window.in_channels == window.out_channels >= kernels.CHANNELS
            and layer.depth <= _MOST_TAPS
            and layer.output_bytes == 1
        ):
            yield cls(layer)

    @property
    def _columns(self) -> int:
        window = self.layer.window
        return (window.out_width - 1) * window.stride_x + (window.width - 1) * window.dilation_x + 1

    @property
    def _pixel(self) -> Operations:
        taps = Operations(loads=2, multiplies=2, alu=2) * self.layer.depth
        return taps + (self.requantising + Operations(loads=4)) * 2 + Operations(stores=1, alu=1) + loop(2)

    def operations(self, rows: int, channels: int) -> Operations:
        window = self.layer.window
        column = Operations(loads=1, stores=1, alu=1) * window.height + loop()
        row = column * (self._columns + 3) + self._pixel * window.out_width + loop(4) * 4
        return row * rows * -(-channels // kernels.CHANNELS) + loop(2) * window.height * window.width

    @property
    def code(self) -> float:
        return self._pixel.instructions + 60 + 12 * self.layer.window.height

    @property
    def scratch_bytes(self) -> int:
        return _VECTOR * self._columns * self.layer.window.height

    @property
    def channel_granule(self) -> int:
        return kernels.CHANNELS

    def pack(self, channels: range) -> bytes:
        window, members = self.layer.window, self.members(channels)
        weights = self.layer.sums.weights[members].reshape(*members.shape, window.height, window.width)
        taps = np.ascontiguousarray(weights.transpose(0, 3, 2, 1), "<i2").reshape(len(members), -1)
        even, odd = members[:, ::2], members[:, 1::2]
        parts = [
            as_words(members[:, 0] - members[0, 0]),
            taps.view(np.uint8),
            *(self.biases(even), self.biases(odd), self.factors(even), self.factors(odd)),
        ]
        padding = np.full(kernels.CHANNELS, self.layer.zero_point, np.int8)
        return self.limits + padding.tobytes() + np.hstack(parts).tobytes()

    @property
    def kernel(self) -> Kernel:
        return kernels.filter_vectors

    def arguments(self, part: Part) -> dict[str, Argument]:
        window, first = self.layer.window, self.first_channel(part.channels)
        left = min(window.left, self._columns)
        return {
            "src": part.src.part(first, part.src.size - first) if part.src.size else part.src,
            "dst": part.dst,
            "scratch": part.scratch,
            "weights": {"packed": part.weights, "words": part.weights.size // WORD},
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
            ),
            "filter_": kernels.Filter(
                down=window.height,
                across=window.width,
                dilation_y=window.dilation_y,
                dilation_x=window.dilation_x,
                stride_y=window.stride_y,
                stride_x=window.stride_x,
                scaling=self.scaling,
            ),
        }
