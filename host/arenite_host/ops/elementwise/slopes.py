"""Quantised functions that are a straight line on each side of zero: requantising, the ReLUs and ABS."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arenite.kernels.convert import Line, requantise
from arenite.kernels.operands import Output
from arenite_host.graph.graph import Array, Operator, Tensor
from arenite_host.graph.quantisation import quantise_multiplier
from arenite_host.ops.arithmetic import limits, rescale, widen, wrap
from arenite_host.ops.definition import Rule
from arenite_host.ops.element_types import element_kind
from arenite_host.ops.elementwise.conditions import shiftable
from arenite_host.ops.elementwise.quantised_pairs import factor_of
from arenite_host.ops.lowering import Lowering


@dataclass(frozen=True)
class Slopes:
    """clamp(slope * ((x - input_zero) << left) + zero_point, *bounds)."""

    input_zero: int
    zero_point: int
    bounds: tuple[int, int]
    positive: float
    negative: float
    negative_sign: int = 1
    """Applied after rounding, where the sign of `negative` is applied before."""
    left: int = 0

    @classmethod
    def straight(cls, x: Tensor, y: Tensor, slope: float) -> "Slopes":
        return cls(x.zero_point, y.zero_point, limits(y.dtype), slope, slope)

    def apply(self, values: Array) -> Array:
        steps = wrap((widen(values) - self.input_zero) << self.left)
        above = rescale(steps, *quantise_multiplier(self.positive))
        below = rescale(steps, *quantise_multiplier(self.negative)) * self.negative_sign
        return np.asarray(np.clip(wrap(np.where(steps < 0, below, above) + self.zero_point), *self.bounds))

    def lower(self, ctx: Lowering, x: Tensor, y: Tensor) -> None:
        line = Line(self.input_zero, self.left, factor_of(self.negative), self.negative_sign)
        output = Output(factor_of(self.positive), self.zero_point, *self.bounds)
        ctx.pointwise(
            requantise,
            y,
            {"src": x},
            60,
            kind=element_kind(x.dtype),
            width=y.dtype.itemsize,
            line=line,
            output=output,
        )


def gentle(slopes: Callable[[Operator], Slopes]) -> Rule:
    """For an operator whose input has a scale."""
    return shiftable(
        lambda op: (
            [slopes(op).positive, slopes(op).negative]
            if op.input(0).scale and not op.input(0).is_float
            else []
        )
    )
