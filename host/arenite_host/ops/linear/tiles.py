"""Picks the register tile for a matrix product, and lays out the weights for it."""

import functools
from dataclasses import dataclass

import numpy as np

from arenite.kernels import tiles as forms
from arenite.kernels.matmul import SPREAD_BYTES
from arenite_host.graph.graph import Array
from arenite_host.ops.linear.requantise import Rounding, Sums, as_words
from arenite_host.program.memory import round_up
from arenite_host.program.target import Target

_WORK_AN_OUTPUT = 14
_SMALL_SCRATCH = 1536
_LARGEST_GROUP = 12_000
"""A tile's weights are paged in whole, so a wide tile is not worth it on very deep layers."""


@dataclass(frozen=True)
class Tile:
    form: int
    pixels: int
    channels: int
    longest_burst: int
    cost: float
    """Instructions for each product in the inner loop."""

    @property
    def is_unsigned(self) -> bool:
        return self.form in (forms.PLAIN_UNSIGNED, forms.PAIRS_UNSIGNED)

    def work(self, pixels: int, channels: int, depth: int) -> int:
        return int(pixels * (channels * (depth * self.cost + _WORK_AN_OUTPUT) + 4 * depth))

    @property
    def is_dual(self) -> bool:
        return self.form >= forms.DUAL


def _narrower(form: int, most_channels: int, longest_burst: int, product: float, load: float) -> list[Tile]:
    """One pixel, whose every value is loaded once for the tile's channels."""
    widths = [
        width for width in (most_channels, 8, 4, 2, 1) if 1 + (form >= forms.DUAL) <= width <= most_channels
    ]
    return [Tile(form, 1, width, longest_burst, product + load / width) for width in dict.fromkeys(widths)]


@functools.cache
def _tiles_for(target: Target) -> list[Tile]:
    """Each fills the core's registers, and no more. Thumb-1's bursts end where its offsets do."""
    if not target.cpu.registers:
        return _narrower(forms.PLAIN_UNSIGNED, 2, 4, 3, 1)
    match target.family:
        case "thumb1":
            return [
                Tile(forms.PAIRS_UNSIGNED, 2, 2, 16, 2.75),
                Tile(forms.PAIRS_UNSIGNED, 2, 1, 16, 3),
                *_narrower(forms.PLAIN_UNSIGNED, 4, 8, 3, 1.6),
                *_narrower(forms.DIRECT, 2, 8, 4, 2.6),
            ]
        case "stack":
            return [
                Tile(forms.PAIRS_UNSIGNED, 2, 4, 4, 9),
                Tile(forms.PAIRS_UNSIGNED, 2, 1, 4, 11),
                *_narrower(forms.PLAIN_UNSIGNED, 4, 4, 12, 6),
            ]
        case "riscv":
            return [
                Tile(forms.PAIRS, 4, 4, 8, 2.13),
                Tile(forms.PAIRS, 2, 4, 8, 2.38),
                Tile(forms.PAIRS, 4, 2, 8, 2.25),
                Tile(forms.PAIRS, 4, 1, 8, 2.5),
                Tile(forms.PAIRS_UNSIGNED, 4, 4, 8, 2.63),
                *_narrower(forms.PLAIN, 16, 8, 3, 1.4),
                *_narrower(forms.DIRECT, 16, 8, 3, 1.4),
            ]
    plain = [
        Tile(forms.PLAIN, 2, 4, 8, 1.75),
        Tile(forms.PLAIN, 4, 1, 8, 2.25),
        *_narrower(forms.PLAIN, 8, 8, 2, 1.4),
        *_narrower(forms.DIRECT, 8, 8, 2, 1.4),
    ]
    if not target.has_dsp:
        return plain
    return [
        Tile(forms.DUAL_STACKED, 3, 2, 32, 0.75),
        Tile(forms.DUAL, 3, 2, 32, 0.84),
        *_narrower(forms.DUAL_STACKED, 6, 32, 0.88, 0.5),
        *_narrower(forms.DUAL_DIRECT, 6, 32, 0.88, 1),
        *_narrower(forms.DUAL, 4, 16, 1.13, 0.5),
        *plain,
    ]


def _is_exact(tile: Tile, sums: Sums, is_unsigned: bool, weight_zero: int) -> bool:
    is_lowest = sums.weights + weight_zero == -128
    if not SPREAD_BYTES[tile.form] and (is_unsigned or weight_zero):
        return False
    if tile.form == forms.PAIRS:  # Two products of -128 by -128 would overflow their half.
        return bool(is_lowest.sum(1).max() < 2)
    if tile.form >= forms.DUAL_STACKED:
        return bool(not weight_zero and not is_lowest.any() and np.abs(sums.reach()).max() < 1 << 23)
    return True


