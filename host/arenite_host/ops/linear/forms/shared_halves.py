"""Two channels' weights in one half, so that `smlad` needs half the widening."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from arenite.kernels.forms import shared_halves
from arenite.kernels.intrinsics import smlad, sxtb16
from arenite_host.graph.graph import Array
from arenite_host.ops.linear.cost import Operations
from arenite_host.ops.linear.forms.dual import Dual
from arenite_host.ops.linear.product import Product


class SharedHalves(Dual):
    micro = shared_halves
    longest_unroll = 32

    @classmethod
    def tiles(cls, layer: Product) -> Iterator[Self]:
        if layer.cpu.has(smlad, sxtb16) and not layer.weight_zero:
            yield cls(layer, 3, 2)
            yield from (cls(layer, 1, channels, packs) for channels in (6, 4, 2) for packs in (True, False))

    def is_exact(self) -> bool:
        """A weight of -128 could overflow its half, and 256 times a sum must fit a word."""
        sums = self.layer.sums.reach() - self.layer.rounding.origin[:, None]
        return bool(self.stored.min() > -128 and np.abs(sums).max() < 1 << 31 - shared_halves.GAIN)

    def step(self) -> Operations:
        widening = 0 if self.packs else 2
        return super().step() + Operations(next_loads=-(not self.packs), alu=widening - self.channels) * (
            1 / 4
        )

    def packed_weights(self, stored: Array) -> Array:
        halves = (256 * stored[:, 0::2] + stored[:, 1::2]).reshape(len(stored), self.channels // 2, -1, 2, 2)
        ordered = np.ascontiguousarray(halves.transpose(0, 2, 1, 4, 3).astype("<i2"))
        return ordered.reshape(len(stored), -1).view(np.uint8)

    def first_sums(self, bias: Array) -> Array:
        return np.stack([(bias[:, 0::2] << shared_halves.GAIN) + bias[:, 1::2], bias[:, 1::2]], 2)
