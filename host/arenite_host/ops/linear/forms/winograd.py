"""Exact Winograd convolution for int8 3x3 filters, whose weights take 8 or 3.6 times the room."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from arenite.kernels.intrinsics import smlad
from arenite.kernels.linear.forms import winograd
from arenite.kernels.linear.forms.winograd import GAINS, LIFT, NINTH, Block
from arenite_host.ops.linear.forms.form import Divisible, Part
from arenite_host.ops.linear.gathering import gathering, windows_of
from arenite_host.ops.linear.product import Product
from arenite_host.ops.linear.requantise import as_words
from arenite_host.program.memory import WORD
from arenite_host.program.operations import Operations, loads, loop, multiply_adds
from arenite_host.program.program import Argument

_FILTER_TRANSFORMS = {
    2: np.array([(2, 0, 0), (1, 1, 1), (1, -1, 1), (0, 0, 2)]),
    4: np.array([(6, 0, 0), (-4, -4, -4), (-4, 4, -4), (1, 2, 4), (1, -2, 4), (0, 0, 6)]),
}
_OUTPUT_TRANSFORMS = {
    2: np.array([(1, 1, 1, 0), (0, 1, -1, -1)]),
    4: np.array([(1, 1, 1, 1, 1, 0), (0, 1, -1, 2, -2, 0), (0, 1, 1, 4, 4, 0), (0, 1, -1, 8, -8, 4)]),
}
"""Lavin and Gray's G, scaled to integers, and their A. For a side of 4, a factor has moved from G to A."""
_ADDITIONS = {2: (7, 4), 4: (20, 14)}
"""In a line of the input's transform, and of the output's, with their shifts."""
_TURN_PRODUCTS = 128


def _largest_part(whole: int, most: int) -> int:
    return max(each for each in range(WORD, most + 1, WORD) if whole % each == 0)


