"""Two channels' weights in one half, so that `smlad` needs half the widening."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from arenite.kernels.intrinsics import smlad, sxtb16
from arenite.kernels.linear.forms import shared_halves
from arenite_host.graph.graph import Array
from arenite_host.ops.linear.forms.dual import Dual
from arenite_host.ops.linear.product import Product
from arenite_host.program.operations import Operations


class SharedHalves(Dual):
    micro = shared_halves
    longest_unroll = 32
    takes_halves = False

    @classmethod
    def tiles(cls, layer: Product) -> Iterator[Self]:
        if layer.cpu.has(smlad, sxtb16) and not layer.weight_zero:
            yield from (cls(layer, 3, 2), cls(layer, 2, 4))
            yield from (cls(layer, 1, channels, packs) for channels in (6, 4, 2) for packs in (True, False))

    def is_exact(self) -> bool:
        """A weight of -128 could overflow its half, and 256 times a sum must fit a word."""
        sums = self.layer.sums.reach - self.layer.rounding.origin[:, None]
        return bool(self.stored.min() > -128 and np.abs(sums).max() < 1 << 31 - shared_halves.GAIN)

    @property
    def registers(self) -> int:
        return self.pixels * self.channels + self.pixels + self.channels // 2 + 2 + (not self.packs)

    def step(self) -> Operations:
        values = Operations(next_loads=2 * self.pixels) if self.packs else Operations(next_loads=1, alu=2)
        weights = Operations(loads=2, next_loads=self.channels - 2, alu=self.channels)
        return (values + weights + Operations(multiplies=2 * self.pixels * self.channels)) * (1 / 4)

    def packed_weights(self, stored: Array) -> Array:
        halves = (256 * stored[:, 0::2] + stored[:, 1::2]).reshape(len(stored), self.channels // 2, -1, 2, 2)
        ordered = np.ascontiguousarray(halves.transpose(0, 2, 1, 4, 3).astype("<i2"))
        return ordered.reshape(len(stored), -1).view(np.uint8)

    def first_sums(self, bias: Array) -> Array:
        return np.stack([(bias[:, 0::2] << shared_halves.GAIN) + bias[:, 1::2], bias[:, 1::2]], 2)
