"""What the forms share that requantise four sums at once, with kernels/vectors.py."""

import functools
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from arenite.kernels.intrinsics import vectors
from arenite_host.graph.graph import Array
from arenite_host.ops.linear.forms.form import Form
from arenite_host.ops.linear.product import Product
from arenite_host.ops.linear.requantise import as_words
from arenite_host.program.operations import Operations


@dataclass(frozen=True)
class VectorForm(Form):
    repeats_channels = True
    is_for_depthwise: ClassVar[bool]

    @classmethod
    def suits(cls, layer: Product) -> bool:
        return (
            layer.cpu.has(vectors.dot_byte_lanes)
            and (layer.is_depthwise if cls.is_for_depthwise else layer.is_ordinary)
            and layer.dtype == np.int8
            and layer.output_bytes <= 2
            and not layer.weight_zero
        )

    def is_exact(self) -> bool:
        """Each step is TFLite's own, so long as none wraps."""
        sums = self.layer.sums
        shifts = sums.requantise.shifts
        return bool(
            shifts.min() >= -31 and (np.abs(sums.reach).max(1) < 1 << 30 >> np.maximum(shifts, 0)).all()
        )

    @functools.cached_property
    def scaling(self) -> vectors.Scaling:
        requantise = self.layer.sums.requantise
        return vectors.Scaling(int(requantise.zero_point > requantise.low), int(requantise.shifts.max() >= 0))

    @property
    def requantising(self) -> Operations:
        """Of four sums, once their factors are loaded."""
        negatives, left = self.scaling.keeps_negatives, self.scaling.shifts_left
        return Operations(multiplies=1, alu=4 + left + negatives * (2 + left))

    @property
    def limits(self) -> bytes:
        requantise = self.layer.sums.requantise
        return np.repeat([requantise.zero_point, requantise.low, requantise.high], 4).astype("<i4").tobytes()

    def biases(self, fours: Array) -> Array:
        """For inputs as they are stored. `fours` has four channels for each group."""
        sums = self.layer.sums
        return as_words((sums.bias - self.layer.zero_point * sums.weights.sum(1))[fours])

    def factors(self, fours: Array) -> Array:
        requantise = self.layer.sums.requantise
        parts = [requantise.multipliers, np.minimum(requantise.shifts, 0), np.maximum(requantise.shifts, 0)]
        return np.hstack([as_words(each[fours]) for each in parts[: 2 + self.scaling.shifts_left]])
