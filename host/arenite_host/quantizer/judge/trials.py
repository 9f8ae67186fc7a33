"""Builds integer models by recipes, cheapest first, and judges each on samples it was not calibrated on."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from arenite_host.errors import ModelError
from arenite_host.graph.graph import Array, Graph, Operator
from arenite_host.loading.samples import Samples
from arenite_host.loading.workload import products
from arenite_host.ops.state import keeps_state
from arenite_host.quantizer.convert.calibration import Observations, merged, observe
from arenite_host.quantizer.convert.loops import roll_loops
from arenite_host.quantizer.convert.operators import Choices, convert
from arenite_host.quantizer.convert.ranges import Method, choose_ranges
from arenite_host.quantizer.convert.room import ROOMS, is_picture, open_outputs, roomy_ranges
from arenite_host.quantizer.forecast import refusal_of
from arenite_host.quantizer.judge.agreement import (
    Agreement,
    agreement,
    classifying_outputs,
    float_outputs,
    integer_outputs,
)
from arenite_host.quantizer.judge.folds import FOLDS, Fold
from arenite_host.quantizer.prepare.edges import Edges, rescale_edges
from arenite_host.quantizer.prepare.substitutes import has_weights

_MOST_JUDGED = 1000
_EDGE_HEADROOM = 1.1
_WIDE_HEADROOM = {"extremes": 1, "useful": 4, "clipped": 1.25}
"""Two bits of sixteen buy room for samples that calibration did not see, unless all are needed."""
_HEADROOM_OVER_ROOM = 2


@dataclass(frozen=True)
class Recipe:
    rescales: bool = False
    ranges: Method = "extremes"
    wide: frozenset[int] = frozenset()
    """The layers whose activations are int16."""
    room: int = 1
    """How many times what calibration saw an unbounded output covers, and the tensors that lead to it."""

    @property
    def is_plain(self) -> bool:
        return self == Recipe(room=self.room)


@dataclass(frozen=True)
class Verdict:
    outputs: list[Array]
    agreements: list[Agreement]

    @property
    def loss(self) -> float:
        return max(each.loss for each in self.agreements)


def layers_of(graph: Graph) -> dict[Operator, int]:
    """A layer is an operator with weights and those after it. Steps that share weights share a layer."""
    numbers: dict[str, int] = {}
    layers, current = {}, 0
    for op in graph.operators:
        if has_weights(op):
            current = numbers.setdefault(op.input(1).name, len(numbers))
        layers[op] = current
    return layers


def some_samples(samples: Samples, rows: Array) -> Samples:
    truth = samples.truth and [samples.truth[row] for row in rows]
    return Samples([each[rows] for each in samples.inputs], truth, is_sequence=samples.is_sequence)


class Calibration:
    """What is known of the float model from some groups of the samples."""

    def __init__(self, trials: "Trials", groups: list[int]) -> None:
        self.trials, self.groups = trials, groups
        self.seen = merged([trials.parts[group] for group in groups])

    @functools.cached_property
    def edges(self) -> Edges:
        return rescale_edges(self.trials.graph, self.seen)

    @functools.cached_property
    def _seen_rescaled(self) -> Observations:
        if not self.edges.levelled:
            return self.seen
        parts = observe(self.edges.graph, self.trials.samples, self.trials.groups)
        return merged([parts[group] for group in self.groups])

    def view(self, recipe: Recipe) -> tuple[Edges, Observations]:
        return (self.edges, self._seen_rescaled) if recipe.rescales else (Edges(self.trials.graph), self.seen)

    def build(self, recipe: Recipe) -> Graph:
        edges, seen = self.view(recipe)
        ranges = choose_ranges(edges.graph, seen, recipe.ranges)
        pictures, headroom = [], _WIDE_HEADROOM[recipe.ranges]
        if recipe.room > 1:
            outputs = [edges.graph.outputs[at] for at in self.trials.open_outputs]
            ranges |= roomy_ranges(edges.graph, seen, outputs, recipe.room)
            pictures = [each for each in edges.graph.inputs if is_picture(each, seen)]
            headroom = min(headroom, _HEADROOM_OVER_ROOM)
        for name in edges.levelled:
            ranges[name] = ranges[name][0] * _EDGE_HEADROOM, ranges[name][1] * _EDGE_HEADROOM
        wide = [op for op, layer in layers_of(edges.graph).items() if layer in recipe.wide]
        means = (
            {} if recipe.ranges == "extremes" else {name: each.channel_means for name, each in seen.items()}
        )
        return convert(edges.graph, Choices(ranges, wide, edges.in_float, means, headroom, pictures))


class Trials:
    """The test samples judge, or else the samples. With folds, each is judged by its own fold's model."""

    def __init__(
        self,
        graph: Graph,
        samples: Samples,
        test: Samples | None,
        has_labels: bool,
        folds: Sequence[Fold] = (),
        judge: Callable[[Samples], list[Array]] | None = None,
        is_decoded: bool = False,
    ) -> None:
        """The outputs of a model that `is_decoded` are places in a picture, which bounds them."""
        self.graph, self.samples = graph, samples
        self.is_sequence = keeps_state(graph) and (test or samples).is_sequence
        # Samples that calibrate the same folds are observed together.
        uses = np.transpose([np.ones(len(samples), bool), *(fold.calibrating for fold in folds)])
        patterns, groups = np.unique(uses, axis=0, return_inverse=True)
        self.groups = groups.ravel()
        self.parts = observe(graph, samples, self.groups)
        self.whole, *partial = (Calibration(self, np.flatnonzero(each).tolist()) for each in patterns.T)
        count = len(test or samples)
        order = np.arange(count) if self.is_sequence else np.random.default_rng(0).permutation(count)
        rows = np.flatnonzero(order < (count if test else _MOST_JUDGED))
        self.judged = some_samples(test or samples, rows)
        self.exact = judge(self.judged) if judge else float_outputs(graph, self.judged)
        self.classifies = classifying_outputs(graph, self.exact, has_labels)
        self.open_outputs = [] if is_decoded else open_outputs(graph, self.exact, self.classifies)
        self.folds = [
            (calibration, np.flatnonzero(fold.judged[rows]))
            for calibration, fold in zip(partial, folds, strict=True)
            if fold.judged[rows].any()
        ]
        self.refusals: list[ModelError] = []
        self.unrolled = functools.cache(self.whole.build)
        self.model = functools.cache(self._model)
        self.written = functools.cache(self._written)
        self.loss = functools.cache(self._loss)
        self._fold_outputs = functools.cache(self._run_fold)

    def _model(self, recipe: Recipe) -> Graph | None:
        """Calibrated on every sample. None if Arenite would refuse it."""
        graph = roll_loops(self.unrolled(recipe))
        if refusal := refusal_of(graph):
            self.refusals.append(refusal)
        return None if refusal else graph

    def _written(self, recipe: Recipe) -> Verdict:
        graph = self.model(recipe)
        assert graph
        return self._verdict(integer_outputs(graph, self.judged))

    def _run_fold(self, recipe: Recipe, fold: int) -> list[Array]:
        calibration, rows = self.folds[fold]
        graph = roll_loops(calibration.build(recipe))
        if self.is_sequence:  # State must come from the samples before, whichever fold they are in.
            return [each[rows] for each in integer_outputs(graph, self.judged)]
        return integer_outputs(graph, some_samples(self.judged, rows))

    def held_back(self, recipe: Recipe, folds: int = FOLDS) -> Verdict:
        """The samples of folds that are not asked for count as right."""
        if not self.folds:
            return self.written(recipe)
        outputs = [each.copy() for each in self.exact]
        for fold, (_, rows) in enumerate(self.folds[:folds]):
            for whole, part in zip(outputs, self._fold_outputs(recipe, fold), strict=True):
                whole[rows] = part.reshape(-1, *whole.shape[1:])
        return self._verdict(outputs)

    def _verdict(self, outputs: list[Array]) -> Verdict:
        return Verdict(
            outputs, list(map(agreement, self.graph.output_names, self.exact, outputs, self.classifies))
        )

    def _loss(self, recipe: Recipe) -> float:
        """Once it is sure to be over the bar, it is estimated from the folds so far."""
        if not self.model(recipe):
            return math.inf
        for done in range(1, len(self.folds)):
            if (verdict := self.held_back(recipe, done)).loss > 1:
                more = len(self.folds) / done
                return max(
                    each.loss * more ** (1 if each.same_top_class is not None else 0.5)
                    for each in verdict.agreements
                )
        return self.held_back(recipe).loss

    def meets(self, recipe: Recipe, most: float) -> bool:
        """The model that would be written must meet the bar too."""
        return self.loss(recipe) <= most and self.written(recipe).loss <= 1

    def widened(self, recipe: Recipe) -> Recipe:
        return replace(recipe, wide=frozenset(layers_of(self.graph).values()))


