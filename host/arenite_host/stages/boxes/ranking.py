"""Takes off the end of a detector that picks its own best boxes, as YOLOv10 does.

That end joins boxes, scores and class numbers in one tensor. In integers they share one range, in whose
steps the boxes and scores are lost. `boxes` ranks them anyway, so it reads the candidates before that end.
"""

import math
from dataclasses import replace

import numpy as np

from arenite_host.graph.graph import Graph, Operator, Quantisation, Tensor
from arenite_host.graph.rewrite import without_dead, writers_of
from arenite_host.ops.definition import Trait
from arenite_host.ops.registry import has
from arenite_host.stages.boxes.units import are_corners, span_of
from arenite_host.stages.stage import Trimmed

_WIDEST = 2
"""A range that goes past this was stretched by something other than shares."""
_LEAST_PIXELS = 16
"""Arithmetic that cannot reach this does not give pixels."""
_ZERO_TO_ONE = {
    "int8": Quantisation((float(np.float32(1 / 255)),), (-128,)),
    "int16": Quantisation((2.0**-15,), (0,)),
}


def without_ranking(graph: Graph) -> Trimmed | None:
    """None unless an output is ranked from candidates that are plainly corners and scores."""
    if not any(op.kind == "TOPK_V2" for op in graph.operators):
        return None
    for output in (each for each in graph.outputs if each.rank == 3):
        candidates = _before_ranking(graph, output)
        if candidates and are_corners(graph, candidates):
            outputs = [candidates if each is output else each for each in graph.outputs]
            cut = without_dead(replace(graph, outputs=outputs))
            note = (
                f"[boxes] ranks the model's {max(candidates.shape):,} boxes itself, in place of its TOPK_V2"
            )
            if narrowed := _narrowed(cut, candidates):
                note += ", and keeps them from 0 to 1, not in the coarse steps of its class numbers"
            return Trimmed(cut.with_tensors(narrowed), f"{note}.")
    return None


def _before_ranking(graph: Graph, output: Tensor) -> Tensor | None:
    """The last concatenation that the output alone depends on, if a ranking follows it and none precedes."""
    computed = set(graph.inputs)
    ranked: set[Tensor] = set()
    for op in graph.operators:
        if computed.intersection(op.present_inputs):
            computed.update(op.outputs)
        if op.kind == "TOPK_V2" or ranked.intersection(op.present_inputs):
            ranked.update(op.outputs)
    needed = {output} & ranked
    for op in reversed(graph.operators):
        if not needed.intersection(op.outputs):
            continue
        if op.kind == "CONCATENATION" and needed == {op.output} - ranked:
            return op.output
        needed = needed.difference(op.outputs) | computed.intersection(op.present_inputs)
    return None


def _narrowed(graph: Graph, candidates: Tensor) -> dict[Tensor, Tensor]:
    """Tensors from 0 to 1, for those that only hold shares but took their range from the class numbers."""
    span, narrow = span_of(graph, candidates), _ZERO_TO_ONE.get(candidates.dtype.name)
    if not (span and narrow and span.high > _WIDEST):
        return {}
    writers, readers = writers_of(graph), graph.readers()
    alike, waiting = {candidates}, [candidates]
    while waiting:
        op = writers.get(waiting.pop())
        if op and (op.kind == "CONCATENATION" or has(op, Trait.MOVES)):
            parts = {each for each in op.present_inputs if each.quantisation == candidates.quantisation}
            waiting += parts - alike
            alike |= parts
        elif not op or _reach(graph, op) >= _LEAST_PIXELS:
            return {}
    if any(not alike.issuperset(op.outputs) for each in alike for op in readers[each]):
        return {}
    return {each: replace(each, quantisation=narrow, index=-1) for each in alike}


def _reach(graph: Graph, op: Operator) -> float:
    """How far from 0 its results can be, by the ranges of its operands."""
    spans = [span_of(graph, each) for each in op.present_inputs]
    reaches = [max(-each.low, each.high) if each else math.inf for each in spans]
    if op.kind == "MUL":
        return math.prod(reaches)
    return sum(reaches) if op.kind in ("ADD", "SUB", "QUANTIZE") else math.inf
