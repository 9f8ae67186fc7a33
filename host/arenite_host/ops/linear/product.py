"""A layer with constant weights, as the forms see it. A matrix product is a convolution one pixel wide."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from arenite_host.graph.graph import Operator
from arenite_host.ops.linear.geometry import Window
from arenite_host.ops.linear.requantise import Rounding, Sums, choose_rounding
from arenite_host.ops.linear.scaling import weight_zero_point
from arenite_host.ops.linear.sums import sums_of
from arenite_host.program.target import Cpu


@dataclass(frozen=True)
class Product:
    cpu: Cpu
    window: Window
    sums: Sums
    """A channel's weights are in the order of a window: down, across, and then the input's channels."""
    dtype: np.dtype[Any]
    """The input's."""
    weight_zero: int = 0
    """What stands for zero among the weights, when they are taken as signed bytes."""
    is_depthwise: bool = False

    @classmethod
    def of(cls, op: Operator, window: Window, cpu: Cpu) -> Self:
        weight_zero = weight_zero_point(op) - 128 * (op.input(1).dtype.kind == "u")
        is_depthwise = op.kind == "DEPTHWISE_CONV_2D" and not window.in_channels == 1 < window.out_channels
        return cls(cpu, window, sums_of(op).tamed(), op.input(0).dtype, weight_zero, is_depthwise)

    @functools.cached_property
    def rounding(self) -> Rounding:
        """For the forms that requantise with kernels/requantise.py."""
        return choose_rounding(self.sums, self.cpu)

    @property
    def depth(self) -> int:
        return int(self.sums.weights.shape[1])

    @property
    def is_unsigned(self) -> bool:
        return self.dtype.kind == "u"

    @property
    def zero_point(self) -> int:
        """The input's."""
        return int(np.iinfo(self.dtype).min - self.sums.inputs[0])

    @property
    def output_bytes(self) -> int:
        """Of one value."""
        return self.sums.requantise.dtype.itemsize


def row_window(rows: int, depth: int, channels: int) -> Window:
    return Window(1, rows, 1, depth, rows, 1, channels, 1, 1, 1, 1, 1, 1, 0, 0)
