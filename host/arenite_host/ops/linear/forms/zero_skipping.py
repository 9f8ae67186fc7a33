"""Skips the inputs that are at their zero point, and falls back on a tiled form where too few are.

Exact for every layer whose zero point is its least input, as after a ReLU: the kernel itself cuts its lists
where a lane could overflow.
"""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from arenite.kernels.linear.forms import zero_skipping
from arenite.kernels.linear.forms.zero_skipping import LIST_UNROLL, RUN_TOTAL, Skipping
from arenite_host.ops.linear.forms.channel_pairs import ChannelPairs
from arenite_host.ops.linear.forms.form import Divisible, Part
from arenite_host.ops.linear.forms.offset_pairs import OffsetPairs
from arenite_host.ops.linear.forms.pairs import Pairs
from arenite_host.ops.linear.forms.scalar import Scalar
from arenite_host.ops.linear.forms.tiled import Tiled
from arenite_host.ops.linear.product import Product
from arenite_host.ops.linear.requantise import as_words
from arenite_host.program.memory import WORD, round_up
from arenite_host.program.operations import Operations, loop
from arenite_host.program.program import Argument, Kernel

_TYPICAL_VALUE = 20
"""After a ReLU, most values are far below the largest."""
_LEAST_CHANNELS = 8
"""An input with fewer is a picture or the like, and has no zeros."""
_WASTE = 0.02
"""The share of a dense input's time that may go on lists that are given up."""
_LONGEST_LIST = 1.25
"""In entries for each value."""
_UNTIMED = 4
"""The words of a list's head and end."""
_LARGEST_OFFSET = 0xFFFF


def _typical_share(channels: int) -> float:
    """Of the values that are not zero: about half, and fewer in wide layers, whose channels specialise."""
    return min(max(1.3 - 0.15 * math.log2(channels), 0.4), 1)


class _Budget(NamedTuple):
    """In entries of a list. Skipping has what each means."""

    fair: int
    cost: int
    allowance: float