def choose_tile(target: Target, sums: Sums, pixels: int, is_unsigned: bool, weight_zero: int) -> Tile:
    """`weight_zero` is what stands for zero among the weights, when they are taken as signed bytes."""
    channels, depth = sums.weights.shape

    def cost(tile: Tile) -> tuple[int, float]:
        """In instructions. Code and a large scratch are RAM, and count too, which tells in small layers."""
        spread = depth * SPREAD_BYTES[tile.form]
        running = round_up(pixels, tile.pixels) * (
            round_up(channels, tile.channels) * depth * tile.cost + 2 * bool(spread) * depth
        )
        code = tile.pixels * tile.channels * (min(tile.longest_burst, depth) * tile.cost + _WORK_AN_OUTPUT)
        ram = code + 8 * max(spread - _SMALL_SCRATCH, 0)
        return max(tile.channels * depth if tile.channels > 2 else 0, _LARGEST_GROUP), running + ram

    fitting = [tile for tile in _tiles_for(target) if tile.pixels <= pixels and tile.channels <= channels]
    return next(tile for tile in sorted(fitting, key=cost) if _is_exact(tile, sums, is_unsigned, weight_zero))


def choose_burst(tile: Tile, depth: int, can_pad: bool) -> int | None:
    """How many steps along the depth to unroll. Unpadded, it must divide the depth, if any does."""
    quantum = 4 if tile.is_dual else max(4 // tile.channels, 2 if tile.form == forms.PAIRS else 1)
    loop_cost = 5 / (tile.pixels * tile.channels * tile.cost)
    bursts = [
        each for each in range(quantum, tile.longest_burst + 1, quantum) if can_pad or depth % each == 0
    ]
    if not can_pad:  # Few kinds, so that layers can share code.
        bursts = [each for each in bursts if each == depth or each.bit_count() == 1]
    return min(bursts, key=lambda each: round_up(depth, each) * (1 + loop_cost / each), default=None)


def _weight_bytes(tile: Tile, stored: Array) -> Array:
    """`stored` is [group, channel, depth]."""
    groups, channels, depth = stored.shape
    if not tile.is_dual:
        ordered = stored.transpose(0, 2, 1) + 128 * tile.is_unsigned
    elif tile.form == forms.DUAL:
        ordered = stored.reshape(groups, channels, depth // 4, 4).transpose(0, 2, 1, 3)
    else:
        halves = (256 * stored[:, 0::2] + stored[:, 1::2]).reshape(groups, channels // 2, depth // 4, 2, 2)
        return (
            np.ascontiguousarray(halves.transpose(0, 2, 1, 4, 3).astype("<i2"))
            .reshape(groups, -1)
            .view(np.uint8)
        )
    return ordered.astype(np.uint8).reshape(groups, -1)


def _first_sums(tile: Tile, bias: Array, depth: int) -> Array:
    """`bias` is [group, channel]."""
    if tile.form in (forms.PAIRS, forms.PAIRS_UNSIGNED):
        surplus = forms.HALF_BIAS * (depth // 2) if tile.form == forms.PAIRS else 0
        return np.stack([bias - surplus + (bias << 16), bias], 2)
    if tile.form >= forms.DUAL_STACKED:
        return np.stack([(bias[:, 0::2] << forms.STACKED_GAIN) + bias[:, 1::2], bias[:, 1::2]], 2)
    return bias


def group_starts(tile: Tile, channels: range, count: int) -> Array:
    """The last group ends with the last channel, and so may repeat some."""
    return np.minimum(np.arange(channels.start, channels.stop, tile.channels), count - tile.channels)


def pack_groups(
    tile: Tile, sums: Sums, rounding: Rounding, starts: Array, depth: int, weight_zero: int
) -> bytes:
    """The `weights` of kernels/matmul.py, for the groups that start at these channels."""
    members = starts[:, None] + np.arange(tile.channels)
    weights = sums.weights[members]
    least_value = 0 if tile.is_unsigned else -128
    bias = (sums.bias - rounding.origin)[members] + (sums.inputs[0] - least_value) * weights.sum(2)
    stored = np.pad(weights, ((0, 0), (0, 0), (0, depth - weights.shape[2]))) + weight_zero
    offsets = (starts - starts[0]) * sums.requantise.dtype.itemsize
    parts = [
        as_words(_first_sums(tile, bias, depth)),
        _weight_bytes(tile, stored),
        as_words(offsets),
        as_words(rounding.words[members]),
    ]
    return np.hstack(parts).tobytes()
