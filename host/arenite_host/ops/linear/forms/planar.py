"""The forms that are a micro-kernel for kernels/planes.py, which filters a channel at a time."""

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
from arenite_host.ops.linear.gathering import word_of
from arenite_host.ops.linear.product import Product
from arenite_host.ops.linear.requantise import as_words
from arenite_host.program.memory import WORD, round_up
from arenite_host.program.program import Argument

_WIDEST_FILTER = 48
"""A row of taps is unrolled."""
_PLANE_VALUES = 2600
"""Room for a 48 by 48 map with its padding. Larger maps go through in bands."""
_LEAST_SHARED_ROWS = 4
"""Of several channels. With fewer, rows would be copied too often."""
_WIDEST_TILE = 6
_MOST_OUTPUTS = 8
"""With more filters to share it, gathering each window costs little, and the tiled forms always win."""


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
        """The plane holds values with their top bit flipped from signed."""
        return False

    @abstractmethod
    def filtering(self, outputs: int) -> Operations:
        """One row of taps, for these neighbouring outputs."""

    @abstractmethod
    def packed_rows(self, weights: Array) -> Array:
        """From [channel, row, tap] to the same in bytes."""

    @classmethod
    def suits(cls, layer: Product) -> bool:
        window = layer.window
        return (
            (window.width - 1) * window.dilation_x < _WIDEST_FILTER
            and (layer.group_inputs == 1 or (window.dilation_y == 1 and layer.group_outputs <= _MOST_OUTPUTS))
            and not (layer.scatter or layer.sums.is_long)
        )

    @classmethod
    def candidates(cls, layer: Product) -> Iterator[Self]:
        tiles = range(1, min(layer.window.out_width, _WIDEST_TILE) + 1)
        forms = [form for tile in tiles if (form := cls(layer, tile)).is_possible]
        if keeps_variables_in_memory(layer.cpu):
            fitting = [form for form in forms if form.tile <= 3]
        else:
            fitting = [form for form in forms if form.registers <= layer.cpu.registers]
        yield from fitting or forms[:1]

    @property
    def holds_weights(self) -> bool:
        return self.layer.depth <= planes.HELD_TAPS

    @property
    def weight_bytes(self) -> int:
        """Less a zero point, weights need nine bits."""
        return 1 + (self.layer.is_unsigned or bool(self.layer.weight_zero))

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
    def _row_bytes(self) -> int:
        """Of all the channels that a filter takes."""
        return self._pitch * self.layer.group_inputs

    @property
    def _unroll(self) -> int:
        """The values copied to the plane in one turn."""
        return min(self.layer.window.in_width, 3 if keeps_variables_in_memory(self.layer.cpu) else 6)

    @property
    def channel_granule(self) -> int:
        return self.layer.group_outputs if self.layer.groups > 1 else 1

    @property
    def most_rows(self) -> int:
        window = self.layer.window
        rows = (
            _PLANE_VALUES * self.value_bytes // self._row_bytes - self._rows_under(1)
        ) // window.stride_y + 1
        return min(max(rows, 1 if self.layer.group_inputs == 1 else _LEAST_SHARED_ROWS), window.out_height)

    @property
    def in_place(self) -> bool:
        return self.layer.group_inputs == self.layer.group_outputs == 1

    @property
    def scratch_bytes(self) -> int:
        return round_up(self._rows_under(self.most_rows) * self._row_bytes)

    def _outputs(self, count: int, rows: int) -> Operations:
        """A tile, or the tail."""
        rounding = self.layer.rounding
        row = self.filtering(count) + (Operations(loads=1, alu=1) if self.holds_weights else loop(2))
        each = rounding.operations + Operations(loads=1, stores=1, alu=2)
        constants = Operations(loads=2, next_loads=rounding.held_words)
        return (row * rows + each * count + constants + loop()) * bool(count)

    def operations(self, rows: int, channels: int) -> Operations:
        window, in_rows = self.layer.window, self._rows_under(rows)
        copying = Operations(loads=1, stores=1, alu=2, stalls=1) * window.in_width
        filling = (copying + loop(2) * (window.in_width // self._unroll + 1)) * min(in_rows, window.in_height)
        tiles, tail = divmod(window.out_width, self.tile)
        down = self.layer.depth // window.width
        row = self._outputs(self.tile, down) * tiles + self._outputs(tail, down) + loop(2)
        channel = row * rows + Operations(loads=1, stores=1, alu=1) * planes.HELD_TAPS + loop(2) * 3
        padding = (Operations(stores=1) + loop()) * (in_rows * self._row_bytes // WORD)
        return (
            padding
            + filling * (-(-channels // self.layer.group_outputs) * self.layer.group_inputs)
            + channel * channels
        )

    @property
    def code(self) -> float:
        rows = self.layer.depth // self.layer.window.width if self.holds_weights else 1
        counts = filter(None, (self.tile, self.layer.window.out_width % self.tile))
        return 100 + sum(self._outputs(count, rows).instructions for count in counts)

    def _rows(self, channels: range) -> Array:
        """Of weights, packed: [channel, row, byte]."""
        window, weights = self.layer.window, self.layer.sums.weights[channels.start : channels.stop]
        taps = weights.reshape(len(weights), window.height, window.width, -1).transpose(0, 1, 3, 2)
        return self.packed_rows(taps.reshape(len(weights), -1, window.width))

    @property
    def _least_value(self) -> int:
        return 0 if self.is_unsigned else -1 << 8 * self.layer.dtype.itemsize - 1

    def pack(self, channels: range) -> bytes:
        layer, chosen = self.layer, slice(channels.start, channels.stop)
        weights = self._rows(channels).reshape(len(channels), -1)
        padded = np.pad(weights, ((0, 0), (0, -weights.shape[1] % WORD)))
        first_sums = layer.first_sums(self._least_value)
        return np.hstack(
            [as_words(first_sums[chosen]), as_words(layer.rounding.words[chosen]), padded]
        ).tobytes()

    def arguments(self, part: Part) -> dict[str, Argument]:
        layer, window, depth = self.layer, self.layer.window, self.layer.group_inputs
        first, groups = (
            part.channels.start // layer.group_outputs,
            -(-len(part.channels) // layer.group_outputs),
        )
        group_bytes, (_, down, row_bytes) = depth * layer.dtype.itemsize, self._rows(range(1)).shape
        return {
            "src": of_channels(
                part.src, layer.groups * group_bytes, first * group_bytes, (first + groups) * group_bytes
            ),
            "dst": part.dst,
            "plane": {
                "values": part.scratch,
                "words": round_up(self._rows_under(len(part.rows)) * self._row_bytes) // WORD,
                "inset": -part.top * self._row_bytes + window.left * self.value_bytes,
                "pitch": self._pitch,
                "padding": word_of(self._least_value - layer.sums.inputs[0], self.value_bytes),
            },
            "constants": part.weights,
            "micro": self.micro,
            "source": planes.Source(
                groups=groups,
                depth=depth,
                value_bytes=layer.dtype.itemsize,
                pixel_bytes=layer.groups * group_bytes,
                rows=part.in_rows,
                runs=window.in_width // self._unroll,
                unroll=self._unroll,
                tail=window.in_width % self._unroll,
                flip=layer.is_unsigned != self.is_unsigned,
            ),
            "taps": planes.Taps(
                down=down,
                across=window.width,
                stride_y=window.stride_y * depth,
                stride_x=window.stride_x,
                dilation_y=window.dilation_y,
                dilation_x=window.dilation_x,
                value_bytes=self.value_bytes,
                is_unsigned=self.is_unsigned,
                weight_bytes=self.weight_bytes,
                row_bytes=row_bytes,
            ),
            "output": planes.Output(
                multiplier=len(part.channels) // groups,
                pixel_bytes=layer.pixel_step,
                rows=len(part.rows),
                tiles=window.out_width // self.tile,
                tile=self.tile,
                tail=window.out_width % self.tile,
                value_bytes=layer.output_bytes,
                rounding=layer.rounding.record(),
            ),
        }
