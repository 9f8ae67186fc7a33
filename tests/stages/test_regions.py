"""A bright patch is found where it is in the frame, whatever the region, turn and fit."""

import io
import itertools

import numpy as np
import pytest
from PIL import Image

import arenite_host as api
from tests.support.commands import ROOT, arenite, saved
from tests.support.models import constant, single, tensor
from tests.test_docs import blocks_in

FRAME = np.zeros((48, 64), np.uint8)
FRAME[12:20, 30:42] = 255
PATCH = 30, 12, 12, 8


@pytest.fixture
def pipeline(tmp_path):
    """Its model gives its input, as FOMO's heat map of one class."""
    x, y = (tensor((1, 32, 24, 1), "int8", 1 / 255, -128) for _ in "xy")
    saved(single("RESHAPE", [x, constant(x.shape)], y), tmp_path / "echo.tflite")
    (tmp_path / "frame.raw").write_bytes(FRAME.tobytes())

    def write(keys="", decoder="[boxes]"):
        text = f"model = 'echo.tflite'\n[camera]\nwidth = 64\nheight = 48\nformat = 'grey'\n{keys}\n{decoder}"
        (tmp_path / "echo.toml").write_text(text)
        return tmp_path / "echo.toml"

    return write


@pytest.mark.parametrize(
    ("rotate", "mirror", "fit"),
    [
        (*each, ("crop", "pad", "stretch")[at % 3])
        for at, each in enumerate(itertools.product((0, 90, 180, 270), ("false", "true")))
    ],
)
def test_a_box_is_in_the_frames_pixels(pipeline, rotate, mirror, fit):
    path = pipeline(f"rotate = {rotate}\nmirror = {mirror}\nfit = '{fit}'\nregion = [20, -3, 34, 30]")
    model = api.load_model(path)
    result = api.run(model, api.load_samples(model, path.with_name("frame.raw")))
    assert not result.stage_difference
    ((box,),) = result.boxes
    assert np.abs(np.subtract(box[2:], PATCH)).max() <= 1


PROGRAM = """
import micropython
from arenite import Model
model, frame = Model("echo"), open("frame.raw", "rb").read()
halves = frame[:1536], frame[1536:]
for left, top, width, height in (20, -3, 34, 30), (36, 0, 90, 16), (500, 500, 9, 9):
    micropython.heap_lock()
    model.region(left, top, width, height)
    model.feed(halves[0])
    model.region(0, 0, 5, 5)  # It is too late for this frame.
    model.feed(halves[1])
    model.invoke()
    micropython.heap_unlock()
    print([box[2:] for box in model.boxes()])
model.region(20, -3, 34, 30)
model.reset()
print(model.self_test(), model.feed(frame), model.invoke(), [box[2:] for box in model.boxes()])
for wrong in (0, 0, 0, 5), (0.5, 0, 5, 5), (0, 0, 9000, 5):
    try:
        model.region(*wrong)
    except ValueError as error:
        print(str(error)[:24])
try:
    model.feed(b"\\xff\\xd8\\xff\\xe0" + bytes(999))
except ValueError as error:
    print(str(error)[:21])
"""


@pytest.mark.parametrize("name", ["qemu:m0", pytest.param("qemu:esp32s3", marks=pytest.mark.slow)])
def test_a_region_changes_between_frames_as_a_pipelines_would(pipeline, name):
    def fixed(region):
        model = api.load_model(path := pipeline(f"rotate = 90\nfit = 'pad'\nregion = {region}"))
        return str(
            [
                tuple(box[2:])
                for box in api.run(model, api.load_samples(model, path.with_name("frame.raw"))).boxes[0]
            ]
        )

    first, second = fixed([20, -3, 34, 30]), fixed([36, 0, 90, 16])
    with api.open_board(name) as board:
        api.flash(api.load_model(pipeline("rotate = 90\nfit = 'pad'")), board)
        board.write_file("frame.raw", FRAME.tobytes())
        lines = board.execute(PROGRAM).splitlines()
    assert "[]" != first != second != "[]"
    assert lines == [
        first,
        second,
        "[]",
        f"True True None {first}",
        *["a region is whole pixels"] * 3,
        "feed was given a JPEG",
    ]


JPEG_DRIVER = """
import jpeg
from array import array
from arenite import Model

class camera:
    def capture():
        return memoryview(array("b", b"\\xff\\xd8\\xff\\xe0" + open("frame.raw", "rb").read()))

model = Model("echo")
"""
JPEG_MODULE = """
class Decoder:
    def __init__(self, *, pixel_format, block):
        assert pixel_format == "RGB565_BE" and block is True
        self.rows, self.at = bytearray(16 * 128), 0

    def decode(self, frame):
        rows = bytes(frame[4 + self.at :][: len(self.rows)])
        self.rows[: len(rows)] = rows
        self.at = (self.at + len(rows)) % (len(frame) - 4)
        return memoryview(self.rows)[: len(rows)]
"""
"""A stand-in for mp_jpeg: views of one buffer, a short last block, and then the frame from its start."""


def test_the_manuals_way_with_jpeg_keeps_in_step_with_the_frames(pipeline):
    (recipe,) = (each for each in blocks_in(ROOT / "docs/pipelines.md", "python") if "jpeg." in each)
    path = pipeline("region = [24, 0, 24, 32]")  # The last block is outside it, and must still be taken.
    path.write_text(path.read_text().replace("height = 48\nformat = 'grey'", "height = 40"))
    making, feeding = recipe.split("\n", 1)
    showing = "model.invoke()\nprint(decoder.at, [box[2:] for box in model.boxes()])\n"
    with api.open_board("qemu:m0") as board:
        api.flash(api.load_model(path), board)
        board.write_file("frame.raw", FRAME[:40].repeat(2, axis=1).tobytes())
        board.write_file("jpeg.py", JPEG_MODULE.encode())
        printed = board.execute(f"{JPEG_DRIVER}{making}\n{(feeding + showing) * 2}")
    assert printed.splitlines() == [f"0 {[PATCH]}"] * 2


def test_points_are_in_the_result_and_in_the_picture(pipeline, tmp_path):
    path, picture = pipeline("rotate = 180", "[points]"), tmp_path / "seen.svg"
    printed = arenite("run", path, "-i", tmp_path / "frame.raw", "--json", "--save-picture", picture).json
    (((point,),),) = printed["points"]
    assert 30 <= point["x"] < 42 and 12 <= point["y"] < 20 and point["score"] > 0.99
    assert "what the network saw" in picture.read_text()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("rotate = 45", "0, 90, 180 or 270"),
        ("region = [1, 2, 3]", "left, top, width, height"),
        ("region = [64, 0, 10, 10]", "wholly outside the frame"),
        ("", "frame.raw is a JPEG"),
    ],
)
def test_refusals(pipeline, tmp_path, keys, message):
    Image.fromarray(FRAME).save(jpeg := io.BytesIO(), "JPEG")
    (tmp_path / "frame.raw").write_bytes(jpeg.getvalue())
    assert message in arenite("run", pipeline(keys), "-i", tmp_path / "frame.raw", status=2).err
