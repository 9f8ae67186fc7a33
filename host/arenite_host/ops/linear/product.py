"""A layer with constant weights, as the forms see it. A matrix product is a convolution one pixel wide."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from arenite_host.chips import Cpu
from arenite_host.graph.graph import Array, Operator
from arenite_host.ops.arithmetic import limits
from arenite_host.ops.linear.geometry import Window, operands
from arenite_host.ops.linear.requantise import Requantise, Rounding, Sums, choose_rounding, uniform_rounding
from arenite_host.ops.linear.scaling import applied_zero_point, weight_zero_point
from arenite_host.ops.lowering import Lowering


def make_sums(
    weights: Array, bias: Array | None, dtype: DTypeLike, zero_point: int, requantise: Requantise
) -> Sums:
    """`dtype` and `zero_point` are the input's."""
    low, high = limits(np.dtype(dtype))
    biases = np.zeros(len(weights), np.int64) if bias is None else bias.astype(np.int64).ravel()
    return Sums(weights.astype(np.int64), biases, (low - zero_point, high - zero_point), requantise)


def sums_of(op: Operator) -> Sums:
    """A row of weights is in the order of a window: down, across, and then the input's channels."""
    x, weights, bias = operands(op)
    values = weights.value.astype(np.int64) - weight_zero_point(op)
    is_depthwise = op.kind == "DEPTHWISE_CONV_2D"
    rows = values.reshape(-1, values.shape[-1]).T if is_depthwise else values.reshape(len(values), -1)
    return make_sums(
        rows, bias.value if bias else None, x.dtype, applied_zero_point(op, x), Requantise.of(op)
    )


@dataclass(frozen=True)
class Scatter:
    """How far apart a layer's output pixels and rows are, in bytes, when others lie between them."""

    pixel_bytes: int
    row_bytes: int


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
    groups: int = 1
    """The channels are in this many groups, each made from the same group of the input's."""
    scatter: Scatter | None = None
    is_shared: bool = False
    """Other layers have the same weights."""

    @classmethod
    def of(cls, op: Operator, window: Window, ctx: Lowering) -> Self:
        x, weights, _ = operands(op)
        sums, weight_zero = ctx.once(sums_of, op), weight_zero_point(op) - 128 * (weights.dtype.kind == "u")
        groups = window.height * window.width * window.in_channels // max(sums.weights.shape[1], 1)
        layer = cls(ctx.target.cpu, window, sums, x.dtype, weight_zero, groups)
        return layer if layer.shares_constants else replace(layer, sums=sums.tamed)

    @property
    def shares_constants(self) -> bool:
        """With one pixel, constants are a large part of what is stored, and few layers share its kernel."""
        return self.window.out_height * self.window.out_width == 1 and self.sums.requantise.is_uniform

    @property
    def is_depthwise(self) -> bool:
        return self.groups == self.window.in_channels > 1

    @property
    def is_ordinary(self) -> bool:
        """An 8-bit matrix product or convolution, neither grouped nor transposed."""
        return self.dtype.itemsize == 1 and self.groups == 1 and not self.scatter

    @property
    def group_inputs(self) -> int:
        return self.window.in_channels // self.groups

    @property
    def group_outputs(self) -> int:
        return self.window.out_channels // self.groups

    @property
    def pixel_step(self) -> int:
        """In the output, in bytes."""
        return self.scatter.pixel_bytes if self.scatter else self.window.out_channels * self.output_bytes

    def first_sums(self, least_value: int) -> Array:
        """Each channel's, if the least input is taken as this, and the sum goes to `rounding`."""
        sums = self.sums
        return np.asarray(
            sums.bias - self.rounding.origin + (sums.inputs[0] - least_value) * sums.weights.sum(1)
        )

    @functools.cached_property
    def rounding(self) -> Rounding:
        """For the forms that requantise with kernels/requantise.py."""
        choose = uniform_rounding if self.shares_constants else choose_rounding
        return choose(self.sums, self.cpu, self.is_shared)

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
