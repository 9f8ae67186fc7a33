"""A float detector that ends as YOLO-Pro does, from `analyze` to its boxes."""

import numpy as np
import pytest

from arenite_host import analyze, load_model, load_samples, quantize, run
from arenite_host.oracles.outside import run_oracle
from tests.support.commands import arenite, saved
from tests.support.float_models import real
from tests.support.models import constant, graph_of, operator

SIDE, CELLS, CLASSES = 32, 1024, 2


def detector():
    """Edges are in cells until the last step, so their guessed range is far wider than the true one."""
    random, picture, operators = np.random.default_rng(0), real(1, SIDE, SIDE, 3), []

    def then(kind, given, fields, **options):
        operators.append(operator(kind, given, real(1, CELLS, fields), **options))
        return operators[-1].output

    def head(fields):
        filters = constant(random.uniform(0.3, 1, (fields, 1, 1, 3)), "float32")
        given = [picture, filters, constant(np.zeros(fields), "float32")]
        grid = real(1, SIDE, SIDE, fields)
        operators.append(operator("CONV_2D", given, grid, padding="SAME", stride_h=1, stride_w=1))
        return then("RESHAPE", [grid, constant([1, CELLS, fields])], fields)

    centres = constant(np.indices((SIDE, SIDE))[::-1].reshape(2, CELLS).T + 0.5, "float32")
    edges = [then("SUB", [centres, head(2)], 2), then("ADD", [head(2), centres], 2)]
    boxes = then("MUL", [then("CONCATENATION", edges, 4, axis=2), constant([1 / SIDE], "float32")], 4)
    rows = then("CONCATENATION", [boxes, then("LOGISTIC", [head(CLASSES)], CLASSES)], 4 + CLASSES, axis=2)
    return graph_of(operators, [picture], [rows])


def pipeline(network, keys=""):
    path = network.with_suffix(".toml")
    camera = f'[camera]\nwidth = {SIDE}\nheight = {SIDE}\nformat = "rgb888"\npixels = "unit"'
    path.write_text(f'model = "{network.name}"\n{camera}\n[boxes]\nkind = "yolo"\n{keys}')
    return path


@pytest.fixture(scope="module")
def frames():
    return np.random.default_rng(1).integers(256, size=(12, SIDE, SIDE, 3), dtype=np.uint8)


@pytest.fixture(scope="module")
def quantized(tmp_path_factory, frames):
    folder = tmp_path_factory.mktemp("detector")
    model = load_model(pipeline(saved(detector(), folder / "float.tflite")))
    return quantize(model, load_samples(model, frames), folder / "int8.tflite")


def test_it_is_not_refused_for_scales_that_analyze_made_up(tmp_path):
    printed = arenite("analyze", pipeline(saved(detector(), tmp_path / "float.tflite"))).out
    assert "This is a float model" in printed and "[boxes] adds" in printed


def test_its_places_are_given_no_room_beyond_the_picture(quantized):
    assert quantized.ok and quantized.choice.room is None
    assert load_model(quantized.path).graph.outputs[0].scale < 1.25 / 255


def test_its_rows_are_found_to_be_corners(quantized, frames):
    model = load_model(pipeline(quantized.path, "most = 1"))
    ((box,),) = run(model, load_samples(model, frames[:1])).boxes
    (exact,) = run_oracle("litert", detector(), [[np.float32(frames[:1] / 255)]])[0].outputs[0]
    *_, left, top, width, height = box
    corners = np.array([left, top, left + width, top + height])
    exact = exact[exact[:, 4:].max(axis=1) > box.score - 0.02]
    nearest = exact[np.abs(np.clip(exact[:, :4], 0, 1) * SIDE - corners).sum(axis=1).argmin()]
    assert np.clip(nearest[:4], 0, 1) * SIDE == pytest.approx(corners, abs=0.75)
    assert box.score == pytest.approx(exact[:, 4:].max(), abs=0.02)


def test_the_decoder_is_counted_on_a_frame_without_boxes(quantized):
    """Made-up boxes by the thousand would be slow to count, and like no real frame."""
    strict, lax = (
        analyze(load_model(pipeline(quantized.path, keys))).stages[-1]
        for keys in ("threshold = 0.99\nmost = 1", "threshold = 0\nmost = 100")
    )
    assert lax.instructions == pytest.approx(strict.instructions, rel=0.05)
