"""Chooses the quickest way to requantise a layer's sums that is provably exact for it."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from arenite.kernels.intrinsics import multiply_high
from arenite.kernels.linear import requantise as kinds
from arenite_host.chips import Cpu
from arenite_host.graph.graph import Array, Operator
from arenite_host.graph.quantisation import output_range
from arenite_host.ops.arithmetic import limits, rescale, rescale_wide
from arenite_host.ops.linear.scaling import applied_zero_point, has_wide_sums, output_multipliers
from arenite_host.program.operations import Operations

_ONE_SHIFT_SUMS = 1 << 29
"""Four times a sum must fit a word."""


@dataclass(frozen=True)
class Requantise:
    multipliers: Array
    """One for each channel, as are the shifts."""
    shifts: Array
    zero_point: int
    low: int
    high: int
    dtype: np.dtype[Any]
    is_wide: bool = False
    """Sums have 64 bits, and are rounded once."""

    @classmethod
    def of(cls, op: Operator) -> Self:
        zero_point = applied_zero_point(op, op.output)
        return cls(*output_multipliers(op), zero_point, *output_range(op), op.output.dtype, has_wide_sums(op))

    def apply(self, sums: Array) -> Array:
        """`sums` has a row for each channel."""
        scaled = (rescale_wide if self.is_wide else rescale)(
            sums, self.multipliers[:, None], self.shifts[:, None]
        )
        return np.asarray(np.clip(scaled + self.zero_point, self.low, self.high))

    @property
    def is_uniform(self) -> bool:
        return not (np.ptp(self.multipliers) or np.ptp(self.shifts))

    @property
    def is_full_range(self) -> bool:
        return (self.low, self.high) == limits(self.dtype)


@dataclass(frozen=True)
class Sums:
    """Each channel's `bias + weights @ (x - zero point)`, and what is made of it."""

    weights: Array
    """int64, with a row for each channel, and less their zero point."""
    bias: Array
    inputs: tuple[Any, Any]
    """The least and greatest of `x - zero point`: numbers, or arrays that broadcast with the weights."""
    requantise: Requantise

    @functools.cached_property
    def reach(self) -> Array:
        """The least and the greatest sum of each channel, as two columns."""
        ends = [self.weights * end for end in self.inputs]
        return np.stack([self.bias + pick(*ends).sum(1) for pick in (np.minimum, np.maximum)], 1)

    @property
    def is_long(self) -> bool:
        """A sum can outgrow a word, and must not wrap."""
        return self.requantise.is_wide and bool(np.abs(self.reach).max() >= 1 << 31)

    def output_bounds(self) -> Array:
        """Each channel's least and greatest output. Outputs rise with the sums, unless those wrap."""
        reach, scaling = self.reach, self.requantise
        may_wrap = np.abs(reach).max(1) >= (1 << 31) - (1 << 16) >> np.maximum(scaling.shifts, 0)
        return np.where(may_wrap[:, None], [scaling.low, scaling.high], scaling.apply(reach))

    @functools.cached_property
    def tamed(self) -> "Sums":
        """The same outputs, with ordinary numbers for constant channels, whose own are often extreme."""
        least, greatest = self.output_bounds().T
        is_constant, scaling = least == greatest, self.requantise
        eighth = replace(
            scaling,
            multipliers=np.where(is_constant, 1 << 30, scaling.multipliers),
            shifts=np.where(is_constant, -2, scaling.shifts),
        )
        bias = np.where(is_constant, 8 * (least - scaling.zero_point), self.bias)
        return Sums(self.weights * ~is_constant[:, None], bias, self.inputs, eighth)


