"""The forms that are a micro-kernel for kernels/matmul.py, which gathers the windows and requantises."""

import functools
import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import ClassVar, Self

import numpy as np

from arenite.kernels.linear import matmul
from arenite.kernels.linear.matmul import convolve_with_shared, multiply_rows_by_shared
from arenite.kernels.linear.tiles import Tile
from arenite_host.graph.graph import Array
from arenite_host.ops.linear.forms.form import Form, Part
from arenite_host.ops.linear.gathering import gathering, row_step, windows_of
from arenite_host.ops.linear.geometry import of_channels
from arenite_host.ops.linear.product import Product
from arenite_host.ops.linear.requantise import as_words
from arenite_host.program.memory import WORD, round_up
from arenite_host.program.operations import Operations, loop
from arenite_host.program.program import Argument, Kernel

_WIDE_ROW = 16
"""In tiles. The part of one that is wasted at the end of such a row does not matter."""
_LARGEST_GROUP = 12_000
"""A tile's weights are paged in whole, so very deep layers get narrow tiles."""
_SHORT_UNROLL = 4
_DEEPEST_BLOCK = 256
"""So many products of 16 by 8 bits add up to 2**30 at most."""


def _goes_by_rows(layer: Product) -> bool:
    """The step from one row's last output to the next row's first is not that between pixels."""
    return layer.scatter is not None and layer.scatter.row_bytes != layer.window.out_width * layer.pixel_step


