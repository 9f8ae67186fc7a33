"""Signed pairs, on the unsigned weights that zero skipping has. The proof is the same."""

from collections.abc import Iterator
from typing import Self

from arenite.kernels.forms import offset_pairs
from arenite_host.ops.linear.cost import Operations
from arenite_host.ops.linear.forms.signed_pairs import SignedPairs
from arenite_host.ops.linear.product import Product


class OffsetPairs(SignedPairs):
    micro = offset_pairs
    packed_bytes = 3
    weight_offset = 128

    @classmethod
    def tiles(cls, layer: Product) -> Iterator[Self]:
        for form in super().tiles(layer):
            yield from (cls(layer, form.pixels, form.channels, weight_bytes=size) for size in (1, 2))

    def step(self) -> Operations:
        return super().step() + Operations(loads=self.pixels / 4)

    def packing(self) -> Operations:
        return super().packing() + Operations(stores=0.25, alu=0.5)