@dataclass(frozen=True)
class Rounding:
    """One of the kinds in kernels/requantise.py, with a layer's constants for it."""

    kind: int
    words: Array
    """A row of constants for each channel."""
    origin: Array
    """What the kind wants taken from each channel's sum."""
    scaling: Requantise
    operations: Operations
    """For one output, at the most."""
    held_words: int = 0
    """Those that are loaded once for all of a channel's outputs in a tile."""
    is_uniform: bool = False

    def record(self, variant: int = 0) -> kinds.Rounding:
        scaling, variant = self.scaling, 2 * variant + self.scaling.is_full_range
        return kinds.Rounding(self.kind, scaling.low, scaling.high, variant, int(self.is_uniform))

    def of_tiles(self, members: Array) -> Array:
        """The constants that are stored with each of these [tile, channel]."""
        return self.words[members[:, :0] if self.is_uniform else members]

    @property
    def after_tiles(self) -> bytes:
        """The constants that all tiles share."""
        return as_words(self.words[:1]).tobytes() if self.is_uniform else b""


def _high_product(cpu: Cpu) -> Operations:
    return Operations(multiplies=1) if cpu.has(multiply_high) else Operations(2, 0, 2, multiplies=4, alu=16)


def _limit(cpu: Cpu) -> Operations:
    """One end of the output's range."""
    return Operations(alu=3) if cpu.has_select else Operations(alu=2, branches=1)


def _one_shift(sums: Sums, cpu: Cpu) -> Rounding | None:
    """Exact by algebra, so long as no step overflows."""
    scaling = sums.requantise
    right = -scaling.shifts
    offsets = 1 + (1 << np.clip(right, 0, 40)) + (scaling.zero_point << np.clip(right + 1, 0, 40))
    if right.min() < 1 or np.abs(offsets).max() >= 1 << 30 or np.abs(sums.reach).max() >= _ONE_SHIFT_SUMS:
        return None
    operations = _high_product(cpu) + Operations(alu=3) + _limit(cpu) * 2
    if scaling.zero_point > scaling.low:
        kind, operations = kinds.ONE_SHIFT_SIGNED, operations + Operations(alu=3)
    else:
        kind = kinds.ONE_SHIFT if cpu.has_select or not cpu.has(multiply_high) else kinds.ONE_SHIFT_SKIPPING
    words = np.stack([scaling.multipliers, offsets, right + 1], 1)
    return Rounding(kind, words, 0 * right, scaling, operations, held_words=3)


