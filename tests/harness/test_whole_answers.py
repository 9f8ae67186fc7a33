"""Suites and diffs that see boxes, points and events; baselines; and the report."""

import json
import re
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import arenite_host as api
from arenite_host.harness.budgets import Baseline
from arenite_host.harness.results import CaseResult
from arenite_host.inputs.true_boxes import TrueBox
from arenite_host.oracles.detection import judge_boxes
from arenite_host.stages.findings import Box
from tests.support.commands import DIGIT_LABELS, DIGIT_SAMPLES, DIGITS, arenite, saved
from tests.support.models import single, tensor

DIGIT_CASE = f'[[case]]\nmodel = "{DIGITS}"\nlabels = "{DIGIT_LABELS}"\ninputs = "{DIGIT_SAMPLES}"\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """With a detector of bright patches in a frame of 8 by 8."""
    monkeypatch.chdir(tmp_path)
    x, y = (tensor((1, 8, 8, 1), "int8", 1 / 256, -128) for _ in range(2))
    saved(single("RELU", [x], y), Path("net.tflite"))
    detector()


def detector(keys="[boxes]"):
    camera = '[camera]\nwidth = 8\nheight = 8\nformat = "grey"'
    labels = 'labels = ["lamp"]\n' * ("boxes" in keys)
    Path("p.toml").write_text(f'model = "net.tflite"\n{labels}{camera}\n{keys}')


def picture(path, *patches):
    """Of 48 by 32, so that the frame is its centre at a quarter of the size."""
    pixels = np.zeros((32, 48), np.uint8)
    for left, top, side in patches:
        pixels[top : top + side, left : left + side] = 200
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def suite(text, *words, status=0):
    Path("suite.toml").write_text(text)
    return arenite("test", "suite.toml", *words, status=status)


def test_a_golden_file_notices_a_lost_box_and_an_older_one_says_that_it_cannot():
    picture("hall.png", (16, 8, 8))
    case = '[[case]]\nmodel = "p.toml"\ninputs = "hall.png"\ngolden = "golden.npz"'
    suite(case, "--update")
    detector("[boxes]\nthreshold = 0.99")
    assert re.search(r"hall.png: a box was lost: 'lamp' 0.\d\d, 2 x 2 at \(2, 2\)", suite(case, status=1).out)
    np.savez("golden.npz", output0=np.load("golden.npz")["output0"])
    assert "does not cover boxes" in suite(case).out


def test_it_notices_points_and_events_too():
    picture("hall.png", (16, 8, 4))
    detector("[points]")
    arenite("run", "p.toml", "-i", "hall.png", "-o", "golden.npz")
    arrays = dict(np.load("golden.npz"))
    np.savez("golden.npz", **arrays | {"points": arrays["points"] + [0, 0, 1, 0, 0]})
    assert (
        "hall.png: point 0 is (3, 3"
        in arenite("diff", "p.toml", "-i", "hall.png", "--against", "golden.npz", status=1).out
    )
    detector("[events]\nwindow = 1\nthreshold = 0.3")
    arenite("run", "p.toml", "-i", "hall.png", "-o", "golden.npz")
    detector("[events]\nwindow = 1\nthreshold = 0.9")
    assert (
        "the event '18' was lost"
        in arenite("diff", "p.toml", "-i", "hall.png", "--against", "golden.npz", status=1).out
    )


@pytest.mark.parametrize("seed", range(20))
def test_map_is_pycocotools(seed):
    random = np.random.default_rng(seed)

    def places():
        return [
            (int(random.integers(3)), *map(int, random.integers([0, 0, 6, 6], [8, 8, 12, 12])))
            for _ in range(random.integers(9))
        ]

    truth = [
        [TrueBox(str(label), tuple(place), random.random() < 0.1) for label, *place in places()]
        for _ in range(12)
    ]
    found = [
        [Box(label, int(random.integers(1, 20)) / 20, *place) for label, *place in places()]
        for _ in range(12)
    ]
    notes = [
        {"image_id": at, "category_id": int(label), "bbox": list(place), "iscrowd": int(is_crowd), "area": 50}
        for at, boxes in enumerate(truth)
        for label, place, is_crowd in boxes
    ]
    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": at} for at in range(12)],
        "categories": [{"id": at} for at in range(3)],
    }
    coco.dataset["annotations"] = [{"id": at, **each} for at, each in enumerate(notes, 1)]
    coco.createIndex()
    results = [
        {"image_id": at, "category_id": box.label, "score": box.score, "bbox": list(box[2:])}
        for at, boxes in enumerate(found)
        for box in boxes
    ]
    theirs = COCOeval(coco, coco.loadRes(results), "bbox")
    for step in (theirs.evaluate, theirs.accumulate, theirs.summarize):
        step()

    assert judge_boxes(found, truth)[0].map50 == pytest.approx(theirs.stats[1], abs=1e-12)


