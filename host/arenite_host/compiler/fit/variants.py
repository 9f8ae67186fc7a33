"""A model that has been lowered for one target, and the quicker programs that spare RAM could buy."""

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from arenite_host.chips import Target
from arenite_host.codegen.backend import backend_of
from arenite_host.compiler.compiled import Watch
from arenite_host.compiler.fit.census import Census, sample_calls
from arenite_host.compiler.lower import lower
from arenite_host.compiler.planning.lanes import make_room_for_lanes
from arenite_host.compiler.planning.layout import Layout, lay_out
from arenite_host.compiler.planning.segments import Segment, segments_of
from arenite_host.compiler.planning.streaming import Streams
from arenite_host.compiler.reuse import reuse_rows
from arenite_host.compiler.stage import Stage
from arenite_host.errors import ModelError
from arenite_host.graph.graph import Graph
from arenite_host.graph.limits import MAX_ARENA_BYTES
from arenite_host.ops.lowering import Once
from arenite_host.program.program import Program, RowLayer
from arenite_host.program.upgrades import Upgrade, replaced


@dataclass(frozen=True)
class Job:
    """What is being compiled, for any chip."""

    graph: Graph
    simplified: Graph
    stages: Sequence[Stage]
    labels: Sequence[str]
    watch: Watch
    once: Once = field(default_factory=lambda: functools.cache(operator.call))


class Variant:
    """One program for a model, and its layouts. Each is worked out once."""

    def __init__(self, lowered: "Lowered", program: Program, skipped: float = 0) -> None:
        self.lowered, self.program = lowered, program
        self.skipped = skipped
        """The share of its work that is left out when its input has only slid on."""
        self.segments = tuple(segments_of(program))
        self._streams = functools.cache(lambda is_paged: Streams(program, self.segments, is_paged))
        self._lay_out = functools.cache(self._new_layout)

    @functools.cached_property
    def census(self) -> Census:
        return Census(self.program, self.lowered.sample_calls)

    def layout(self, is_paged: bool, overlaps: bool = True, arena: int | None = None) -> Layout:
        """`arena` is the size to stream it down to."""
        segments = self.segments if arena is None else tuple(self._streams(is_paged).within(arena))
        return self._lay_out(segments, is_paged, overlaps)

    def cached_layout(self, cache_bytes: int, is_streamed: bool) -> Layout:
        """For resident weights behind a cache, which they share with the arena much as pages would."""
        layout = self.layout(True, arena=cache_bytes * 3 // 4 if is_streamed else None)
        return replace(layout, most_weights=cache_bytes // 2)

    def _new_layout(self, segments: tuple[Segment, ...], is_paged: bool, overlaps: bool) -> Layout:
        layout = lay_out(self.program, segments, is_paged, overlaps)
        if layout.size > MAX_ARENA_BYTES and overlaps:
            raise ModelError(
                f"the model needs an arena of {layout.size:,} bytes, and the limit is {MAX_ARENA_BYTES:,}. "
                "Use a smaller input or batch."
            )
        return layout

    @functools.cached_property
    def reusing(self) -> "Variant | None":
        """The same, keeping rows of its early layers for when its input has only slid on."""
        job = self.lowered.job
        slide = max((stage.slide for stage in job.stages), default=0)
        if not slide or job.watch != "nothing" or self.lowered.is_interpreted:
            return None
        found = reuse_rows(self.program, job.simplified, slide)
        return Variant(self.lowered, *found) if found else None


class Lowered:
    """A job for one target. Chips that run the same code share it."""

    def __init__(self, job: Job, target: Target) -> None:
        self.job, self.target = job, target
        self.is_interpreted = backend_of(target).is_interpreted
        self.sample_calls = functools.cache(sample_calls)
        self.upgraded = functools.cache(self._upgraded)
        self._layer = functools.cache(self._build)
        program = lower(job.simplified, job.stages, target, job.once)
        if target.cores > 1:
            make_room_for_lanes(item for layer in program.layers for item in layer.items)
        self.plain = Variant(self, program)

    def _build(self, upgrade: Upgrade) -> RowLayer:
        layer = upgrade.build()
        if self.target.cores > 1:
            make_room_for_lanes([layer])
        return layer

    def _upgraded(self, upgrades: frozenset[tuple[RowLayer, Upgrade]]) -> Variant:
        if not upgrades:
            return self.plain
        return Variant(self, replaced(self.plain.program, {old: self._layer(new) for old, new in upgrades}))