def _thresholds(scaling: Requantise) -> Array:
    """The least sum that gives each output above the lowest. Only a guess, until `_fitted` checks it."""
    right = np.clip(-scaling.shifts, 0, 22)[:, None]
    levels = np.arange(scaling.low + 1, scaling.high + 1) - scaling.zero_point
    halves = (1 << right) >> 1
    least_products = ((levels << right) - halves + ((levels <= 0) & (right > 0)) << 31) - (1 << 30)
    slopes = np.maximum(scaling.multipliers << np.clip(scaling.shifts, 0, 8), 1)
    return np.asarray(-(-least_products // slopes[:, None]))


def _fitted(sums: Sums) -> Rounding | None:
    """A straight line for each channel, checked on both sides of every step in the output.

    That is a proof, since the line and the true output both rise with the sum.
    """
    scaling, reach = sums.requantise, sums.reach
    if (
        scaling.low == scaling.high
        or (np.abs(reach).max(1) >= 1 << 30 >> np.maximum(scaling.shifts, 0)).any()
    ):
        return None
    steps = _thresholds(scaling)
    first = np.clip(steps[:, :1] - 1, reach[:, :1], reach[:, 1:])
    last = np.clip(steps[:, -1:] - 1, first, reach[:, 1:])
    ends = [reach, first, last + 1, 0 * first, 0 * first - 1]
    points = np.sort(np.clip(np.hstack([steps - 1, steps, *ends]), reach[:, :1], reach[:, 1:]), 1)
    outputs = scaling.apply(points)
    if ((np.diff(points) > 1) & (np.diff(outputs) != 0)).any():
        return None

    bits = kinds.FITTED_BITS + kinds.FINE_BITS
    exact = np.ldexp(scaling.multipliers.astype(np.float64), scaling.shifts + bits - 31)
    slopes = np.round(np.minimum(exact, 1 << 42)).astype(np.int64)[:, None]
    coarse, fine = np.divmod(slopes, 1 << kinds.FINE_BITS)
    if ((last - first) * fine).max() >= 1 << 32:
        return None
    along, is_inside = points - first, (first <= points) & (points <= last)
    line = along * coarse + (along * fine >> kinds.FINE_BITS)
    needed = (outputs << kinds.FITTED_BITS) - line
    for kind, is_negative in ((kinds.FITTED, np.zeros_like(is_inside)), (kinds.FITTED_SIGNED, points < 0)):
        above, below = (
            np.where(is_inside & side, needed, -(1 << 40)).max(1, keepdims=True)
            for side in (~is_negative, is_negative)
        )
        fitted = line + np.where(is_negative, below, above) >> kinds.FITTED_BITS
        if np.array_equal(
            np.where(is_inside, fitted, np.where(along < 0, scaling.low, scaling.high)), outputs
        ):
            words = np.hstack([last + 1 - first, coarse, fine, above, -first, below])
            count = kinds.WORDS[kind]
            operations = Operations(loads=count, multiplies=2, alu=3 + count, branches=1)
            return Rounding(kind, words[:, :count], first[:, 0], scaling, operations)
    return None


def _general(scaling: Requantise, cpu: Cpu) -> Rounding:
    zeros = np.zeros_like(scaling.shifts)
    words = np.stack([scaling.multipliers, scaling.shifts, zeros + scaling.zero_point], 1)
    operations = _high_product(cpu) + Operations(loads=3, multiplies=1, alu=20) + _limit(cpu) * 3
    return Rounding(kinds.GENERAL, words, zeros, scaling, operations)


def _wide(scaling: Requantise, cpu: Cpu) -> Rounding:
    """Exact by algebra, for the layers that `can_round` passes and sums that fit a word."""
    right = -1 - scaling.shifts
    multipliers = np.minimum(scaling.multipliers + (1 << 15) >> 16, 0x7FFF)
    words = np.stack([multipliers, (1 << right - 1) + (scaling.zero_point << right), right], 1)
    product = Operations(multiplies=1) if cpu.has(multiply_high) else Operations(loads=3, multiplies=2, alu=6)
    return Rounding(kinds.WIDE, words, 0 * right, scaling, product + Operations(alu=3) + _limit(cpu) * 2, 3)


def can_round(scaling: Requantise) -> bool:
    """A wide sum's scale must be below a quarter, and its zero point fit a word before the last shift."""
    shifts = scaling.shifts
    return not scaling.is_wide or bool(
        shifts.max() <= -2 and abs(scaling.zero_point) << -int(shifts.min()) < 1 << 29
    )


def choose_rounding(sums: Sums, cpu: Cpu, is_compact: bool = False) -> Rounding:
    """A fitted line is quicker on a CPU with no long multiply, but has up to twice the constants."""
    if sums.requantise.is_wide:
        return _wide(sums.requantise, cpu)
    wants_line = not (is_compact or cpu.has(multiply_high)) and sums.requantise.dtype.itemsize == 1
    return (_fitted(sums) if wants_line else None) or _one_shift(sums, cpu) or _general(sums.requantise, cpu)


def uniform_rounding(sums: Sums, cpu: Cpu, is_compact: bool) -> Rounding:
    """One set of constants, for channels that all have one scale."""
    scaling, reach, count = sums.requantise, sums.reach, len(sums.bias)
    first = replace(scaling, multipliers=scaling.multipliers[:1], shifts=scaling.shifts[:1])
    any_sum = Sums(np.ones((1, 1), np.int64), np.zeros(1, np.int64), (reach.min(), reach.max()), first)
    one = choose_rounding(any_sum, cpu, is_compact)
    words, origin = one.words.repeat(count, 0), one.origin.repeat(count)
    return replace(one, words=words, origin=origin, scaling=scaling, is_uniform=True)


def as_words(values: Array) -> Array:
    """A row of wrapped words for each row, as bytes."""
    return np.ascontiguousarray(values.astype("<i4")).reshape(len(values), -1).view(np.uint8)
