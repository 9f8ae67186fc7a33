import os
import shutil
import threading
from xml.etree import ElementTree

import numpy as np
import pytest

from arenite_host import Emulator, open_board, run_suite
from tests.support.commands import DIGITS, arenite

HEAD = '[defaults]\nmodel = "digits.tflite"\nlabels = "labels.txt"\ninputs = "samples.csv"\n'


@pytest.fixture
def suite(tmp_path):
    for name in ("digits.tflite", "labels.txt", "samples.csv"):
        shutil.copy(DIGITS.with_name(name), tmp_path)

    def write(*cases):
        (tmp_path / "suite.toml").write_text(HEAD + "".join(f"[[case]]\n{case}\n" for case in cases))
        return tmp_path / "suite.toml"

    return write


def test_goldens_are_recorded_only_when_asked_and_then_hold(suite, tmp_path):
    path, golden = suite('golden = "goldens/digits.npz"'), tmp_path / "goldens/digits.npz"
    assert "key 'golden'" in (refusal := arenite("test", path, status=2).err)
    assert "--update" in refusal
    assert "Recorded" in arenite("test", path, "--update").out
    assert "1 passed, 0 failed, 0 errors" in arenite("test", path).out
    outputs = np.load(golden)["output0"]
    outputs[3, 0, 9] ^= 64
    np.savez(golden, output0=outputs, remark=[1])
    assert "sample 3, element 9 " in arenite("test", path, status=1).out
    arenite("test", path, "--update")
    assert np.load(golden).files == ["remark", "output0"]


def test_each_budget_fails_its_own_case_in_every_report(suite, tmp_path):
    budgets = {"max_time_ms": 0.01, "max_instructions": 1000, "max_ram_bytes": 1000, "min_accuracy": 1}
    kept = 'name = "<kept> \\u0007&"\nmax_time_ms = 50\nmax_ram_bytes = 50_000\nmin_accuracy = 0.975'
    path = suite(kept, *(f'name = "{key}"\n{key} = {limit}' for key, limit in budgets.items()))
    found = arenite(
        "test", path, "--board", "qemu:m4", "--json", "--junit", tmp_path / "junit.xml", status=1
    ).json
    assert [result["status"] for result in found["results"]] == ["passed"] + ["failed"] * 4
    for result in found["results"][1:]:
        message, *mistakes = result["messages"]
        assert result["case"] in message and len(mistakes) == (result["case"] == "min_accuracy")
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["5", "4", "0"]
    assert root.find("testsuite/testcase").get("name") == "<kept> \\x07&"
    assert "39 of 40" in root.findall(".//failure")[-1].get("message")


def test_boards_run_at_once_and_an_absent_one_fails_alone(suite, tmp_path):
    boards = ["qemu:m0", str(tmp_path / "absent"), "sim"]
    together = threading.Barrier(len(boards), timeout=60)

    def connect(name):
        together.wait()
        return open_board(name)

    result = run_suite(suite('name = "a"\nrandom = 2', 'name = "b"\nrandom = 1'), boards, connect=connect)
    assert [each.status for each in result.results] == ["passed"] * 2 + ["error"] * 2 + ["passed"] * 2
    assert result.exit_status == 3


@pytest.mark.full
def test_a_board_that_dies_midway_fails_only_its_later_cases(suite):
    path = suite(*(f'name = "{name}"\nrandom = 1' for name in "abcd"))
    with Emulator("m4") as doomed:
        # Held open, its name cannot go to another test's board, which the suite would then connect to.
        held = os.open(doomed.port, os.O_RDWR | os.O_NOCTTY)
        result = run_suite(
            path, [doomed.port, "sim"], on_result=lambda each: each.board != "sim" and doomed.close()
        )
        os.close(held)
    assert [each.status for each in result.results] == ["passed"] + ["error"] * 3 + ["passed"] * 4


@pytest.mark.parametrize(
    ("case", "key"),
    [
        ('model = "labels.txt"', "model"),
        ('inputs = "labels.txt"', "inputs"),
        ("random = 2\nmin_accuracy = 0.5", "min_accuracy"),
    ],
)
def test_a_bad_file_names_its_case_and_key(suite, case, key):
    assert f"case 'one', key '{key}'" in arenite("test", suite(f'name = "one"\n{case}'), status=2).err
