"""Files that could be read wrongly with no error."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from arenite_host import InputError, load_model, load_samples
from tests.support.commands import identity, saved
from tests.support.models import graph_of, operator, tensor

GREY = identity((1, 16, 16, 1), "uint8", 1 / 255)
RAMP = np.arange(256).reshape(16, 16)
WINDOW = identity((1, 4, 2), "float32")
READINGS = [[26.25, 27], [2.25, 8], [23.25, 22.5], [21.5, 15.5]]


def pixels(path):
    return load_samples(GREY, path).inputs[0].reshape(16, 16)


@pytest.mark.parametrize("white", [1023, 4095, 65535])
def test_a_deep_pgm_is_read_against_its_own_white(tmp_path, white):
    values = np.rint(RAMP * white / 255).astype(">u2")
    (tmp_path / "x.pgm").write_bytes(b"P5 16 16 %d\n" % white + values.tobytes())
    np.testing.assert_array_equal(pixels(tmp_path / "x.pgm"), RAMP)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x.png", (RAMP * 257).astype("<u2")),
        ("x.tif", (RAMP * 257).astype("<u2")),
        ("x.tif", (RAMP * 257).astype(">u2")),
        ("x.tif", (RAMP / 255).astype(np.float32)),
    ],
)
def test_deep_and_float_images(tmp_path, name, values):
    Image.fromarray(values).save(tmp_path / name)
    np.testing.assert_array_equal(pixels(tmp_path / name), RAMP)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (RAMP.astype(np.float32), "float32 values from 0 to 255"),
        (np.full((16, 16), np.nan, np.float32), "float32 values from nan"),
        ((RAMP * 1000).astype(np.int32), "int32 values from 0 to 255000"),
        (RAMP.astype(np.uint16), "none above 255"),
    ],
)
def test_an_image_with_no_known_white_is_refused(tmp_path, values, message):
    Image.fromarray(values).save(tmp_path / "x.tif")
    with pytest.raises(InputError, match=message):
        pixels(tmp_path / "x.tif")


def table(tmp_path, header, *leading, readings=READINGS):
    rows = [[*(column[at] for column in leading), *row] for at, row in enumerate(readings)]
    (tmp_path / "x.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return tmp_path / "x.csv"


@pytest.mark.parametrize(
    ("header", "leading"),
    [
        *((f"{name},RH", []) for name in ("T", "t", "Id", "sample", "time of flight", "filet")),
        ("time,T,RH", [[0, 0.25, 0.5, 0.75]]),
        ("t,T,RH", [[0, 10, 21, 30]]),
        ("T,x,y", [[0, 10, 21, 30]]),
        ("id,T,RH", [[7, 3, 90, 1]]),
        ("id,Time (ms),T,RH", [["a", "b", "c", "d"], [5, 1, 9, 2]]),
    ],
)
def test_a_value_is_kept_whatever_its_heading(tmp_path, header, leading):
    samples = load_samples(WINDOW, table(tmp_path, header, *leading))
    assert (samples.inputs[0].tolist(), samples.truth) == ([[READINGS]], None)


def test_a_column_that_could_be_a_clock_or_a_value_is_questioned(tmp_path):
    with pytest.raises(InputError, match="'T' could be a value"):
        load_samples(WINDOW, table(tmp_path, "T,RH", readings=[[20, 5], [21, 9], [22, 4], [23, 7]]))
    with pytest.raises(InputError, match="has 3 values in a row"):
        load_samples(WINDOW, table(tmp_path, "T,x,y", [21, 19, 25, 20]))


def test_links_in_a_folder_are_followed(tmp_path):
    for name in ("samples/cat", "elsewhere/dog"):
        (tmp_path / name).mkdir(parents=True)
        Image.new("L", (16, 16)).save(tmp_path / name / "1.png")
    (tmp_path / "samples/dog").symlink_to("../elsewhere/dog")
    (tmp_path / "samples/cat/up").symlink_to("..")
    samples = load_samples(GREY, tmp_path / "samples")
    assert samples.truth == ["cat", "dog"]
    assert "up: it is a link to a folder that holds it" in samples.warnings[0]
    (tmp_path / "samples/fox").symlink_to("gone")
    with pytest.raises(InputError, match="fox is a link to gone"):
        load_samples(GREY, tmp_path / "samples")


@pytest.mark.parametrize("names", [("gyro", "accel"), ("input_1", "input_0"), ("y", "x"), ("A", "a")])
def test_arrays_are_matched_to_the_names_in_the_signature(tmp_path, names):
    x, y, z = (tensor((1, 1), "int32") for _ in "xyz")
    graph = replace(graph_of([operator("SUB", [x, y], z)]), input_keys=names, output_keys=("gap",))
    model = load_model(saved(graph, tmp_path / "model.tflite"))
    assert (model.graph.input_names, model.graph.output_names) == (names, ("gap",))
    np.savez(tmp_path / "x.npz", **{names[1]: [2], names[0]: [1], "labels": [5]})
    samples = load_samples(model, tmp_path / "x.npz")
    assert ([each.item() for each in samples.inputs], samples.truth) == ([1, 2], ["5"])


def test_what_a_regression_should_give_is_no_label():
    model = identity((1, 2), "float32")
    assert load_samples(model, {"x": np.ones((2, 2)), "y": [[0.5, 7], [3, 1]]}).truth is None
    assert load_samples(model, {"x": np.ones((2, 2)), "y": [[0, 1], [1, 0]]}).truth == ["1", "0"]
