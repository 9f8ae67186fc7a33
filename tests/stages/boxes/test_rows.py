"""What a detector's rows hold: keypoints, and the units of boxes and scores."""

import numpy as np
import pytest

from arenite_host import InputError, analyze, load_model
from arenite_host.graph.quantisation import quantise
from tests.stages.boxes.test_boxes import PICTURE, Board, chances, detector, giving
from tests.support.commands import arenite, saved
from tests.support.models import constant, graph_of, operator, tensor

BOXES = [(0, 0.75, 8, 9, 8, 12), (1, 0.5, 24, 12, 16, 24)]
IN_PIXELS = np.array([[12, 15, 8, 12], [32, 24, 16, 24]])
IN_SHARES = IN_PIXELS / [64, 48, 64, 48]
SCORES = np.array([[0.75, 0.25], [0.25, 0.5]])
KEYPOINTS = np.full((2, 6), 0.875)


def found(graph, *fields, **keys):
    """On the board and the host, for a head that has these fields in its first rows."""
    graph, stage = detector(graph, kind="yolo", **keys)
    (output,), rows = graph.outputs, np.hstack(fields)
    real = np.zeros(sorted(output.shape[1:], reverse=True))
    real[: len(rows)] = rows
    real = (real if real.shape == output.shape[1:] else real.T)[None]
    stored = (
        real.astype("f4")
        if output.is_float
        else quantise(real, output.scale, output.zero_point, output.dtype)
    )
    boxes = Board(graph, "sim").boxes([stored])
    assert boxes == stage.findings([stored]).boxes
    return [(label, round(score, 2), *place) for label, score, *place in boxes]


def exported(dtype, scale, zero_point, classes=2, extra=0, certain=1):
    """As converters end a detector: boxes, sigmoids of classes and other fields joined and dequantised."""

    def part(fields):
        return tensor((1, fields, 90), dtype, scale, zero_point)

    boxes, logits, rest, scores, whole = map(part, (4, classes, extra, classes, 4 + classes + extra))
    sigmoids = chances(1, classes, 90) if dtype == "int8" else tensor(logits.shape, dtype, 2**-15)
    scaling = [sigmoids, constant([100], "int8", certain / 100)]
    operators = [
        operator("LOGISTIC", [logits], sigmoids),
        operator("QUANTIZE", [sigmoids], scores) if certain == 1 else operator("MUL", scaling, scores),
        operator("CONCATENATION", [boxes, scores, *[rest] * bool(extra)], whole, axis=1),
        operator("DEQUANTIZE", [whole], tensor(whole.shape, "float32")),
    ]
    return graph_of(operators, [tensor(PICTURE, "int8", 1 / 255, -128), boxes, logits, *[rest] * bool(extra)])


def joined_in_floats(factor):
    """As `quantize` ends a detector whose boxes and scores need scales of their own."""
    boxes, logits, sigmoids = chances(1, 4, 90), tensor((1, 2, 90), "int8", 0.1), chances(1, 2, 90)
    levelled, scaled, scores, whole = (tensor((1, fields, 90), "float32") for fields in (4, 4, 2, 6))
    operators = [
        operator("DEQUANTIZE", [boxes], levelled),
        operator("MUL", [levelled, constant([factor], "float32")], scaled),
        operator("LOGISTIC", [logits], sigmoids),
        operator("DEQUANTIZE", [sigmoids], scores),
        operator("CONCATENATION", [scaled, scores], whole, axis=1),
    ]
    return graph_of(operators, [tensor(PICTURE, "int8", 1 / 255, -128), boxes, logits])


def loaded(folder, graph, labels=0, keys=""):
    saved(graph, folder / "model.tflite")
    (folder / "labels.txt").write_text("".join(f"thing{at}\n" for at in range(labels)))
    top = 'model = "model.tflite"\n' + 'labels = "labels.txt"\n' * bool(labels)
    (folder / "model.toml").write_text(f'{top}[boxes]\nkind = "yolo"\n{keys}')
    return load_model(folder / "model.toml")


def test_keypoints_are_no_classes():
    assert found(giving(chances(1, 12, 90)), IN_SHARES, SCORES, KEYPOINTS, points=2) == BOXES
    fine = giving(tensor((1, 90, 13), "int16", 2**-14))
    assert (
        found(fine, IN_SHARES, SCORES.max(axis=1)[:, None], np.eye(2), KEYPOINTS, points=2, threshold=0.4)
        == BOXES
    )
    for points in (2, 3):
        assert (
            found(exported("int8", 1 / 256, -128, extra=6), IN_SHARES, SCORES, KEYPOINTS, points=points)
            == BOXES
        )


def test_keypoints_follow_the_classes_of_a_head_with_anchors():
    values = np.random.default_rng(0).integers(-128, 128, (1, 3, 4, 2, 13), np.int8)
    keys = {"kind": "yolo", "anchors": [20, 30, 40, 22]}
    _, plain = detector(giving(tensor((1, 3, 4, 14), "int8", 0.03)), **keys)
    graph, stage = detector(giving(tensor((1, 3, 4, 26), "int8", 0.03)), points=2, **keys)
    wanted = plain.findings([values[..., :7].copy()]).boxes
    assert (
        wanted
        and Board(graph, "sim").boxes([values.reshape(1, 3, 4, 26)])
        == stage.findings([values]).boxes
        == wanted
    )


