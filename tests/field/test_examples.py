"""examples/learning."""

import pytest

import arenite_host as api
from tests.support.commands import ROOT

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize("name", ["qemu:m0", pytest.param("pico", marks=pytest.mark.full)])
def test_a_new_gesture_is_learnt_and_outlives_a_reset(name):
    gestures, folder = EXAMPLES / "gestures", EXAMPLES / "learning"
    with api.open_board(name) as board:
        model = api.load_model(gestures / "gestures.tflite", labels=gestures / "labels.txt")
        api.flash(model, board, build=api.Build(learn=True))
        for each in ("lessons.bin", "trials.bin"):
            board.write_file(each, (folder / each).read_bytes())
        # Each script starts with a reset.
        first, second = (board.execute((folder / "main.py").read_text()).splitlines() for _ in range(2))
    assert first[0] == "learnt still shake circle tap flip"
    assert second == ["remembered still shake circle tap flip", *first[1:]]
    assert [line.split()[-1] for line in first[1:]] == first[0].split()[1:]