@dataclass(frozen=True)
class ZeroSkipping(Divisible):
    dense: Tiled

    is_upgrade = True
    repeats_channels = True

    @classmethod
    def suits(cls, layer: Product) -> bool:
        channels = layer.window.in_channels
        return (
            layer.is_ordinary
            and layer.sums.inputs[0] == 0
            and channels >= _LEAST_CHANNELS
            and layer.depth % LIST_UNROLL == 0
        )

    @classmethod
    def candidates(cls, layer: Product) -> Iterator[Self]:
        cpu = layer.cpu
        if cpu.has_multiply_add or cpu.keeps_variables_in_memory:
            return
        for form in (
            form for kind in (Scalar, Pairs, OffsetPairs, ChannelPairs) for form in kind.candidates(layer)
        ):
            for channels in (16, 8, 4):
                # Lanes need registers. Where there are many, so do most of the sums.
                lanes = channels // 2 + (6 if form.weight_bytes == 1 else 4)
                if (
                    lanes + (channels - 4) * (channels > 8) <= cpu.registers
                    and form.channels <= channels <= layer.window.out_channels
                    and form.channels * form.pixels >= 4
                    and form.packs
                    and channels * form.weight_bytes * layer.depth <= _LARGEST_OFFSET
                ):
                    yield cls(layer, replace(form, shared_stride=channels))

    def is_exact(self) -> bool:
        return self.dense.is_exact()

    @property
    def channel_granule(self) -> int:
        return self.dense.shared_stride

    @property
    def band_height(self) -> int:
        return self.dense.band_height

    @property
    def column_granule(self) -> int:
        return self.dense.pixels if self.band_height == 1 else 0

    @property
    def least_rows(self) -> int:
        return self.dense.least_rows

    @property
    def _entries(self) -> int:
        """In a turn. Two share the branch that ends it, unless the CPU predicts that."""
        return 1 if self.layer.cpu.timings.predicts_loops else 2

    @property
    def growth(self) -> float:
        return self.dense.growth

    @functools.cached_property
    def _entry(self) -> Operations:
        lanes = Operations(multiplies=1, alu=1) + (
            Operations(loads=1) if self.growth > 1 else Operations(loads=0.5, alu=1)
        )
        return (
            lanes * (self.channel_granule // 2)
            + Operations(loads=2, alu=1)
            + Operations(alu=2, branches=1) * (1 / self._entries)
        )

    @functools.cached_property
    def _run(self) -> Operations:
        return (
            Operations(loads=1, stores=1, alu=2.5) * self.channel_granule
            + loop(2)
            + self._entry * ((self._entries - 1) / 4)
        )

    @functools.cached_property
    def _finish(self) -> Operations:
        rounding = self.layer.rounding
        each = rounding.operations + Operations(loads=3 + rounding.held_words, stores=2.5, alu=3)
        return each * self.channel_granule + loop(8) * 2

    def _listing(self, entries: float) -> Operations:
        depth = self.layer.depth
        scanning = Operations(loads=1, alu=2.5, branches=0.5) * depth + loop(2) * (depth / LIST_UNROLL + 8)
        return scanning + Operations(stores=1, alu=6) * entries

    def _sparse(self, channels: int, entries: float, runs: float) -> Operations:
        """For one tile, whose pixels each have this many."""
        group = self._entry * (entries + (self._entries - 1) / 2) + self._run * runs + self._finish
        pixel = self._listing(entries + 2 * runs) + group * -(-channels // self.channel_granule)
        return (pixel + self.dense.gathering * self.dense.gathers) * self.dense.pixels

    def _slowest_lists(self, channels: int, size: float) -> list[Operations]:
        """Of small values, in one run; and of large ones, each with a run that takes two entries more."""
        return [self._sparse(channels, size, 1), self._sparse(channels, size / 3, 1 + size / 3)]

    def _dense(self, channels: int) -> Operations:
        """For one tile."""
        tiles = round_up(channels, self.channel_granule) // self.dense.channels
        return self.dense.tile_operations(tiles * self.dense.channels) + loop(4) * tiles

    @functools.cached_property
    def _budget(self) -> Callable[[int], _Budget]:
        return functools.cache(self._work_out_budget)

    def _work_out_budget(self, channels: int) -> _Budget:
        cpu, depth, pixels = self.layer.cpu, self.layer.depth, self.dense.pixels
        dense = self._dense(channels).cycles(cpu)
        empty = self._sparse(channels, 0, 1).cycles(cpu)
        full = max(each.cycles(cpu) for each in self._slowest_lists(channels, depth))
        entry = (full - empty) / depth / pixels
        fair = min(((1 + _WASTE) * dense - empty) / entry / pixels, _LONGEST_LIST * depth) + _UNTIMED
        cost = math.ceil(self._listing(depth).cycles(cpu) / entry)
        return _Budget(max(int(fair), _UNTIMED), cost, max(int(WORD * _WASTE * dense / entry), 1) / WORD)

    def some_operations(self, rows: int, columns: int, channels: int) -> Operations:
        """It may end in debt by one tile's lists."""
        tiles, budget = -(-rows * columns // self.dense.pixels), self._budget(channels)
        trying = self._listing(self.layer.depth) * self.dense.pixels
        tries = (tiles - 1) * min(budget.allowance / (budget.cost * self.dense.pixels), 1)
        dense = self._dense(channels) * tiles + trying * tries
        sparse = (each * tiles for each in self._slowest_lists(channels, budget.fair - _UNTIMED))
        return max(dense, *sparse, key=lambda each: each.instructions) + trying

    def typical_operations(self, rows: int, channels: int) -> Operations:
        entries = _typical_share(self.layer.window.in_channels) * self.layer.depth
        runs = 0.5 + entries * _TYPICAL_VALUE / RUN_TOTAL
        if entries + 2 * runs > self._budget(channels).fair:
            return self.operations(rows, channels)
        return self._sparse(channels, entries, runs) * -(
            -rows * self.layer.window.out_width // self.dense.pixels
        )

    @property
    def code(self) -> float:
        return (
            self.dense.code
            + (self._entry * self._entries + self._run + self._finish).instructions
            + 170
            + 80 * (self._entries - 1)
        )

    @functools.cached_property
    def _most_entries(self) -> int:
        budget = self._budget(self.layer.window.out_channels)
        return budget.fair + min(budget.cost, self.layer.depth // 8)

    @property
    def scratch_bytes(self) -> int:
        # A list's length is tested once a turn, in which each value may end a run and pad it.
        words = self.dense.pixels * self._most_entries + 4 * LIST_UNROLL + 2 * _UNTIMED
        return WORD + max(self.dense.scratch_bytes, self.dense.gathered_bytes + WORD * words)

    @property
    def kernel(self) -> Kernel:
        return zero_skipping.skip_in_windows if self.dense.gathers else zero_skipping.skip_in_rows

    def pack(self, channels: range) -> bytes:
        layer, dense = self.layer, self.dense
        members = dense.members(channels, self.channel_granule)
        fours = layer.first_sums(0)[members].reshape(-1, 4)
        lanes = (fours if self.growth > 1 else fours[:, [0, 2, 1, 3]]).reshape(len(members), -1, 2)
        parts = [
            (members[:, 0] - members[0, 0]) * layer.output_bytes,
            np.stack([lanes[..., 0] + (lanes[..., 1] << 16), lanes[..., 1]], 2),
            dense.first_sums(layer.first_sums(0 if dense.is_unsigned else -128)[members]),
            layer.rounding.of_tiles(members),
        ]
        groups = np.hstack([*map(as_words, parts), dense.packed_weights(dense.stored[members])])
        return groups.tobytes() + layer.rounding.after_tiles

    def arguments(self, part: Part) -> dict[str, Argument]:
        budget = self._budget(len(part.channels))
        fair = min(budget.fair, self._most_entries)
        skipping = Skipping(
            depth=self.layer.depth,
            fair=WORD * fair,
            most=WORD * min(fair + budget.cost, self._most_entries),
            list_cost=WORD * budget.cost,
            allowance=int(WORD * budget.allowance),
            entries=self._entries,
            flip=0 if self.layer.is_unsigned else 0x80,
        )
        return self.dense.arguments(part) | {"column": part.columns.start, "skipping": skipping}