Precision = Literal["auto", "int8", "16x8"]

_MARGIN = 0.7
"""Of many recipes, one may meet the bar by luck. So all but the first must lose only this share of it."""
_MOST_BLOCKS = 8
_WORTH_NARROWING = 0.03
"""Of the model's work."""


def search(trials: Trials, precision: Precision) -> Recipe:
    """The first that is good enough; or else the best. Room is given up only where nothing else will do."""
    bests = []
    for room in ROOMS if trials.open_outputs else [1]:
        bests.append(_best_with_room(trials, precision, room))
        if trials.meets(bests[-1], 1):
            return bests[-1]
    return min(bests, key=trials.loss)


def _best_with_room(trials: Trials, precision: Precision, room: int) -> Recipe:
    tried = []
    for recipe in _recipes(trials, precision, room):
        if trials.meets(recipe, 1 if recipe.is_plain else _MARGIN):
            return _narrowed(trials, recipe) if recipe.wide and precision == "auto" else recipe
        tried.append(recipe)
    return min(tried, key=lambda recipe: (not trials.meets(recipe, 1), trials.loss(recipe)))


def _recipes(trials: Trials, precision: Precision, room: int) -> Iterator[Recipe]:
    plain, rescaled = Recipe(room=room), Recipe(rescales=True, room=room)
    bases = [plain, rescaled] if trials.whole.edges.names else [plain]
    if precision != "16x8":
        yield from bases
        bases.sort(key=trials.loss)
        yield replace(bases[0], ranges="useful")
        yield replace(bases[0], ranges="clipped")
    if precision != "int8":
        # Where it is room that calls for int16, a float edge would mostly be cost without gain.
        for base in sorted(bases, key=lambda each: each.rescales and room > 1):
            yield trials.widened(replace(base, ranges="useful"))
        yield trials.widened(replace(bases[0], ranges="clipped"))


def _narrowed(trials: Trials, recipe: Recipe) -> Recipe:
    """Takes blocks of layers back to int8, the costliest first, wherever the model can bear it."""
    work = Counter[int]()
    for op, layer in layers_of(trials.graph).items():
        work[layer] += products(op) + sum(each.size for each in op.outputs)
    blocks = [each.tolist() for each in np.array_split(sorted(work), min(len(work), _MOST_BLOCKS))]
    costs = [sum(work[layer] for layer in block) for block in blocks]
    for cost, block in sorted(zip(costs, blocks, strict=True), reverse=True):
        cheaper = replace(recipe, wide=recipe.wide - set(block))
        if cheaper.wide and cost >= _WORTH_NARROWING * work.total() and trials.meets(cheaper, _MARGIN):
            recipe = cheaper
    return recipe