@dataclass(frozen=True)
class Winograd(Divisible):
    side: int
    squares: int
    channels: int

    is_upgrade = True
    kernel = staticmethod(winograd.winograd)

    @classmethod
    def suits(cls, layer: Product) -> bool:
        window = layer.window
        return (
            layer.is_ordinary
            and layer.dtype == np.int8
            and (window.height, window.width) == (3, 3)
            and window.stride_y == window.stride_x == window.dilation_y == window.dilation_x == 1
            and window.in_channels % WORD == 0
            and not layer.cpu.keeps_variables_in_memory
        )

    @classmethod
    def candidates(cls, layer: Product) -> Iterator[Self]:
        cpu, window = layer.cpu, layer.window
        for squares, channels in ((4, 4), (2, 4), (4, 2), (2, 2), (4, 1)):
            if cpu.has(smlad):
                fits = channels > 1 and squares * (channels + 1) + 4 <= cpu.registers
            else:
                fits = (squares + 1) * channels + min(channels, 2) + 2 <= cpu.registers
            if fits and window.out_channels % channels == 0:
                yield from (
                    cls(layer, side, squares, channels)
                    for side in (2, 4)
                    if squares * side <= window.out_width
                )

    def is_exact(self) -> bool:
        """Transformed values and weights fit halves. All else is modulo 2**32, so only a sum must fit."""
        sums = self.layer.sums.reach - self.layer.rounding.origin[:, None]
        return bool(np.abs(sums).max() < 1 << 31 - GAINS[self.side])

    @functools.cached_property
    def _block(self) -> Block:
        depth, cpu = self.layer.window.in_channels, self.layer.cpu
        # With few registers, a longer turn spills a pointer.
        products = _TURN_PRODUCTS // 2 if cpu.has_few_registers else _TURN_PRODUCTS
        unroll = _largest_part(depth, products // (self.squares * self.channels))
        near = _largest_part(unroll, (cpu.largest_offset + 1) // self.squares)
        return Block(self.side, depth, self.squares, self.channels, unroll, near, cpu.has(smlad))

    @functools.cached_property
    def _blocks(self) -> Product:
        """With a block's input for its window, which overhangs: a block may pass the last row."""
        window = replace(self.layer.window, height=self.side + 2, width=self.squares * self.side + 2, top=1)
        return replace(self.layer, window=window)

    @property
    def _turn(self) -> Operations:
        cpu, sums = self.layer.cpu, self.squares * self.channels
        if self._block.is_dual:
            runs = self.channels // 2
            step = Operations(loads=runs, next_loads=self.squares + runs, multiplies=sums) * (1 / 2)
        else:
            step = (
                loads(self.squares, cpu)
                + loads(self.channels, cpu, is_signed=True)
                + multiply_adds(sums, cpu)
            )
        return step * self._block.unroll + loop(2)

    def _line(self, writes: int, additions: int) -> Operations:
        """A CPU with few registers must fetch its constants and far offsets again."""
        cpu, size = self.layer.cpu, self.side + 2
        spills = Operations(loads=1, alu=1) * max(2 * size - cpu.registers, 0)
        return loads(size / 2, cpu) * 2 + Operations(stores=writes, alu=additions) + spills + loop(2)

    def _block_operations(self, channels: int) -> Operations:
        side, size, block = self.side, self.side + 2, self._block
        forwards, backwards = _ADDITIONS[side]
        pair = (self._line(size, forwards + 3 * size) + self._line(size, forwards)) * size + loop(8)
        sums = Operations(stores=1, alu=1) * (self.squares * self.channels)
        multiplying = (self._turn * (block.depth // block.unroll) + sums + loop(4)) * size**2
        output = self.layer.rounding.operations + Operations(loads=3, stores=1, multiplies=1, alu=3)
        square = self._line(side, backwards) * (size + side) + output * side**2 + loop(8) * 2
        group = multiplying + square * (self.squares * self.channels)
        transforming = pair * (self.squares * block.depth // 2)
        return gathering(self._blocks, WORD) + transforming + group * (channels // self.channels)

    def some_operations(self, rows: int, columns: int, channels: int) -> Operations:
        return self._block_operations(channels) * (-(-rows // self.side) * -(-columns // self.column_granule))

    @property
    def code(self) -> float:
        return self._turn.instructions + self.side * (self.layer.rounding.operations.instructions + 80) + 300

    @property
    def scratch_bytes(self) -> int:
        size, width, depth = self.side + 2, self.squares * self.side + 2, self.layer.window.in_channels
        products = WORD * size**2 * self.squares * self.channels
        return size**2 * (WORD + 2 * self.squares * depth) + max(size * width * depth, products)

    @property
    def growth(self) -> float:
        return (2 * (self.side + 2) ** 2 + WORD * self.side**2 / self.layer.window.in_channels) / 9

    @property
    def channel_granule(self) -> int:
        return self.channels

    @property
    def band_height(self) -> int:
        return self.side

    @property
    def column_granule(self) -> int:
        return self.squares * self.side

    def pack(self, channels: range) -> bytes:
        layer, chosen, groups = (
            self.layer,
            slice(channels.start, channels.stop),
            len(channels) // self.channels,
        )
        filters = layer.sums.weights[chosen].reshape(groups, self.channels, 3, 3, -1, WORD)[..., [0, 2, 1, 3]]
        forwards, backwards = _FILTER_TRANSFORMS[self.side], _OUTPUT_TRANSFORMS[self.side]
        points = np.einsum("ia,gcabwk,jb->gjiwkc", forwards, filters, forwards, optimize=True)
        lifted = np.einsum("yi,gjic,xj->gcyx", backwards, points.sum((3, 4)), backwards).reshape(
            len(channels), -1
        )
        surplus = (LIFT * lifted & 0xFFFFFFFF) * (NINTH if self.side == 4 else 1)
        first_sums = (layer.first_sums(0)[chosen, None] << GAINS[self.side]) - surplus
        if self._block.is_dual:
            points = points.reshape(groups, -1, 2, self.channels).transpose(0, 1, 3, 2)
        halves = np.ascontiguousarray(points, "<i2").reshape(groups, -1).view(np.uint8)
        constants = np.hstack([first_sums, layer.rounding.words[chosen]]).reshape(groups, -1)
        return np.hstack([halves, as_words(constants)]).tobytes()

    def arguments(self, part: Part) -> dict[str, Argument]:
        layer = self.layer
        return {
            "src": part.src,
            "dst": part.dst,
            "scratch": part.scratch,
            "weights": part.weights,
            "windows": windows_of(self._blocks, WORD, part.in_rows, part.top),
            "block": self._block,
            "output": winograd.Output(
                rows=len(part.rows),
                start=part.columns.start,
                stop=part.columns.stop,
                row_bytes=layer.window.out_width * layer.pixel_step,
                pixel_bytes=layer.pixel_step,
                groups=len(part.channels) // self.channels,
                rounding=layer.rounding.record(),
            ),
        }
