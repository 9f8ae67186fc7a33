"""One product for each multiply. It is exact for every layer, so there is always a form."""

from collections.abc import Iterator
from typing import Self

from arenite.kernels.forms import scalar
from arenite_host.ops.linear.cost import Operations, loads, multiply_adds
from arenite_host.ops.linear.forms.tiled import Tiled
from arenite_host.ops.linear.product import Product


class Scalar(Tiled):
    micro = scalar
    packed_bytes = 1
    longest_unroll = 8

    @classmethod
    def tiles(cls, layer: Product) -> Iterator[Self]:
        yield from (
            cls(layer, 1, channels, packs) for channels in (16, 8, 4, 2, 1) for packs in (True, False)
        )
        yield from (cls(layer, 2, 4), cls(layer, 4, 1))

    @property
    def is_unsigned(self) -> bool:
        return self.packs and not self.layer.cpu.has_signed_loads

    @property
    def registers(self) -> int:
        needs_offsets = not (self.is_unsigned or self.layer.cpu.has_signed_loads)
        return self.pixels * (self.channels + 1) + 3 + needs_offsets

    def step(self) -> Operations:
        cpu, is_signed = self.layer.cpu, not self.is_unsigned
        weights = loads(1, cpu, is_signed) * (self.channels - 1) + Operations(stalls=self.channels)
        return (
            loads(self.pixels + 1, cpu, is_signed) + weights + multiply_adds(self.pixels * self.channels, cpu)
        )

    def packing(self) -> Operations:
        return Operations(loads=1, stores=1, alu=2, stalls=1)
