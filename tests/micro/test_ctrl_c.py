"""Ctrl-C at each branch of a call, which is where a board raises it."""

import itertools
import sys
from dis import opname

import numpy as np
import pytest

import arenite_host as api
from tests.micro.test_any_order import SOURCES, networks
from tests.support.commands import saved

SCRIPT = """
from arenite import Model
from tests.micro.test_ctrl_c import interrupt_everywhere
arena = bytearray(max(Model.arena_size(name) for name in NAMES)) if IS_SHARED else None
print(interrupt_everywhere(*(Model(name, arena) for name in NAMES)))
"""
DATA = np.random.default_rng(0).bytes(48)


def is_interrupted(action, branch):
    """Whether the runtime came to a branch of that number, at which Ctrl-C was then raised."""
    numbers = itertools.count()

    def trace(frame, event, _):
        if "micro/arenite/" not in frame.f_code.co_filename:
            return None
        frame.f_trace_opcodes = True
        is_branch = event == "opcode" and "JUMP" in opname[frame.f_code.co_code[frame.f_lasti]]
        if is_branch and next(numbers) == branch:
            raise KeyboardInterrupt
        return trace

    sys._getframe().f_trace_opcodes = True  # Or Python 3.12 reports no opcodes.
    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


def interrupt_everywhere(plain, sensed):
    def answers():
        plain.set_input(0, DATA)
        plain.invoke()
        best = plain.top(4)
        sensed.invoke()
        return best, sensed.top(4), bytes(sensed.input())

    sensed.feed(DATA)
    expected = answers()[:2]
    for branch in itertools.count():
        sensed.feed(DATA)
        if not is_interrupted(answers, branch):
            return branch
        sensed.feed(DATA)
        assert answers()[:2] == expected, branch


@pytest.mark.parametrize("is_shared", [False, True])
def test_the_next_call_is_right_with_no_reset(tmp_path, capsys, is_shared):
    plain, sensed = saved(networks()["plain"], tmp_path / "plain.tflite"), tmp_path / "sensed.toml"
    sensed.write_text(f'model = "plain.tflite"\n{SOURCES["sensed"][1]}')
    models = {"plain": api.load_model(plain), "sensed": api.load_model(sensed)}
    (tmp_path / "main.py").write_text(f"NAMES, IS_SHARED = {list(models)}, {is_shared}\n{SCRIPT}")
    api.simulate(tmp_path / "main.py", models)
    assert int(capsys.readouterr().out) > 50
