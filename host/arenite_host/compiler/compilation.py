"""One model for one target: lowered once, and then planned in as many ways as are tried."""

import copy
import functools
from collections.abc import Sequence
from dataclasses import replace

from arenite_host.codegen.backend import backend_of
from arenite_host.codegen.module import KernelModule, build_module
from arenite_host.codegen.specialise import Specialisation
from arenite_host.compiler.calls import page_check
from arenite_host.compiler.compiled import CompiledModel, Weights
from arenite_host.compiler.entries import PlacedEntries, place_entries
from arenite_host.compiler.lower import lower
from arenite_host.compiler.package import package
from arenite_host.compiler.planning.lanes import make_room_for_lanes
from arenite_host.compiler.planning.layout import Layout, lay_out
from arenite_host.compiler.planning.planner import Planned, Watch, make_plan
from arenite_host.compiler.planning.stages import stages_of
from arenite_host.compiler.planning.streaming import Joins, stream
from arenite_host.compiler.reuse.rewriting import reuse_rows
from arenite_host.compiler.simplify import simplify
from arenite_host.errors import ModelError
from arenite_host.graph.graph import Graph
from arenite_host.graph.limits import MAX_ARENA_BYTES
from arenite_host.program.memory import PAGE_BYTES
from arenite_host.program.program import Layer
from arenite_host.program.target import Target
from arenite_host.program.upgrades import choose_upgrades, replaced

FRUGAL_WINDOW = PAGE_BYTES * 19 // 16
"""The room for pages above the arena. Each page costs as much as reading 2 KB more."""


@functools.lru_cache(maxsize=32)
def _module(kernels: tuple[Specialisation, ...], target: Target) -> KernelModule:
    return build_module(kernels, target)


class Compilation:
    def __init__(
        self,
        graph: Graph,
        target: Target,
        labels: Sequence[str] = (),
        watch: Watch = "nothing",
        prunes: bool = True,
    ) -> None:
        self.spent = 0
        """The bytes that its upgrades are thought to take."""
        self._graph, self._labels, self._watch = graph, labels, watch
        kept = [tensor for extension in graph.extensions for tensor in extension.keeps(graph)]
        graph = replace(graph, outputs=[*graph.outputs, *kept])
        self._simplified = simplify(graph, prunes, keeps_tensors=watch == "tensors")
        self.program, self._reuses_rows = lower(self._simplified, target), False
        if target.cores > 1:
            make_room_for_lanes(self.program)
        self._stages = stages_of(self.program)
        self._joins: Joins = {}

    def spending(self, spare: int, may_repack: bool = True) -> "Compilation":
        """The same model, with the quicker layers that about this much more RAM buys."""
        chosen, change = choose_upgrades(self.program, spare, may_repack)
        built = {old: upgrade.build() for old, upgrade in chosen.items()}
        if not built:
            return self
        if self.program.target.cores > 1:
            make_room_for_lanes(replace(self.program, layers=[Layer(0, "", (), list(built.values()))]))
        quicker = copy.copy(self)
        quicker.spent = spare - change
        quicker.program = replaced(self.program, built)
        quicker._stages, quicker._joins = stages_of(quicker.program), {}
        return quicker

    def reusing(self) -> "Compilation | None":
        """The same model, keeping rows of its early layers for when its input has only slid on."""
        if self._watch != "nothing" or not (program := reuse_rows(self.program, self._simplified)):
            return None
        quicker = copy.copy(self)
        quicker.program, quicker._reuses_rows = program, True
        quicker._stages, quicker._joins = stages_of(program), {}
        return quicker

    def layout(self, weights: Weights, budget: int | None = None, overlaps: bool = True) -> Layout:
        """`budget` is the size to stream the arena down to."""
        is_paged = self.is_paged(weights)
        stages = (
            self._stages
            if budget is None
            else stream(self.program, self._stages, is_paged, budget, self._joins)
        )
        layout = lay_out(self.program, stages, is_paged, overlaps)
        if layout.size > MAX_ARENA_BYTES:
            raise ModelError(
                f"the model needs an arena of {layout.size:,} bytes, and the limit is {MAX_ARENA_BYTES:,}. "
                "Use a smaller input or batch."
            )
        return layout

    def is_paged(self, weights: Weights) -> bool:
        # Plain Python has no addresses, so it reaches even resident weights through the arena.
        return weights == "paged" or backend_of(self.program.target).is_interpreted

    def plan(self, layout: Layout, weights: Weights, window: int = FRUGAL_WINDOW) -> Planned:
        return make_plan(self.program, layout, window if self.is_paged(weights) else None, self._watch)

    def entries(self, planned: Planned, weights: Weights = "resident") -> PlacedEntries:
        is_checked = weights == "paged" and not self.is_paged("resident")
        entries = [*self.program.entries, *([page_check()] if is_checked else [])]
        return place_entries(planned.plan, entries, planned.kernels)

    def kernels(self, planned: Planned | PlacedEntries) -> KernelModule:
        return _module(tuple(planned.kernels), self.program.target)

    def build(self, layout: Layout, weights: Weights, window: int = FRUGAL_WINDOW) -> CompiledModel:
        return self.package(self.plan(layout, weights, window), weights)

    def package(self, planned: Planned, weights: Weights, kept_bytes: int = 0) -> CompiledModel:
        """Up to `kept_bytes` of the pages stay in RAM."""
        if self.is_paged("resident"):
            kept_bytes = 0
        entries = self.entries(planned, weights)
        kernels = self.kernels(entries)
        model = package(
            self._graph, planned, entries, kernels, weights, self._labels, self._watch, kept_bytes
        )
        listing = replace(model.listing, kernels=entries.kernels)
        return replace(model, listing=listing, reuses_rows=self._reuses_rows)

    @property
    def least_weight_bytes(self) -> int:
        """No more than resident weights take, and known with no planning. Layers may share theirs."""
        return sum({layer.channels.weight_bytes for stage in self._stages for layer in stage.row_layers})
