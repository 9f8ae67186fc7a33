"""A packed model and a learner's file, as they were first released. They are never made again."""

from pathlib import Path

import arenite_host as api

FOLDER = Path(__file__).parent
SCRIPT = """
from arenite import Model
from arenite.learn import Learner
from arenite.update import install
print(install(open("net.arp", "rb"), b"the key of the released file"))
for name in ("net", "compiled_today"):
    model = Model(name)
    learner = Learner(model, 3)
    learner.load("learnt")
    model.set_input(0, bytes(range(0, 256, 8)))
    model.invoke()
    print(*("%s %d" % (label, score * 16384) for label, score in learner.top(3)), model.self_test())
"""


def test_packed_models_and_learners_of_format_1():
    with api.open_board("qemu:m0") as board:
        model = api.load_model(FOLDER / "learner-1/net.tflite")
        api.flash(model, board, name="compiled_today", build=api.Build(learn=True))
        for path in (FOLDER / "packed-1/net.arp", FOLDER / "learner-1/learnt"):
            board.write_file(path.name, path.read_bytes())
        assert board.execute(SCRIPT).splitlines() == ["net", *["été 7093 wave 5787 7 3501 True"] * 2]