@pytest.mark.parametrize("form", ["beside", "labels", "decimal commas", "coco", "coco beside"])
def test_true_boxes_are_read_in_each_form(form):
    picture("set/images/a.png", (16, 8, 8))
    picture("set/images/b.png", (28, 20, 8))
    picture("set/images/c.png", (12, 4, 8))
    true = {
        "a": [(16, 8, 8, 8), (32, 0, 8, 8), (0, 0, 6, 6)],
        "b": [(28, 20, 8, 8)],
        "c": [],
    }  # One is cropped away.
    if form.startswith("coco"):
        images = [{"id": at, "file_name": f"{name}.png"} for at, name in enumerate(true)]
        notes = [
            {"image_id": at, "category_id": 7, "bbox": box}
            for at, boxes in enumerate(true.values())
            for box in boxes
        ]
        text = json.dumps({"images": images, "categories": [{"id": 7, "name": "Lamp"}], "annotations": notes})
        Path("true.json" if form == "coco" else "set/images/_annotations.json").write_text(text)
    else:
        (labels := Path("set/labels" if form == "labels" else "set/images")).mkdir(exist_ok=True)
        for name in "ab" if form == "labels" else "abc":
            text = "".join(
                f"0 {(x + w / 2) / 48} {(y + h / 2) / 32} {w / 48} {h / 32}\r\n" for x, y, w, h in true[name]
            )
            (labels / f"{name}.txt").write_text(text.replace(".", ",") if "commas" in form else text)
    case = '[[case]]\nmodel = "p.toml"\ninputs = "set/images"\nmin_recall = 0.9\n' + 'truth = "true.json"' * (
        form == "coco"
    )

    (result,) = suite(case, "--json", status=1).json["results"]

    assert [result["detection"][key] for key in ("precision", "recall")] == [2 / 3, 2 / 3]
    assert "a.png: it missed 'lamp', 2 x 2 at (6, 0)" in result["messages"]
    assert result["messages"][-1].startswith("c.png: nothing is at the box 'lamp'")


def test_without_boxes_a_detector_is_judged_by_its_folders():
    picture("set/Lamp/on.png", (16, 8, 8))
    picture("set/Lamp/off.png")
    picture("set/empty/dark.png")
    printed = suite('[[case]]\nmodel = "p.toml"\ninputs = "set"\nmin_accuracy = 1', status=1).out
    assert "(2 of 3)" in printed and "Lamp/off.png: it is 'lamp', and the answer was '(nothing)'" in printed


def test_cases_are_picked_and_have_boards_and_budgets_of_their_own():
    text = f"""{DIGIT_CASE}name = "timed"
boards = ["sim", "qemu:m4", "qemu:rv32"]
max_time_ms = {{ sim = 0, "qemu:m4" = 0.001, default = 99 }}
{DIGIT_CASE}name = "Other"
"""
    found = [
        (each["case"], each["board"], each["status"])
        for each in suite(text, "--json", status=1).json["results"]
    ]
    assert found == [
        ("timed", "sim", "passed"),
        ("Other", "sim", "passed"),
        ("timed", "qemu:m4", "failed"),
        ("timed", "qemu:rv32", "passed"),
    ]
    assert "1 passed" in suite(text, "-k", "oth").out
    assert "They are: timed, Other" in suite(text, "-k", "none", status=2).err
    assert "'max_time_ms' is for 'qemu:m3'" in suite(text.replace('4" =', '3" ='), status=2).err


