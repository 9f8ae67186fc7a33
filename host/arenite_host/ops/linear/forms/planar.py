"""The forms that are a micro-kernel for kernels/planes.py, which filters a channel at a time."""

import functools
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Self

import numpy as np

from arenite.kernels import planes
from arenite_host.graph.graph import Array
from arenite_host.ops.linear.bands import of_channels
from arenite_host.ops.linear.cost import Operations, keeps_variables_in_memory, loop
from arenite_host.ops.linear.forms.form import Form, Part
from arenite_host.ops.linear.product import Product
from arenite_host.ops.linear.requantise import as_words
from arenite_host.program.memory import WORD, round_up
from arenite_host.program.program import Argument

WIDEST_FILTER = 48
"""A row of taps is unrolled."""
_PLANE_VALUES = 2600
"""Room for a 48 by 48 map with its padding. Larger maps go through in bands."""
_WIDEST_TILE = 6


@dataclass(frozen=True)
class Planar(Form):
    tile: int
    """The neighbouring outputs that are summed at once."""

    kernel = staticmethod(planes.filter_planes)
    band_height = 2

    @property
    @abstractmethod
    def is_possible(self) -> bool:
        """On this CPU, for this window and tile."""

    @property
    @abstractmethod
    def micro(self) -> ModuleType: ...

    @property
    @abstractmethod
    def registers(self) -> int: ...

    @property
    @abstractmethod
    def value_bytes(self) -> int: ...

    @property
    def is_unsigned(self) -> bool:
        """The plane holds each value 128 higher."""
        return False

    @abstractmethod
    def filtering(self, outputs: int) -> Operations:
        """One row of taps, for these neighbouring outputs."""

    @abstractmethod
    def packed_rows(self, weights: Array) -> Array:
        """From [channel, row, tap] to the same in bytes."""

    @classmethod
    def suits(cls, layer: Product) -> bool:
        return layer.is_depthwise and (layer.window.width - 1) * layer.window.dilation_x < WIDEST_FILTER

    @classmethod
    def candidates(cls, layer: Product) -> Iterator[Self]:
        tiles = range(1, min(layer.window.out_width, _WIDEST_TILE) + 1)
        forms = [form for tile in tiles if (form := cls(layer, tile)).is_possible]
        if keeps_variables_in_memory(layer.cpu):
            fitting = [form for form in forms if form.tile <= 3]
        else:
            fitting = [form for form in forms if form.registers <= layer.cpu.registers]
        # A tail is a second copy of the code, and counts as half a tile more.
        width = layer.window.out_width
        yield from sorted(
            fitting or forms[:1], key=lambda form: width // form.tile + 1.5 * bool(width % form.tile)
        )[:1]

    @property
    def holds_weights(self) -> bool:
        return self.layer.depth <= planes.HELD_TAPS

    @property
    def weight_bytes(self) -> int:
        """Less their zero point, uint8 weights need nine bits."""
        return 1 + self.layer.is_unsigned

    def span(self, outputs: int) -> int:
        """The values under this many neighbouring outputs."""
        window = self.layer.window
        return (outputs - 1) * window.stride_x + (window.width - 1) * window.dilation_x + 1

    def _rows_under(self, rows: int) -> int:
        window = self.layer.window
        return (rows - 1) * window.stride_y + (window.height - 1) * window.dilation_y + 1

    @property
    def _pitch(self) -> int:
        window = self.layer.window
        values = max(self.span(window.out_width), window.left + window.in_width)
        return round_up(values, self.value_bytes) * self.value_bytes

    @property
    def _unroll(self) -> int:
        """The values copied to the plane in one turn."""
        return min(self.layer.window.in_width, 3 if keeps_variables_in_memory(self.layer.cpu) else 6)

    @property
    def channel_granule(self) -> int:
        return self.layer.window.out_channels // self.layer.window.in_channels

    @property
    def most_rows(self) -> int:
        window = self.layer.window
        rows = (_PLANE_VALUES * self.value_bytes // self._pitch - self._rows_under(1)) // window.stride_y + 1
        return min(max(rows, 1), window.out_height)

    @property
    def in_place(self) -> bool:
        return self.channel_granule == 1

    @property
    def scratch_bytes(self) -> int:
        return round_up(self._rows_under(self.most_rows) * self._pitch)

    def _outputs(self, count: int) -> Operations:
        """A tile, or the tail."""
        rounding = self.layer.rounding
        row = self.filtering(count) + (Operations(loads=1, alu=1) if self.holds_weights else loop(2))
        each = rounding.operations + Operations(loads=1, stores=1, alu=2)
        constants = Operations(loads=2, next_loads=rounding.held_words)
        return (row * self.layer.window.height + each * count + constants + loop()) * bool(count)

    def operations(self, rows: int, channels: int) -> Operations:
        window, in_rows = self.layer.window, self._rows_under(rows)
        copying = Operations(loads=1, stores=1, alu=2, stalls=1) * window.in_width
        filling = (copying + loop(2) * (window.in_width // self._unroll + 1)) * min(in_rows, window.in_height)
        tiles, tail = divmod(window.out_width, self.tile)
        row = self._outputs(self.tile) * tiles + self._outputs(tail) + loop(2)
        channel = row * rows + Operations(loads=1, stores=1, alu=1) * planes.HELD_TAPS + loop(2) * 3
        padding = (Operations(stores=1) + loop()) * (in_rows * self._pitch // WORD)
        return padding + filling * (channels // self.channel_granule) + channel * channels

    @property
    def code(self) -> float:
        tiles = self._outputs(self.tile) + self._outputs(self.layer.window.out_width % self.tile)
        return tiles.instructions + 100

    @functools.cached_property
    def _rows(self) -> Array:
        window = self.layer.window
        return self.packed_rows(self.layer.sums.weights.reshape(-1, window.height, window.width))

    @property
    def _least_value(self) -> int:
        return 0 if self.is_unsigned else -128

    def pack(self, channels: range) -> bytes:
        sums, rounding, chosen = self.layer.sums, self.layer.rounding, slice(channels.start, channels.stop)
        bias = sums.bias - rounding.origin + (sums.inputs[0] - self._least_value) * sums.weights.sum(1)
        weights = self._rows[chosen].reshape(len(channels), -1)
        padded = np.pad(weights, ((0, 0), (0, -weights.shape[1] % WORD)))
        return np.hstack([as_words(bias[chosen]), as_words(rounding.words[chosen]), padded]).tobytes()

    def arguments(self, part: Part) -> dict[str, Argument]:
        layer, window, multiplier = self.layer, self.layer.window, self.channel_granule
        first, stop = part.channels.start // multiplier, part.channels.stop // multiplier
        padding = np.full(WORD // self.value_bytes, self._least_value - layer.sums.inputs[0])
        return {
            "src": of_channels(part.src, window.in_channels, first, stop),
            "dst": part.dst,
            "plane": {
                "values": part.scratch,
                "words": round_up(self._rows_under(len(part.rows)) * self._pitch) // WORD,
                "inset": -part.top * self._pitch + window.left * self.value_bytes,
                "pitch": self._pitch,
                "padding": int(padding.astype(f"<i{self.value_bytes}").view("<i4")[0]),
            },
            "constants": part.weights,
            "micro": self.micro,
            "source": planes.Source(
                channels=stop - first,
                pixel_bytes=window.in_channels,
                rows=part.in_rows,
                runs=window.in_width // self._unroll,
                unroll=self._unroll,
                tail=window.in_width % self._unroll,
                flip=layer.is_unsigned != self.is_unsigned,
            ),
            "taps": planes.Taps(
                down=window.height,
                across=window.width,
                stride_y=window.stride_y,
                stride_x=window.stride_x,
                dilation_y=window.dilation_y,
                dilation_x=window.dilation_x,
                value_bytes=self.value_bytes,
                is_unsigned=self.is_unsigned,
                weight_bytes=self.weight_bytes,
                row_bytes=self._rows.shape[2],
            ),
            "output": planes.Output(
                multiplier=multiplier,
                pixel_bytes=window.out_channels,
                rows=len(part.rows),
                tiles=window.out_width // self.tile,
                tile=self.tile,
                tail=window.out_width % self.tile,
                rounding=layer.rounding.record(),
            ),
        }
