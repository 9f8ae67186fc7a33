"""The forms that are a micro-kernel for kernels/matmul.py, which gathers the windows and requantises."""

import functools
import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import ClassVar, Self

import numpy as np

from arenite.kernels import matmul
from arenite.kernels.tiles import Tile
from arenite_host.graph.graph import Array
from arenite_host.ops.linear.cost import Operations, keeps_variables_in_memory, loop
from arenite_host.ops.linear.forms.form import Form, Part
from arenite_host.ops.linear.gathering import gathering, row_step, windows_of
from arenite_host.ops.linear.product import Product
from arenite_host.ops.linear.requantise import as_words
from arenite_host.program.memory import WORD, round_up
from arenite_host.program.program import Argument, Kernel

_WIDE_ROW = 16
"""In tiles. The part of one that is wasted at the end of such a row does not matter."""
_LARGEST_GROUP = 12_000
"""A tile's weights are paged in whole, so very deep layers get narrow tiles."""
_SHORT_UNROLL = 4


@dataclass(frozen=True)
class Tiled(Form):
    pixels: int
    channels: int
    packs: bool = True
    """If not, there is one pixel, and its values are read where they lie."""

    steps: ClassVar[int] = 1
    """Along the depth, that the micro-kernel takes at once."""
    row_alignment: ClassVar[int] = 1
    """What it needs of the address of a pixel's values."""

    @classmethod
    @abstractmethod
    def tiles(cls, layer: Product) -> Iterable[Self]:
        """Those that the CPU has the instructions for. `candidates` keeps those that fit."""

    @property
    @abstractmethod
    def micro(self) -> ModuleType: ...

    @property
    @abstractmethod
    def registers(self) -> int: ...

    @property
    @abstractmethod
    def longest_unroll(self) -> int: ...

    @property
    @abstractmethod
    def packed_bytes(self) -> int:
        """Of a value in scratch."""

    @property
    def is_unsigned(self) -> bool:
        """Values and weights are stored 128 higher."""
        return False

    @abstractmethod
    def step(self) -> Operations:
        """One step of the whole tile along the depth."""

    @abstractmethod
    def packing(self) -> Operations:
        """Of one value."""

    def packed_weights(self, stored: Array) -> Array:
        """From signed bytes [group, channel, depth], to a row of bytes for each group."""
        return (stored.transpose(0, 2, 1) + 128 * self.is_unsigned).astype(np.uint8).reshape(len(stored), -1)

    def first_sums(self, bias: Array) -> Array:
        """`bias` is [group, channel]."""
        return bias

    @classmethod
    def candidates(cls, layer: Product) -> Iterator[Self]:
        window, cpu = layer.window, layer.cpu
        for form in cls.tiles(layer):
            if keeps_variables_in_memory(cpu):
                fits = form.pixels * form.channels <= 2 * (cpu.registers + 1)
            else:
                fits = form.registers <= cpu.registers
            if (
                fits
                and form.pixels <= window.out_height * window.out_width
                and form.channels <= window.out_channels
                and (form.channels <= 2 or form.channels * layer.depth <= _LARGEST_GROUP)
                and (form.packs or not (layer.is_unsigned or layer.weight_zero))
            ):
                yield form

    def _best_unroll(self, can_pad: bool) -> int | None:
        depth, cpu = self.layer.depth, self.layer.cpu
        least = math.lcm(self.steps, WORD // math.gcd(self.channels, WORD))
        longest = _SHORT_UNROLL if keeps_variables_in_memory(cpu) else self.longest_unroll
        unrolls: Iterable[int] = range(least, longest + 1, least)
        if not can_pad:  # Few kinds, so that layers can share code.
            unrolls = [
                each for each in unrolls if depth % each == 0 and (each == depth or each.bit_count() == 1)
            ]
        turn = loop(2).cycles(cpu) / self.step().cycles(cpu)
        return min(unrolls, key=lambda each: round_up(depth, each) * (1 + turn / each), default=None)

    @functools.cached_property
    def _unroll_in_place(self) -> int | None:
        """If the windows need no gathering."""
        step = row_step(self.layer.window)
        unroll = None if step is None or step % self.row_alignment else self._best_unroll(can_pad=False)
        return unroll if unroll and unroll >= min(self.layer.depth, _SHORT_UNROLL) else None

    @property
    def gathers(self) -> bool:
        return self._unroll_in_place is None

    @functools.cached_property
    def unroll(self) -> int:
        return self._unroll_in_place or self._best_unroll(can_pad=True) or self.steps

    @property
    def depth(self) -> int:
        return round_up(self.layer.depth, self.unroll)

    @property
    def stored(self) -> Array:
        """Each channel's weights as signed bytes, with the padding that the unrolling calls for."""
        layer = self.layer
        padding = (0, 0), (0, self.depth - layer.depth)
        return np.pad(layer.sums.weights + layer.weight_zero, padding, constant_values=layer.weight_zero)

    @property
    def tile(self) -> Tile:
        return Tile(
            pixels=self.pixels,
            channels=self.channels,
            unroll=self.unroll,
            stride=self.channels,
            input_bytes=1,
            packed_bytes=self.packs * self.packed_bytes,
            is_unsigned=self.is_unsigned,
            flip=self.layer.is_unsigned != self.is_unsigned,
        )

    @property
    def _turn(self) -> Operations:
        return self.step() * self.unroll + loop(2)

    @property
    def _finish(self) -> Operations:
        """For each tile of channels: beginning its sums, and making outputs of them."""
        rounding, sums = self.layer.rounding, self.pixels * self.channels
        each = rounding.operations + Operations(stores=1, alu=1 + self.micro.FIRST_WORDS // 2)
        constants = Operations(next_loads=self.channels * (self.micro.FIRST_WORDS + rounding.held_words))
        return each * sums + constants + Operations(loads=4 + self.pixels, alu=self.pixels) + loop()

    def operations(self, rows: int, channels: int) -> Operations:
        turns = self.depth // self.unroll
        tile = (self._turn * turns + self._finish) * -(-channels // self.channels) + loop(2) * 3
        if self.packs:
            tile += (self.packing() * (self.unroll * self.pixels) + loop(self.pixels + 1)) * turns
        if self.gathers:
            tile += gathering(self.layer, self.depth) * self.pixels
        return tile * -(-rows * self.layer.window.out_width // self.pixels)

    @property
    def code(self) -> float:
        packing = self.packing() * (self.packs * self.unroll * self.pixels)
        return (self._turn + self._finish + packing).instructions + 30 + 100 * self.gathers

    @property
    def scratch_bytes(self) -> int:
        return self.pixels * self.depth * (self.packs * self.packed_bytes + self.gathers)

    @property
    def channel_granule(self) -> int:
        return self.channels

    def first_channel(self, channels: range) -> int:
        return min(channels.start, self.layer.window.out_channels - self.channels)

    @property
    def band_height(self) -> int:
        width = self.layer.window.out_width
        return 1 if width >= _WIDE_ROW * self.pixels else self.pixels // math.gcd(self.pixels, width)

    @property
    def least_rows(self) -> int:
        return -(-self.pixels // self.layer.window.out_width)

    def pack(self, channels: range) -> bytes:
        layer, sums = self.layer, self.layer.sums
        last = layer.window.out_channels - self.channels
        starts = np.minimum(np.arange(channels.start, channels.stop, self.channels), last)
        members = starts[:, None] + np.arange(self.channels)
        least_value = 0 if self.is_unsigned else -128
        bias = sums.bias - layer.rounding.origin + (sums.inputs[0] - least_value) * sums.weights.sum(1)
        parts = [
            as_words(self.first_sums(bias[members])),
            self.packed_weights(self.stored[members]),
            as_words((starts - starts[0]) * layer.output_bytes),
            as_words(layer.rounding.words[members]),
        ]
        return np.hstack(parts).tobytes()

    @property
    def kernel(self) -> Kernel:
        return matmul.convolve if self.gathers else matmul.multiply_rows

    def arguments(self, part: Part) -> dict[str, Argument]:
        layer, window = self.layer, self.layer.window
        offset = -layer.weight_zero - 128 * self.is_unsigned
        arguments: dict[str, Argument] = {
            "src": part.src,
            "dst": part.dst,
            "scratch": part.scratch,
            "weights": {
                "groups": part.weights,
                "words": part.weights.size // WORD,
                "depth": self.depth,
                "offset": offset,
            },
            "micro": self.micro,
            "tile": self.tile,
            "output": matmul.Output(
                pixels=len(part.rows) * window.out_width,
                pixel_bytes=window.out_channels * layer.output_bytes,
                value_bytes=layer.output_bytes,
                rounding=layer.rounding.record(variant=bool(layer.weight_zero)),
            ),
        }
        if self.gathers:
            return arguments | {"windows": windows_of(layer, self.depth, part.in_rows, part.top)}
        return arguments | {"row_step": row_step(window) or 0}
