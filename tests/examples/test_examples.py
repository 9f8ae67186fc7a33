import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from arenite_host import diff, flash, load_model, load_samples, open_board
from examples.digits import train as train_digits
from examples.gestures import train as train_gestures
from tests.support.commands import ROOT, arenite

EXAMPLES = ROOT / "examples"
PICO = pytest.param("pico", marks=pytest.mark.full)


def test_the_digits_demo():
    done = subprocess.run([sys.executable, EXAMPLES / "digits/demo.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    answers = next(line for line in done.stdout.splitlines() if "%" in line).split()[::2]
    assert answers == ["zero", "one", "two", "three", "four"]
    assert "39 of 40" in done.stdout
    assert "byte for byte" in done.stdout


def test_the_digits_suite():
    assert "4 passed" in arenite("test", EXAMPLES / "digits/suite.toml").out


@pytest.mark.parametrize("name", ["qemu:m0", PICO])
def test_gestures_on_a_board_and_on_the_host(monkeypatch, name):
    folder = EXAMPLES / "gestures"
    with open_board(name) as board:
        flash(load_model(folder / "gestures.toml"), board)
        board.write_file("recording.bin", (folder / "recording.bin").read_bytes())
        lines = board.execute((folder / "main.py").read_text()).splitlines()
    # Every other window holds just one gesture.
    assert [line.split()[3] for line in lines[::2]] == ["still", "shake", "circle", "tap"]
    monkeypatch.chdir(folder)
    assert arenite("simulate", "main.py", "gestures.toml").out.splitlines() == lines


@pytest.mark.parametrize("board_name", ["qemu:m4", PICO])
def test_person_detection_on_a_picos_heap(corpus, tmp_path, monkeypatch, board_name):
    shutil.copytree(EXAMPLES / "person", tmp_path, dirs_exist_ok=True)
    shutil.copy(corpus / "models/tflm/person_detect.tflite", tmp_path)
    monkeypatch.chdir(tmp_path)
    for name, flip in (("person", 128), ("no_person", 0)):
        # The first holds signed bytes. Each goes in the centre of a frame, which the pipeline crops.
        pixels = np.asarray(Image.open(corpus / f"inputs/{name}.bmp")) ^ flip
        ImageOps.pad(Image.fromarray(pixels), (320, 240)).save(f"{name}.png")
    subprocess.run([sys.executable, "record.py", "person.png", "no_person.png"], check=True)
    with open_board(board_name) as board:
        flash(load_model("person.toml"), board)
        board.write_file("frames.bin", Path("frames.bin").read_bytes())
        lines = board.execute(Path("main.py").read_text()).splitlines()
    assert [line.partition(" (")[0] for line in lines] == ["person", "no person"]
    assert arenite("simulate", "main.py", "person.toml").out.splitlines() == lines


@pytest.mark.full
@pytest.mark.parametrize(
    ("script", "name", "data", "truth"),
    [(train_digits, "digits", "samples.csv", None), (train_gestures, "gestures", "recording.bin", range(4))],
)
def test_training_gives_a_good_model(tmp_path, script, name, data, truth):
    script.main(tmp_path)
    model = load_model(tmp_path / f"{name}.tflite", labels=tmp_path / "labels.txt")
    report = diff(model, load_samples(model, tmp_path / data, truth=truth), against="tflm")
    assert report.ok
    assert report.board_accuracy.accuracy >= 0.95
