"""Detectors that give corners, and those that go on to rank them, as YOLOv10 does."""

import numpy as np
import pytest

import arenite_host as api
from arenite_host.graph.quantisation import quantise
from arenite_host.stages.boxes.ranking import without_ranking
from tests.stages.boxes.test_boxes import PICTURE, detector
from tests.support.commands import arenite, saved
from tests.support.models import constant, graph_of, operator, tensor

CELLS, CLASSES, BEST = 62, 20, 3
SHARES, STRETCHED = (1 / 200, -100), ((CLASSES - 1) / 255, -128)
"""The range of boxes and scores: their own, and one that class numbers share."""
ANCHORS = np.float32([[[0.25], [0.25]]]) + np.arange(CELLS, dtype="f4") / 128
FOUND = [(17, 0.88, 13, 8, 16, 18), (2, 0.73, 28, 21, 24, 9)]


def head(steps, dtype="int8", is_centred=False, size=1):
    """Its operators, and [1, 4 + classes, cells]. Its inputs are logits and distances from each anchor."""

    def real(shape, scale, zero_point):
        return tensor(shape, dtype, *(() if dtype == "float32" else (scale, zero_point)))

    near, far = (real((1, 2, CELLS), size / 256, -128) for _ in "nf")
    logits, sigmoids = real((1, CLASSES, CELLS), 0.125, 0), real((1, CLASSES, CELLS), 1 / 256, -128)
    low, high, centre, extent, scores, whole = (
        real((1, fields, CELLS), *steps) for fields in (2, 2, 2, 2, CLASSES, 4 + CLASSES)
    )
    anchors = real(ANCHORS.shape, size / 256, -128)
    anchors.data = ANCHORS if anchors.is_float else quantise(ANCHORS, 1 / 256, -128, anchors.dtype)
    centring = [operator("ADD", [low, high], centre), operator("SUB", [high, low], extent)]
    parts = [*((centre, extent) if is_centred else (low, high)), sigmoids if whole.is_float else scores]
    operators = [
        operator("SUB", [anchors, near], low),
        operator("ADD", [far, anchors], high),
        *centring * is_centred,
        operator("LOGISTIC", [logits], sigmoids),
        *[operator("QUANTIZE", [sigmoids], scores)] * (not whole.is_float),
        operator("CONCATENATION", parts, whole, axis=1),
    ]
    return operators, [real(PICTURE, 1 / 255, -128), near, far, logits], whole


def plain(**keys):
    operators, inputs, whole = head(SHARES, **keys)
    return graph_of(operators, inputs, [whole])


def ranked(steps=STRETCHED, **keys):
    """As converters write it, with a TOPK_V2 of floats, and class numbers that join the boxes."""
    operators, inputs, whole = head(steps, **keys)

    def then(kind, given, shape, dtype="float32", **options):
        operators.append(operator(kind, given, result := tensor(shape, dtype), **options))
        return result

    def fields(first, count):
        return then("SLICE", [rows, constant([0, 0, first]), constant([1, CELLS, count])], (1, CELLS, count))

    floats = whole if whole.is_float else then("DEQUANTIZE", [whole], whole.shape)
    rows = then("TRANSPOSE", [floats, constant([0, 2, 1])], (1, CELLS, 4 + CLASSES))
    boxes, scores = fields(0, 4), fields(4, CLASSES)
    best, places = tensor((1, BEST), "float32"), tensor((1, BEST), "int32")
    greatest = then("REDUCE_MAX", [scores, constant([2])], (1, CELLS))
    operators.append(operator("TOPK_V2", [greatest, constant(BEST)], [best, places]))
    boxes, scores = (
        then("GATHER", [each, places], (1, BEST, each.shape[2]), axis=1, batch_dims=1)
        for each in (boxes, scores)
    )
    classes = then("ARG_MAX", [scores, constant(2)], (1, BEST), "int32", output_type="INT32")
    columns = [
        then("RESHAPE", [each, constant([1, BEST, 1])], (1, BEST, 1))
        for each in (best, then("CAST", [classes], (1, BEST)))
    ]
    return graph_of(operators, inputs, [then("CONCATENATION", [boxes, *columns], (1, BEST, 6), axis=2)])


@pytest.fixture
def sample(tmp_path):
    near, far = np.zeros((2, 1, 2, CELLS), "f4")
    logits = np.full((1, CLASSES, CELLS), -8, "f4")
    near[0, :, 8], far[0, :, 8], logits[0, 17, 8] = (7 / 64, 7 / 48), (9 / 64, 11 / 48), 2
    near[0, :, 40], far[0, :, 40], logits[0, 2, 40] = (8 / 64, 6 / 48), (16 / 64, 3 / 48), 1
    np.savez(tmp_path / "sample.npz", input0=np.zeros(PICTURE, "f4"), input1=near, input2=far, input3=logits)
    return tmp_path / "sample.npz"


def pipeline(folder, graph):
    saved(graph, folder / "model.tflite")
    (folder / "model.toml").write_text("model = 'model.tflite'\n[boxes]\nkind = 'yolo'")
    return folder / "model.toml"


def boxes_of(path, sample):
    model = api.load_model(path)
    (boxes,) = api.run(model, api.load_samples(model, sample)).boxes
    return [(label, round(score, 2), *place) for label, score, *place in boxes]


@pytest.mark.parametrize("graph", [plain(), ranked(), ranked(SHARES)], ids=["plain", "stretched", "ranked"])
def test_corners_are_found_with_no_key(tmp_path, sample, graph):
    assert boxes_of(pipeline(tmp_path, graph), sample) == FOUND


def test_a_centre_and_size_made_from_corners_are_no_corners():
    assert detector(plain(is_centred=True), kind="yolo")[1].head.layout == "centres"
    assert without_ranking(ranked(is_centred=True)) is None


def test_a_range_is_narrowed_only_where_class_numbers_stretched_it(tmp_path):
    assert without_ranking(ranked(SHARES)).graph.outputs[0].scale == np.float32(SHARES[0])
    with pytest.raises(api.InputError, match="scores from 0 to 1 are lost"):
        api.load_model(pipeline(tmp_path, ranked((0.25, -128), size=64)))


def test_oracles_are_given_the_model_without_its_ranking(tmp_path, sample):
    path, original = pipeline(tmp_path, ranked()), saved(ranked(dtype="float32"), tmp_path / "float.tflite")
    printed = arenite("diff", path, "-i", sample, "--against", "litert", "--float", original)
    assert "in place of its TOPK_V2" in printed.err and "at the limit" not in printed.err


def test_a_float_model_is_quantised_without_its_ranking(tmp_path, sample):
    path = pipeline(tmp_path, ranked(dtype="float32"))
    arenite("quantize", path, "-i", sample, "-o", tmp_path / "int8.tflite")
    path.write_text(path.read_text().replace("model.tflite", "int8.tflite"))
    for found, in_floats in zip(boxes_of(path, sample), FOUND, strict=True):
        assert found[0] == in_floats[0] and found[2:] == pytest.approx(in_floats[2:], abs=1)


def test_with_no_pipeline_the_refusal_names_one(tmp_path):
    refusal = arenite("run", saved(ranked(), tmp_path / "model.tflite"), "--random", 1, status=2)
    assert "name the model in a pipeline with [boxes]" in refusal.err
