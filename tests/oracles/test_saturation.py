"""Which outputs at an end of their range get a warning."""

from pathlib import Path

import numpy as np
import pytest

from arenite_host.graph.quantisation import quantise
from arenite_host.loading.model_file import ModelFile
from arenite_host.oracles.saturation import saturation_warnings
from arenite_host.reference import Reference
from tests.stages.boxes.test_boxes import chances, detector, giving
from tests.support.commands import identity
from tests.support.models import constant, graph_of, operator, tensor

LOW, MIDDLING, HIGH = ([value] * 2 for value in (-128, 10, 127))


def doubled(zero_point=0, **options):
    x = tensor((1, 2), "int8", 0.1)
    return operator("ADD", [x, x], tensor((1, 2), "int8", 0.1, zero_point, name="score"), **options)


def warnings_of(graph, *samples):
    outputs = [Reference(graph).run([np.array([each], np.int8)])[0] for each in samples]
    return saturation_warnings(ModelFile(Path("model.tflite"), graph), [np.stack(outputs)])


def test_an_unbounded_output_at_either_limit():
    graph = graph_of([doubled()])
    assert warnings_of(graph, MIDDLING, [63, -63]) == []
    (warning,) = warnings_of(graph, HIGH, MIDDLING, LOW)
    assert warning.startswith("output 'score' is at the limit of its range (12.7) for 2 of 3 samples")


def test_a_relu_may_rest_at_zero():
    graph = graph_of([doubled(-128, fused_activation_function="RELU")])
    assert warnings_of(graph, LOW) == []
    graph.outputs[0].quantisation = tensor((1,), "int8", 0.05, -128).quantisation
    assert len(warnings_of(graph, HIGH)) == 1


@pytest.mark.parametrize(
    ("kind", "scale", "zero_point"),
    [("SOFTMAX", 1 / 256, -128), ("LOGISTIC", 1 / 256, -128), ("TANH", 1 / 128, 0), ("RELU6", 6 / 255, -128)],
)
def test_a_natural_bound_is_no_limit(kind, scale, zero_point):
    first, options = doubled(), {"beta": 1.0} if kind == "SOFTMAX" else {}
    last = operator(kind, [first.output], tensor((1, 2), "int8", scale, zero_point), **options)
    assert warnings_of(graph_of([first, last]), [127, -128]) == []


def test_limits_are_followed_through_a_float_edge_to_each_part_of_an_output():
    def real(width):
        return tensor((1, width), "float32")

    first = doubled()
    chance = operator("LOGISTIC", [first.input(0)], tensor((1, 2), "int8", 1 / 256, -128))
    parts = [operator("DEQUANTIZE", [each.output], real(2)) for each in (first, chance)]
    scaled = operator("MUL", [parts[0].output, constant([-3, 10], "float32")], real(2))
    joined = operator("CONCATENATION", [scaled.output, parts[1].output], real(4), axis=1)
    graph = graph_of([first, chance, *parts, scaled, joined])
    assert warnings_of(graph, [63, -63]) == []
    (warning,) = warnings_of(graph, [0, 100], MIDDLING)
    assert "(127) for 1 of 2 samples" in warning


def test_an_input_that_is_only_handed_on_was_not_clipped():
    assert warnings_of(identity((1, 2), scale=0.1).graph, LOW, HIGH) == []


@pytest.mark.parametrize(("score", "warnings"), [(0.1, 0), (0.9, 1)])
def test_a_detector_is_warned_of_only_for_a_box_that_it_reports(score, warnings):
    x = chances(1, 6, 90)
    graph = graph_of([operator("ADD", [x, x], chances(1, 6, 90))])
    _, stage = detector(giving(graph.outputs[0]), kind="yolo", units="shares", scores="shares")
    rows = np.full((1, 1, 6, 90), 0.25)
    rows[0, 0, :, 7] = 0.5, 0.5, 2.0, 0.25, score, 0.1
    model = ModelFile(Path("model.toml"), graph, stages=(stage,))
    assert len(saturation_warnings(model, [quantise(rows, 1 / 256, -128, "int8")])) == warnings