@dataclass(frozen=True)
class Tiled(Form):
    pixels: int
    channels: int
    packs: bool = True
    """If not, there is one pixel, and its values are read where they lie."""
    shared_stride: int = 0
    """If the weights are laid out for another form, the channels whose steps are interleaved."""
    weight_bytes: int = 1

    repeats_channels = True
    steps: ClassVar[int] = 1
    """Along the depth, that the micro-kernel takes at once."""
    row_alignment: ClassVar[int] = 1
    """What it needs of the address of a pixel's values."""
    weights_a_load: ClassVar[int] = 1
    takes_halves: ClassVar[bool] = False
    """It is for 16-bit inputs too."""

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
        """Values are packed with their top bit flipped from signed, and so are an 8-bit layer's weights."""
        return False

    @property
    def weight_offset(self) -> int:
        """What is added to each signed weight as it is stored."""
        return 128 * (self.is_unsigned and self.layer.dtype.itemsize == 1)

    @property
    def loads_together(self) -> int:
        return 1

    @abstractmethod
    def step(self) -> Operations:
        """One step of the whole tile along the depth."""

    @abstractmethod
    def packing(self) -> Operations:
        """Of one value."""

    def packed_weights(self, stored: Array) -> Array:
        """From signed bytes [group, channel, depth], to a row of bytes for each group."""
        ordered = np.ascontiguousarray(
            stored.transpose(0, 2, 1) + self.weight_offset, f"<u{self.weight_bytes}"
        )
        return ordered.reshape(len(stored), -1).view(np.uint8)

    def first_sums(self, bias: Array) -> Array:
        """`bias` is [group, channel]."""
        return bias

    @classmethod
    def suits(cls, layer: Product) -> bool:
        takes_input = layer.dtype.itemsize == 1 or (cls.takes_halves and not layer.weight_zero)
        return takes_input and not layer.is_depthwise

    @classmethod
    def candidates(cls, layer: Product) -> Iterator[Self]:
        cpu, pixels = (
            layer.cpu,
            layer.window.out_width * (1 if _goes_by_rows(layer) else layer.window.out_height),
        )
        for form in cls.tiles(layer):
            if cpu.keeps_variables_in_memory:
                fits = form.pixels * form.channels <= 2 * (cpu.registers + 1)
            else:
                fits = form.registers <= cpu.registers
            if (
                fits
                and form.pixels <= pixels
                and form.channels <= layer.group_outputs
                and (layer.groups == 1 or layer.group_outputs % form.channels == 0)
                and (form.channels <= 2 or form.channels * layer.depth <= _LARGEST_GROUP)
                and (form.packs or not (layer.is_unsigned or layer.weight_zero))
            ):
                yield form

    def _best_unroll(self, can_pad: bool) -> int | None:
        depth, cpu = self.layer.depth, self.layer.cpu
        least = math.lcm(self.steps, WORD // math.gcd(1 if self.shared_stride else self.channels, WORD))
        longest = _SHORT_UNROLL if cpu.keeps_variables_in_memory else self.longest_unroll
        longest = min(
            longest, (cpu.largest_offset + 1) * self.weights_a_load // (self.shared_stride or self.channels)
        )
        unrolls: Iterable[int] = range(least, longest + 1, least)
        if not can_pad:  # Few kinds, so that layers can share code.
            unrolls = [
                each for each in unrolls if depth % each == 0 and (each == depth or each.bit_count() == 1)
            ]
        turn = loop(2).cycles(cpu) / self.step().cycles(cpu)
        return min(unrolls, key=lambda each: round_up(depth, each) * (1 + turn / each), default=None)

    @property
    def row_step(self) -> int | None:
        layer = self.layer
        if layer.scatter or (layer.groups > 1 and layer.depth > layer.group_inputs):
            return None
        step = row_step(layer.window)
        is_aligned = layer.group_inputs * layer.dtype.itemsize % self.row_alignment == 0 or layer.groups == 1
        return step * layer.dtype.itemsize if step is not None and is_aligned else None

    @functools.cached_property
    def _unroll_in_place(self) -> int | None:
        """If the windows need no gathering."""
        step = self.row_step
        unroll = None if step is None or step % self.row_alignment else self._best_unroll(can_pad=False)
        return unroll if unroll and unroll >= min(self.layer.depth, _SHORT_UNROLL) else None

    @property
    def gathers(self) -> bool:
        return self._unroll_in_place is None

    @functools.cached_property
    def unroll(self) -> int:
        return self._unroll_in_place or self._best_unroll(can_pad=True) or self.steps

    @functools.cached_property
    def depth(self) -> int:
        return round_up(self.layer.depth, self.unroll)

    @property
    def stored(self) -> Array:
        """Each channel's weights as signed bytes, with the padding that the unrolling calls for."""
        layer = self.layer
        padding = (0, 0), (0, self.depth - layer.depth)
        return np.pad(layer.sums.weights + layer.weight_zero, padding, constant_values=layer.weight_zero)

    @functools.cached_property
    def block_depth(self) -> int:
        """The steps that are summed at once, if not all can be."""
        return _DEEPEST_BLOCK // self.unroll * self.unroll if self.layer.sums.is_long else 0

    def is_exact(self) -> bool:
        """A long sum may be cut off where its output is sure to be at an end of the range."""
        sums, scaling = self.layer.sums, self.layer.sums.requantise
        if not self.block_depth:
            return True
        reach = sums.reach
        bias = sums.bias + (sums.inputs[0] - self.least_signed) * sums.weights.sum(1)
        outputs = scaling.apply(np.clip(reach, -matmul.SATURATED, matmul.SATURATED))
        return bool(
            np.abs(bias).max() < matmul.SATURATED
            and (np.abs(reach).max(1) >> -scaling.shifts).max() < matmul.SATURATED
            and self.depth // self.block_depth < 1 << 12
            and np.array_equal(outputs, scaling.apply(reach))
        )

    @property
    def least_signed(self) -> int:
        return -1 << 8 * self.layer.dtype.itemsize - 1

    @property
    def tile(self) -> Tile:
        return Tile(
            pixels=self.pixels,
            channels=self.channels,
            unroll=self.unroll,
            stride=self.shared_stride or self.channels,
            input_bytes=self.layer.dtype.itemsize,
            packed_bytes=self.packs * self.packed_bytes,
            is_unsigned=self.is_unsigned,
            flip=self.layer.is_unsigned != self.is_unsigned,
            weight_bytes=self.weight_bytes,
            loads=self.loads_together,
        )

    @functools.cached_property
    def _turn(self) -> Operations:
        return self.step() * self.unroll + loop(2)

    @functools.cached_property
    def _finish(self) -> Operations:
        """For each tile of channels: beginning its sums, and making outputs of them."""
        rounding, sums = self.layer.rounding, self.pixels * self.channels
        each = rounding.operations + Operations(stores=1, alu=1 + self.micro.FIRST_WORDS // 2)
        constants = Operations(next_loads=self.channels * (self.micro.FIRST_WORDS + rounding.held_words))
        return each * sums + constants + Operations(loads=4 + self.pixels, alu=self.pixels) + loop()

    @functools.cached_property
    def gathering(self) -> Operations:
        return gathering(self.layer, self.depth * self.layer.dtype.itemsize)

    def tile_operations(self, channels: int) -> Operations:
        """For one tile of pixels."""
        turns = self.depth // self.unroll
        group = self._turn * turns + self._finish
        if self.block_depth:
            each_block = Operations(loads=3, stores=2, alu=3) * (self.pixels * self.channels) + loop(8)
            group += each_block * (self.depth // self.block_depth + 2)
        tile = group * -(-channels // self.channels) + loop(2) * 3
        if self.packs:
            tile += (self.packing() * (self.unroll * self.pixels) + loop(self.pixels + 1)) * turns
        return tile + self.gathering * self.pixels if self.gathers else tile

    def operations(self, rows: int, channels: int) -> Operations:
        width = self.layer.window.out_width
        tiles = (
            rows * -(-width // self.pixels) if _goes_by_rows(self.layer) else -(-rows * width // self.pixels)
        )
        return self.tile_operations(channels) * tiles

    @property
    def code(self) -> float:
        packing = self.packing() * (self.packs * self.unroll * self.pixels)
        return (self._turn + self._finish + packing).instructions + 30 + 100 * self.gathers

    @property
    def growth(self) -> float:
        return self.weight_bytes

    @property
    def gathered_bytes(self) -> int:
        return round_up(self.gathers * self.pixels * self.depth * self.layer.dtype.itemsize)

    @property
    def scratch_bytes(self) -> int:
        return self.gathered_bytes + self.packs * self.pixels * self.depth * self.packed_bytes

    @property
    def channel_granule(self) -> int:
        return self.channels

    @property
    def most_channels(self) -> int:
        return self.layer.group_outputs

    @property
    def band_height(self) -> int:
        width = self.layer.window.out_width
        return 1 if width >= _WIDE_ROW * self.pixels else self.pixels // math.gcd(self.pixels, width)

    @property
    def least_rows(self) -> int:
        return -(-self.pixels // self.layer.window.out_width)

    @property
    def shares_weights(self) -> bool:
        return self.layer.is_shared and not (self.block_depth or self.shared_stride or self.layer.scatter)

    def matrix(self, channels: range) -> bytes:
        members = self.members(channels, self.channels)
        return self.packed_weights(self.stored[members]).tobytes() if self.shares_weights else b""

    def pack(self, channels: range) -> bytes:
        layer, members = self.layer, self.members(channels, self.channels)
        bias, stored = layer.first_sums(self.least_signed)[members], self.stored[members]
        parts = []
        for start in range(0, self.depth, self.block_depth or self.depth):
            weights = stored[..., start : start + (self.block_depth or self.depth)]
            surplus = self.is_unsigned * -self.least_signed * (weights - layer.weight_zero).sum(2)
            parts.append(as_words(self.first_sums(bias * (start == 0) - surplus)))
            parts += [] if self.shares_weights else [self.packed_weights(weights)]
        offsets = (members[:, 0] - members[0, 0]) * layer.output_bytes
        groups = np.hstack([*parts, as_words(offsets), as_words(layer.rounding.of_tiles(members))])
        return groups.tobytes() + layer.rounding.after_tiles

    @property
    def kernel(self) -> Kernel:
        if _goes_by_rows(self.layer):
            return matmul.convolve_rows
        if self.shares_weights:
            return convolve_with_shared if self.gathers else multiply_rows_by_shared
        return matmul.convolve if self.gathers else matmul.multiply_rows

    def arguments(self, part: Part) -> dict[str, Argument]:
        layer, by_rows = self.layer, _goes_by_rows(self.layer)
        group, tap_bytes = (
            part.channels.start // layer.group_outputs,
            layer.group_inputs * layer.dtype.itemsize,
        )
        weights = {
            "groups": part.weights,
            "words": (part.weights.size - len(layer.rounding.after_tiles)) // WORD,
            "depth": self.depth,
            "offset": -layer.weight_zero - self.weight_offset * self.is_unsigned,
            "block_depth": self.block_depth,
        }
        output = matmul.Output(
            pixels=len(part.columns) * (1 if by_rows else len(part.rows)),
            pixel_bytes=layer.pixel_step,
            value_bytes=layer.output_bytes,
            rounding=layer.rounding.record(variant=bool(layer.weight_zero)),
        )
        arguments: dict[str, Argument] = {
            "src": of_channels(
                part.src, layer.groups * tap_bytes, group * tap_bytes, (group + 1) * tap_bytes
            ),
            "dst": part.dst,
            "scratch": part.scratch,
            "layer": {"weights": weights, "micro": self.micro, "tile": self.tile, "output": output},
        }
        if layer.scatter and by_rows:
            arguments |= {"rows": len(part.rows), "row_bytes": layer.scatter.row_bytes}
        if self.gathers:
            return arguments | {
                "windows": windows_of(layer, self.depth * layer.dtype.itemsize, part.in_rows, part.top)
            }
        return arguments | {"row_step": self.row_step or 0}
