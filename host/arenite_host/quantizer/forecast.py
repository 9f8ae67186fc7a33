"""An int8 model of a float one's size and cost, made without samples. Its answers mean nothing."""

import math

import numpy as np

from arenite_host.compiler.passes import simplify
from arenite_host.errors import ModelError
from arenite_host.graph.formats.tflite import read_model
from arenite_host.graph.formats.tflite_writer import write_model
from arenite_host.graph.graph import Graph, Operator
from arenite_host.graph.rewrite import activation_of
from arenite_host.graph.wiring import damaged
from arenite_host.ops.check import MALFORMED
from arenite_host.ops.definition import Trait
from arenite_host.ops.recurrent.lstm import LSTM
from arenite_host.ops.registry import definitions, has, known_of
from arenite_host.quantizer.convert.loops import roll_loops
from arenite_host.quantizer.convert.operators import Choices, convert
from arenite_host.quantizer.convert.ranges import Ranges
from arenite_host.quantizer.convert.weights import range_of
from arenite_host.quantizer.prepare.affine import with_normalisations_folded
from arenite_host.quantizer.prepare.flatten import flatten
from arenite_host.quantizer.prepare.substitutes import has_weights

_LEAST, _MOST = 1 / 16, 64
_DECODED = -3.0, 3.0
"""Every decoder accepts this range, whether it reads shares or logits."""


def has_float_layers(graph: Graph) -> bool:
    return any(has_weights(op) and op.outputs and op.output.is_float for op in graph.all_operators)


def is_float_model(graph: Graph) -> bool:
    """Wholly or in part. Float that Arenite runs, as at an integer model's edges, does not count."""
    if not any(each.is_float for op in graph.all_operators for each in op.outputs):
        return False
    if has_float_layers(graph) or not any(each.scale and not each.is_float for each in graph.tensors):
        return True
    return refusal_of(graph) is not None


def refusal_of(graph: Graph) -> ModelError | None:
    try:
        simplify(graph, keeps_tensors=True)
    except ModelError as error:
        return error
    return None


def flat_form(graph: Graph) -> Graph:
    """Refuses a model that would not run even in integers."""
    return _forms(graph)[0]


def int8_stand_in(graph: Graph, is_decoded: bool = False) -> Graph:
    return read_model(write_model(_forms(graph, is_decoded)[1]))


def _forms(graph: Graph, is_decoded: bool = False) -> tuple[Graph, Graph]:
    # The compiler knows why it has no such operator, and that is all that matters until it is gone.
    if any(op.kind.startswith("CUSTOM:") and op.kind not in definitions() for op in graph.all_operators):
        simplify(graph)
    try:
        flat = with_normalisations_folded(flatten(graph))
        ranges = _guessed_ranges(flat) | (_decoded_ranges(flat) if is_decoded else {})
        stand_in = roll_loops(convert(flat, Choices(ranges)))
    except MALFORMED as error:
        raise damaged(f"its operators and tensors do not fit together ({error!r})") from error
    if refusal := refusal_of(stand_in):
        raise ModelError(f"even when quantised, {refusal}")
    return flat, stand_in


def _guessed_ranges(graph: Graph) -> Ranges:
    """Near enough that the compiler finds no channel constant that calibration would leave alive."""
    sizes = {each.name: 1.0 for each in graph.inputs}
    ranges: Ranges = dict.fromkeys(sizes, (-1.0, 1.0))
    for op in graph.all_operators:
        for each in op.outputs:
            if each.is_float:
                size = sizes[each.name] = min(max(_size(op, sizes), _LEAST), _MOST)
                ranges[each.name] = (0 if activation_of(op).startswith("RELU") else -size), size
    return ranges


def _decoded_ranges(graph: Graph) -> Ranges:
    """For the outputs, and what shares their scales. A decoder refuses a range that would lose its scores."""
    sharing = set(graph.outputs)
    for op in reversed(graph.operators):
        if has(op, Trait.KEEPS_SCALE, Trait.JOINS) and sharing.intersection(op.outputs):
            sharing.update(each for each in op.present_inputs if each.is_float and not each.is_constant)
    return {each.name: _DECODED for each in sharing}


def _size(op: Operator, sizes: dict[str, float]) -> float:
    if known_of(op).fixed_scale or op.kind == LSTM:
        return 1
    if (places := known_of(op).weighted) and (weights := op.input(places.weights)).is_constant:
        gain = np.linalg.norm(weights.value) / math.sqrt(weights.shape[places.axis])
        return float(gain) * sizes.get(op.input(places.source).name, 1)
    reals = [each for each in op.present_inputs if each.is_float]
    return max(
        (max(map(abs, range_of(each))) if each.is_constant else sizes.get(each.name, 1) for each in reals),
        default=1,
    )
