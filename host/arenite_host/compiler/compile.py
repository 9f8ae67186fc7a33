"""The compiler, from end to end."""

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
from arenite_host.compiler.planning.streaming import stream
from arenite_host.compiler.simplify import simplify
from arenite_host.errors import ModelError
from arenite_host.graph.graph import Graph
from arenite_host.graph.limits import MAX_ARENA_BYTES
from arenite_host.program.memory import PAGE_BYTES
from arenite_host.program.target import Target

_STREAMING_ATTEMPTS = 3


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
        self._graph, self._labels, self._watch = graph, labels, watch
        kept = [tensor for extension in graph.extensions for tensor in extension.keeps(graph)]
        graph = replace(graph, outputs=[*graph.outputs, *kept])
        self.program = lower(simplify(graph, prunes, keeps_tensors=watch == "tensors"), target)
        if target.cores > 1:
            double_scratch(self.program)
        self._stages = stages_of(self.program)

    def layout(self, weights: Weights, budget: int | None = None, overlaps: bool = True) -> Layout:
        """`budget` is the size to stream the arena down to."""
        is_paged = self._is_paged(weights)
        stages = self._stages if budget is None else stream(self.program, self._stages, is_paged, budget)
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
        return package(
            self._graph, planned, entries, self.kernels(entries), weights, self._labels, self._watch
        )

    def candidates(self, weights: Weights, limits: Limits) -> Iterator[CompiledModel]:
        """From the fastest to the smallest."""

        def build(layout: Layout, window: int = PAGE_BYTES) -> CompiledModel:
            return self.package(self.plan(layout, weights, window), weights)

        layout = self.layout(weights)
        frugal = model = build(layout)
        if limits.spend and (spare := -limits.excess(frugal)) > 0:
            if weights == "paged":
                yield from (build(layout, PAGE_BYTES + spare // share) for share in (1, 2))
            else:
                yield build(self.layout(weights, overlaps=False))
        yield frugal
        budget = layout.size
        # Streaming changes the code and the pages too, so each attempt corrects for the last one's excess.
        for _ in range(_STREAMING_ATTEMPTS):
            budget = min(budget, model.arena_bytes) - limits.excess(model)
            if budget <= 0:
                break
            yield (model := build(self.layout(weights, budget)))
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
