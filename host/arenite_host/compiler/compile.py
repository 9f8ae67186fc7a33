"""The compiler, from end to end."""

import copy
import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf

from arenite_host.codegen.backend import backend_of
from arenite_host.codegen.module import KernelModule, build_module
from arenite_host.codegen.specialise import Specialisation
from arenite_host.compiler.budget import DoesNotFit, Limits
from arenite_host.compiler.calls import page_check
from arenite_host.compiler.compiled import CompiledModel, Weights
from arenite_host.compiler.entries import PlacedEntries, place_entries
from arenite_host.compiler.lower import lower
from arenite_host.compiler.package import package
from arenite_host.compiler.planning.lanes import double_scratch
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
from arenite_host.program.upgrades import choose_upgrades, modest_spare, replaced

_STREAMING_ATTEMPTS = _SPENDING_ATTEMPTS = 3


@functools.lru_cache(maxsize=32)
def _module(kernels: tuple[Specialisation, ...], target: Target) -> KernelModule:
    return build_module(kernels, target)


class Compilation:
    """One model for one target, for which several plans may be tried."""

    def __init__(
        self,
        graph: Graph,
        target: Target,
        labels: Sequence[str] = (),
        watch: Watch = "nothing",
        prunes: bool = True,
    ) -> None:
        self._spent = 0
        self._graph, self._labels, self._watch = graph, labels, watch
        kept = [tensor for extension in graph.extensions for tensor in extension.keeps(graph)]
        graph = replace(graph, outputs=[*graph.outputs, *kept])
        self._simplified = simplify(graph, prunes, keeps_tensors=watch == "tensors")
        self.program, self._reuses_rows = lower(self._simplified, target), False
        if target.cores > 1:
            double_scratch(self.program)
        self._stages = stages_of(self.program)
        self._joins: Joins = {}

    def spending(self, spare: int, may_repack: bool = True) -> "Compilation":
        """The same model, with the quicker layers that about this much more RAM buys."""
        chosen, change = choose_upgrades(self.program, spare, may_repack)
        built = {old: upgrade.build() for old, upgrade in chosen.items()}
        if not built:
            return self
        if self.program.target.cores > 1:
            double_scratch(replace(self.program, layers=[Layer(0, "", (), list(built.values()))]))
        quicker = copy.copy(self)
        quicker._spent = spare - change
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
        is_paged = self._is_paged(weights)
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

    def _is_paged(self, weights: Weights) -> bool:
        # Plain Python has no addresses, so it reaches even resident weights through the arena.
        return weights == "paged" or backend_of(self.program.target).is_interpreted

    def plan(self, layout: Layout, weights: Weights, window: int = PAGE_BYTES) -> Planned:
        return make_plan(self.program, layout, window if self._is_paged(weights) else None, self._watch)

    def entries(self, planned: Planned, weights: Weights = "resident") -> PlacedEntries:
        is_checked = weights == "paged" and not self._is_paged("resident")
        entries = [*self.program.entries, *([page_check()] if is_checked else [])]
        return place_entries(planned.plan, entries, planned.kernels)

    def kernels(self, planned: Planned | PlacedEntries) -> KernelModule:
        return _module(tuple(planned.kernels), self.program.target)

    def package(self, planned: Planned, weights: Weights) -> CompiledModel:
        entries = self.entries(planned, weights)
        model = package(
            self._graph, planned, entries, self.kernels(entries), weights, self._labels, self._watch
        )
        listing = replace(model.listing, kernels=entries.kernels)
        return replace(model, listing=listing, reuses_rows=self._reuses_rows)

    def candidates(self, weights: Weights, limits: Limits) -> Iterator[CompiledModel]:
        """From the fastest to the smallest."""

        def build(layout: Layout, window: int = PAGE_BYTES, of: Compilation = self) -> CompiledModel:
            return of.package(of.plan(layout, weights, window), weights)

        layout, is_paged = self.layout(weights), self._is_paged(weights)
        modest = self.spending(modest_spare(self.program, layout.size, is_paged), may_repack=False)
        model = build(layout if modest is self else modest.layout(weights), of=modest)
        if limits.spend and (spare := -limits.excess(model)) > 0:
            if weights == "paged":
                rich = self.spending(modest._spent + spare // 4, may_repack=False)
                room = spare if rich is self else spare * 3 // 4
                yield from (build(rich.layout(weights), PAGE_BYTES + room // share, rich) for share in (1, 2))
            else:
                if not is_paged and (reusing := self.reusing()):
                    left = spare - reusing.layout(weights, overlaps=False).size + layout.size
                    for eighths in (7, 4, 0) if left > 0 else ():
                        if reusing := self.spending(modest._spent + left * eighths // 8).reusing():
                            yield build(reusing.layout(weights, overlaps=False), of=reusing)
                purse = modest._spent + spare
                for _ in range(_SPENDING_ATTEMPTS):  # What an upgrade takes is only an estimate.
                    rich = self.spending(purse, not is_paged)
                    yield build(rich.layout(weights, overlaps=False), of=rich)
                    if rich is self:
                        break
                    yield (tried := build(rich.layout(weights), of=rich))
                    purse = rich._spent - 2 * limits.excess(tried)
        yield model
        if modest is not self:
            yield (model := build(layout))
        budget = layout.size
        # Streaming changes the code and the pages too, so each attempt corrects for the last one's excess.
        for _ in range(_STREAMING_ATTEMPTS):
            budget = min(budget, model.arena_bytes) - limits.excess(model)
            if budget > 0 and (streamed := self.layout(weights, budget)).size < model.arena_bytes:
                yield (model := build(streamed))
        smallest = self.layout(weights, 0)
        yield build(smallest)
        if weights == "paged":
            yield build(smallest, PAGE_BYTES // 8)

    def _layers_weight_bytes(self) -> int:
        """No more than resident weights take, and known with no planning. Layers may share theirs."""
        return sum({layer.channels.weight_bytes for stage in self._stages for layer in stage.row_layers})

    def within(self, limits: Limits, choices: Sequence[Weights]) -> CompiledModel:
        tried = []
        for weights in choices:
            if weights != choices[-1] and self._layers_weight_bytes() > min(
                limits.ram or inf, limits.largest_block or inf
            ):
                continue
            for model in self.candidates(weights, limits):
                if limits.excess(model) <= 0:
                    return model
                tried.append(model)
                if weights != choices[-1] and limits.excess(model) > model.arena_bytes:
                    break
        raise DoesNotFit(min(tried, key=limits.excess), limits)


def watch_for(trace: bool, profile: bool) -> Watch:
    return "tensors" if trace else "layers" if profile else "nothing"


def compile_model(
    graph: Graph,
    target: Target,
    *,
    weights: Weights = "resident",
    ram: int | None = None,
    labels: Sequence[str] = (),
    trace: bool = False,
    profile: bool = False,
) -> CompiledModel:
    """The fastest plan within `ram`, or without that a frugal one.

    With `profile`, steps end where layers do. With `trace` they also end where a tensor can be read,
    and no channels are pruned.
    """
    return Compilation(graph, target, labels, watch_for(trace, profile)).within(
        Limits(ram, spend=True), [weights]
    )
