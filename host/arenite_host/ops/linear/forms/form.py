"""A form is one way to do one layer. docs/internals/kernels.md says how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from arenite_host.graph.graph import Array
from arenite_host.ops.linear.product import Product
from arenite_host.program.memory import WORD, Access
from arenite_host.program.operations import Operations
from arenite_host.program.program import Argument, Kernel


@dataclass(frozen=True)
class Part:
    """What one call does."""

    rows: range
    channels: range
    """These two are of the output."""
    src: Access
    """The input rows under them, with all their channels."""
    dst: Access
    """From the first channel that `first_channel` gives."""
    in_rows: int
    top: int
    """The row of `src` at which the first window starts. It is negative in the padding."""
    weights: Access
    scratch: Access
    """All that a call may write besides `dst`. Nothing in it lasts from one call to the next."""
    columns: range = range(0)
    """Of the output. They are all, unless the form is Divisible; `dst` starts at column 0 even then."""


@dataclass(frozen=True)
class Form(ABC):
    layer: Product

    repeats_channels: ClassVar[bool] = False
    """Its last group of channels repeats some of the one before, to be whole."""

    @classmethod
    def suits(cls, layer: Product) -> bool:
        """The layers that it is for: unless it says otherwise, 8-bit convolutions and matrix products."""
        return layer.is_ordinary

    @classmethod
    @abstractmethod
    def candidates(cls, layer: Product) -> Iterable[Self]:
        """Each tile, say, that is worth pricing. None if `layer.cpu` lacks what the kernel needs."""

    def is_exact(self) -> bool:
        """For every input, with the bytes that `pack` really stores. Only the cheapest are asked."""
        return True

    @abstractmethod
    def operations(self, rows: int, channels: int) -> Operations:
        """Of one call, on its slowest input. They bound a step."""

    def typical_operations(self, rows: int, channels: int) -> Operations:
        """These price it. They are fewer only if its time depends much on its input."""
        return self.operations(rows, channels)

    @property
    @abstractmethod
    def code(self) -> float:
        """About how many instructions the kernel has."""

    @property
    def scratch_bytes(self) -> int:
        return 0

    @property
    def is_upgrade(self) -> bool:
        """It takes more RAM than others, and so is only offered: see program/upgrades.py."""
        return False

    @property
    def growth(self) -> float:
        """An upgrade's weights take about this many times the usual room."""
        return 1

    @property
    def shares_weights(self) -> bool:
        """`pack` leaves them out, and `matrix` gives them, so that layers can store them once."""
        return False

    def matrix(self, channels: range) -> bytes:
        return b""

    @abstractmethod
    def pack(self, channels: range) -> bytes:
        """The weights and other constants of these channels."""

    @property
    @abstractmethod
    def kernel(self) -> Kernel: ...

    @abstractmethod
    def arguments(self, part: Part) -> dict[str, Argument]: ...

    @property
    def alignment(self) -> int:
        """Of its scratch and its weights."""
        return WORD

    @property
    def channel_granule(self) -> int:
        """A call's channels start at a multiple of this."""
        return 1

    def first_channel(self, channels: range) -> int:
        """The first that is written. It is earlier if the last group of channels repeats some."""
        if not self.repeats_channels:
            return channels.start
        return min(channels.start, self.layer.window.out_channels - self.channel_granule)

    def members(self, channels: range, count: int = 0) -> Array:
        """[group, channel], for groups of `count` or else of a granule. The last ends with the layer."""
        count = count or self.channel_granule
        starts = np.arange(channels.start, channels.stop, count)
        return np.asarray(
            np.minimum(starts, self.layer.window.out_channels - count)[:, None] + np.arange(count)
        )

    @property
    def band_height(self) -> int:
        """A call's rows start at a multiple of this."""
        return 1

    @property
    def least_rows(self) -> int:
        """A last band with fewer rows joins the one before."""
        return 1

    @property
    def most_rows(self) -> int:
        """In one call."""
        return self.layer.window.out_height

    @property
    def most_channels(self) -> int:
        """No call's channels cross a multiple of this."""
        return self.layer.window.out_channels

    @property
    def in_place(self) -> bool:
        """A call is right even if its output starts where its input does."""
        return False


class Divisible(Form):
    """Each call has much to do whatever its channels, so a heavy band is cut by columns instead."""

    @property
    @abstractmethod
    def column_granule(self) -> int:
        """A call has at least this many, or 0 if it must have all."""

    @abstractmethod
    def some_operations(self, rows: int, columns: int, channels: int) -> Operations: ...

    def operations(self, rows: int, channels: int) -> Operations:
        return self.some_operations(rows, self.layer.window.out_width, channels)