@pytest.mark.parametrize(
    ("key", "factor", "margin", "message"),
    [
        ("instructions", 1, "", None),
        ("instructions", 0.9, "", "worse than the baseline; time_margin is 0.03"),
        ("ram_bytes", 0.96, "", "ram_margin is 0.03"),
        ("ram_bytes", 0.96, "ram_margin = 0.05", None),
        ("accuracy", 1.01, "", "the accuracy is 97.5%, and the baseline's was 98.5%"),
    ],
)
def test_a_baseline_binds_within_its_margins(key, factor, margin, message):
    earlier = suite(DIGIT_CASE, "--json", "-b", "qemu:m4").json
    earlier["results"][0][key] *= factor
    Path("base.json").write_text(json.dumps(earlier))
    printed = suite(
        DIGIT_CASE + margin, "--baseline", "base.json", "-b", "qemu:m4", status=int(bool(message))
    ).out
    assert (message or "1 passed") in printed


@pytest.mark.parametrize(
    ("before", "now", "worse"),
    [(100_000, 103_000, None), (96_000, 100_000, "4.2%"), (10_000, 11_000, None), (10_000, 12_000, "20.0%")],
)
def test_time_may_pass_the_baseline_by_its_margin_or_by_a_tick_of_the_clock(before, now, worse):
    earlier = {"case": "digits", "board": "qemu:m4", "instructions": before}
    Path("base.json").write_text(json.dumps({"results": [earlier]}))
    result = CaseResult("digits", "qemu:m4", "passed", [], instructions=now)
    margins = SimpleNamespace(time_margin=0.03, ram_margin=0.03)
    messages = Baseline(Path("base.json")).compare(margins, result, report=None)
    assert [re.search(r"is (\S+) worse", each)[1] for each in messages] == ([worse] if worse else [])


def test_two_versions_of_a_model_are_compared_by_their_answers():
    graph, words = (
        api.load_model(DIGITS).graph,
        ("diff", DIGITS, "-i", DIGIT_SAMPLES, "--labels", DIGIT_LABELS, "--against"),
    )
    bias = next(op for op in reversed(graph.operators) if op.kind == "FULLY_CONNECTED").inputs[2]
    for lift, status in ((20, 0), (10**7, 1)):
        bias.data = bias.data + np.int32(lift) * (np.arange(10) == 3)
        printed = arenite(*words, saved(graph, Path("other.tflite")), status=status).out
    assert "samples.csv[0]: the class is 'zero', and the other's is 'three'" in printed


@pytest.mark.parametrize(
    "text", ["[[case]", '[[case]]\nmodel = "none.tflite"', DIGIT_CASE + 'golden = "none.npz"']
)
def test_junit_is_written_whatever_went_wrong(text):
    error = suite(text, "--junit", "out.xml", status=2).err
    assert ElementTree.parse("out.xml").find(".//error").text in error


def test_a_report_of_a_thousand_mistakes_is_small_and_keeps_names_as_text():
    name = "<script>alert(1)</script>"
    table = np.loadtxt(DIGIT_SAMPLES, str, delimiter=",", skiprows=1)[:, 1:].astype(float)
    np.savez("many.npz", input0=np.resize(table, (1000, 64)), labels=[name] * 1000)
    Path("labels.txt").write_text(DIGIT_LABELS.read_text().replace("nine", name))
    suite(
        f'[[case]]\nname = "{name}"\nmodel = "{DIGITS}"\nlabels = "labels.txt"\ninputs = "many.npz"',
        "--report",
        "page.html",
    )
    page = Path("page.html").read_text()
    assert len(page) < 5e6 and page.count("<img") == 48 and "CONV_2D" in page and "Confusion" in page
    assert "<script" not in page and "&lt;script&gt;" in page and "http" not in page.replace("http-equiv", "")


def test_a_diff_has_a_report_too_and_replaces_no_other_page():
    picture("set/lamp/off.png")
    arenite("diff", "p.toml", "-i", "set", "--report", "page.html")
    assert "lamp/off.png" in Path("page.html").read_text()
    Path("page.html").write_text("<p>mine")
    assert "would be lost" in arenite("diff", "p.toml", "-i", "set", "--report", "page.html", status=2).err


def test_a_note_beside_a_picture_stops_only_a_case_that_needs_true_boxes():
    picture("hall.png", (16, 8, 8))
    Path("hall.txt").write_text("The hall, at night")
    case = '[[case]]\nmodel = "p.toml"\ninputs = "hall.png"\n'
    assert "true boxes are not used" in suite(case).out
    assert "hall.txt, line 1" in suite(case + "min_recall = 1", status=2).err
