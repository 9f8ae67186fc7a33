"""The worked example of docs/models.md, through to a board."""

import shlex
import shutil

import pytest

from arenite_host import flash, load_model, open_board
from tests.support.commands import ROOT, arenite
from tests.test_readme import commands_in


@pytest.mark.full
def test_a_csv_log_and_a_float_model_end_as_answers_on_a_board(tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "examples/weather", tmp_path / "examples/weather")
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs/models.md"
    command = next(each for each in commands_in(page) if each.startswith("quantize"))
    report = arenite(*shlex.split(command)).out.splitlines()
    shown = [line for line in report if line.startswith(("Chose", "Accuracy", "weather", "OK"))]
    assert len(shown) == 4
    assert set(shown) <= set(page.read_text().splitlines())
    with open_board("qemu:m0") as board:
        flash(load_model("weather.tflite", labels=folder / "labels.txt"), board)
        assert board.execute((folder / "main.py").read_text()).split() == ["clear", "storm"]
