"""A plane filtered with one product for each multiply. Exact for every layer."""

import numpy as np

from arenite.kernels.forms import plane_scalar
from arenite_host.graph.graph import Array
from arenite_host.ops.linear.cost import Operations, loads, multiply_adds
from arenite_host.ops.linear.forms.planar import Planar


class PlaneScalar(Planar):
    micro = plane_scalar
    is_possible = True

    @property
    def value_bytes(self) -> int:
        return self.layer.dtype.itemsize

    @property
    def is_unsigned(self) -> bool:
        return not self.layer.cpu.has_signed_loads

    @property
    def registers(self) -> int:
        if self.is_unsigned:
            return self.tile + (3 if self.holds_weights else 4)
        # Where they fit beside the sums, the weights keep their registers.
        return self.tile + self.span(self.tile) + (3 if self.layer.cpu.registers < 20 else 14)

    def filtering(self, outputs: int) -> Operations:
        cpu, taps = self.layer.cpu, self.layer.window.width
        values = loads(1, cpu) * (outputs * taps) if self.is_unsigned else loads(self.span(outputs), cpu)
        weights = loads(1, cpu, is_signed=not self.holds_weights) * taps
        return values + weights + multiply_adds(outputs * taps, cpu)

    def packed_rows(self, weights: Array) -> Array:
        return np.ascontiguousarray(weights.astype(f"<i{self.weight_bytes}")).view(np.uint8)