@pytest.mark.parametrize(
    ("graph", "labels", "keys", "message"),
    [
        (giving(chances(1, 11, 90)), 1, "", "with 1 label.*set points = 2"),
        (giving(chances(1, 56, 90)), 0, "", "pose models.*set points = 17"),
        (giving(chances(1, 90, 57)), 0, "", "pose models.*set points = 17"),
        (exported("int8", 1 / 256, -128, extra=63), 0, "", "last layers.*set points = 21"),
        (exported("int8", 1 / 256, -128, extra=6), 0, "points = 1", "is 1, but 6 fields follow"),
        (giving(chances(1, 10, 90)), 0, "points = 2", "a box has 6 for them and its classes"),
    ],
)
def test_a_pose_head_is_refused_without_its_points(tmp_path, graph, labels, keys, message):
    with pytest.raises(InputError, match=f"'points' .*{message}"):
        loaded(tmp_path, graph, labels, keys)


@pytest.mark.parametrize(
    ("graph", "labels", "keys", "classes"),
    [
        (giving(chances(1, 56, 90)), 52, "", 52),
        (giving(chances(1, 56, 90)), 0, "points = 0", 52),
        (exported("int8", 1 / 256, -128, classes=52), 0, "", 52),
        (giving(chances(1, 56, 90)), 1, "points = 17", 1),
    ],
)
def test_a_deck_of_cards_is_no_pose(tmp_path, graph, labels, keys, classes):
    assert loaded(tmp_path, graph, labels, keys).stages[0].head.classes == classes


@pytest.mark.parametrize(
    ("graph", "boxes", "certain", "keys"),
    [
        (giving(tensor((1, 6, 90), "int8", 0.5, -128)), IN_PIXELS, 100, {}),
        (giving(chances(1, 6, 90)), IN_SHARES, 1, {}),
        (exported("int8", 1 / 256, -128), IN_SHARES, 1, {}),
        (exported("int16", 2**-12, 0), IN_SHARES, 1, {}),
        (exported("int16", 2**-9, 0), IN_PIXELS, 1, {}),
        (joined_in_floats(1.25), IN_SHARES, 1, {}),
        (joined_in_floats(70), IN_PIXELS, 1, {}),
        (exported("int8", 0.5, -100, certain=100), IN_PIXELS, 100, {}),
        (giving(tensor((1, 6, 90), "float32")), IN_PIXELS, 1, {"units": "pixels", "scores": "shares"}),
        (
            giving(tensor((1, 6, 90), "int16", 2**-8)),
            IN_SHARES,
            100,
            {"units": "shares", "scores": "percent"},
        ),
    ],
)
def test_boxes_are_the_same_in_any_units(graph, boxes, certain, keys):
    assert found(graph, boxes, SCORES * certain, **keys) == BOXES


def test_an_objects_score_is_in_percent_too():
    graph = giving(tensor((1, 90, 7), "int8", 0.5, -128))
    assert found(graph, IN_PIXELS, [[75], [100]], [[100, 3], [3, 50]], threshold=0.4) == BOXES


YOLO = {"kind": "yolo"}


@pytest.mark.parametrize(
    ("graph", "keys", "message"),
    [
        (giving(tensor((1, 6, 90), "int16", 2**-8)), YOLO, "'scores' is missing"),
        (giving(tensor((1, 6, 90), "int16", 2**-8)), YOLO | {"scores": "percent"}, "'units' is missing"),
        (giving(tensor((1, 6, 90), "int8", 0.5, -90)), YOLO, "If they are logits"),
        (exported("int8", 0.5, -128), YOLO, "scores from 0 to 1 are lost"),
        (giving(tensor((1, 6, 8, 3), "int8", 0.1)), {}, "If they are logits"),
        (giving(tensor((1, 6, 8, 3), "int8", 0.4, -128)), {}, "needs probabilities"),
        (giving(chances(1, 90, 4), chances(1, 90), chances(1, 90)), YOLO, "boxes and scores in one output"),
        (giving(chances(1, 3, 4, 14)), YOLO | {"anchors": [20, 30, 40, 22]}, "needs logits"),
    ],
)
def test_units_that_the_file_does_not_tell_are_refused(graph, keys, message):
    with pytest.raises(InputError, match=message):
        detector(graph, **keys)


def test_a_camera_does_not_change_what_boxes_are_said_to_cost(tmp_path):
    picture = tensor(PICTURE, "int8", 1 / 255, -128)
    rows = operator("RESHAPE", [picture, constant([1, 8, 384])], tensor((1, 8, 384), "int8", 1 / 255, -128))
    alone, framed = (
        analyze(loaded(tmp_path, graph_of([rows]), keys=keys)).stages[-1].instructions
        for keys in ("", "[camera]\nwidth = 64\nheight = 48")
    )
    assert framed == pytest.approx(alone, rel=0.25)


def test_a_float_head_loads_but_gives_no_boxes_in_unknown_units(tmp_path):
    model = loaded(tmp_path, giving(tensor((1, 6, 90), "float32")), keys='scores = "shares"')
    refusal = arenite("compile", model.path, "--target", "armv6m", "-o", tmp_path / "out", status=2)
    assert "'units' is missing" in refusal.err
