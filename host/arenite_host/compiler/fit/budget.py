"""The RAM that a plan may take, and what to say when none fits."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from arenite_host.compiler.compiled import CompiledModel, Weights
from arenite_host.errors import ModelError


class Size(NamedTuple):
    """An estimate of the figures of these names that a compiled model has."""

    ram_bytes: int
    largest_block: int
    paged_bytes: int
    code_bytes: int
    flash_bytes: int


@dataclass(frozen=True)
class Limits:
    """Bounds on a plan's RAM. None is no limit."""

    ram: int | None = None
    largest_block: int | None = None
    lent_arena: int = 0
    """The size of an arena that the program has made. What a plan leaves of it is of no other use."""

    def spare_ram(self, size: Size | CompiledModel) -> float:
        """Negative if the plan takes too much."""
        unused = max(self.lent_arena - size.paged_bytes, 0)
        return float("inf") if self.ram is None else self.ram - size.ram_bytes - unused

    def spare(self, size: Size | CompiledModel) -> float:
        """Under the tighter limit."""
        block = float("inf") if self.largest_block is None else self.largest_block - size.largest_block
        return min(self.spare_ram(size), block)


@dataclass(frozen=True)
class Budget:
    most: Limits = Limits()
    """No plan may pass these."""
    for_speed: Limits | None = None
    """Up to these, RAM is spent on speed. Without them a plan takes only what it needs."""
    weights: Weights | None = None
    """Without this, whichever is quicker."""
    flash_for_speed: tuple[float, ...] = (math.inf,)
    """Weights grow for speed only up to the first of these that the frugal plan's files are within."""


class DoesNotFit(ModelError):
    def __init__(self, smallest: CompiledModel, limits: Limits) -> None:
        self.smallest = smallest
        peak = max(smallest.layers, key=lambda layer: layer.arena_bytes)
        if (spare := limits.spare_ram(smallest)) < 0:
            shortage = (
                f"{smallest.ram_bytes:,} bytes of RAM, and there are {int(smallest.ram_bytes + spare):,}"
            )
        else:
            shortage = (
                f"{smallest.largest_block:,} bytes in one block, and the largest is {limits.largest_block:,}"
            )
        paging = "Try --weights paged, or use" if smallest.weights == "resident" else "Use"
        edges = [*smallest.inputs, *smallest.outputs]
        float_bytes = sum(edge.nbytes for edge in edges if edge.dtype == "float32")
        stripping = f" --io int8 would shrink {float_bytes:,} bytes of float inputs and outputs to a quarter."
        super().__init__(
            f"the model does not fit: with {smallest.weights} weights its smallest plan needs {shortage}. "
            f"The peak is at operator {peak.index} ({peak.kind}), "
            f"with {peak.arena_bytes:,} bytes of activations. "
            f"{paging} a board with more RAM, a smaller input, or a narrower layer there."
            + stripping
            * (4 * float_bytes > smallest.arena_bytes)
        )
