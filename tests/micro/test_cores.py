"""A model with lanes beside the rest of a program: on the unix port's threads, and on a two-core Pico."""

import functools
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest

from arenite_host.boards.connect import open_board
from arenite_host.chips import TARGETS
from arenite_host.reference import Reference
from tests.support.backends import assert_same
from tests.support.compiling import compile_graph
from tests.support.models import random_samples
from tests.support.networks import Network
from tests.support.serial_boards import terminal_at_prompt
from tests.support.unix_port import needs_unix_port, run_on_unix_port

TIMED_PICO = Path(__file__).resolve().parents[3] / "shared/tools/pico/run"


@functools.cache
def network(seed):
    net = Network(seed)
    net.dense(net.pool(net.convolve(net.depthwise(net.convolve(net.map((1, 8, 8, 4)), 16, 3)), 32)), 10)
    graph = net.graph()
    sample = random_samples(graph, 1)[0]
    return graph, sample, Reference(graph).run(sample)


def two_models(target):
    return {
        name: compile_graph(network(seed)[0], replace(TARGETS[target], cores=2), weights=weights)
        for seed, (name, weights) in enumerate([("a", "resident"), ("b", "paged")])
    }


def prelude():
    known = {name: tuple(each[0].tobytes() for each in network(seed)[1:]) for seed, name in enumerate("ab")}
    return f"""
import _thread, gc, micropython, sys, time
from arenite import Model
KNOWN = {known!r}
def is_right(model, name):
    model.set_input(0, KNOWN[name][0])
    micropython.heap_lock()
    try:
        model.invoke()
    finally:
        micropython.heap_unlock()
    return bytes(model.output(0)) == KNOWN[name][1]
"""


TWO_MODELS_AND_A_FILE = """
a, b = Model("a"), Model("b")
right = 0
for i in range(6):
    right += is_right(a, "a") + is_right(b, "b")
    with open("log.txt", "a") as log:
        log.write("x" * 700)
    gc.collect()
cores = a.cores, b.cores
a.close()
right += is_right(b, "b")
b.close()
print(right, cores, sys.modules["arenite.cores"]._worker)
"""
CLOSING_FREES_THE_CORE = """
ran = []
for i in range(3):
    with Model("a") as a:
        ran.append(a.cores == 2 and is_right(a, "a"))
    _thread.start_new_thread(ran.append, (i,))
    while len(ran) % 2:
        time.sleep_ms(1)
    time.sleep_ms(5)
print(ran)
"""
A_THREAD_OF_ITS_OWN = """
stop = []
def spin():
    while not stop:
        time.sleep_ms(1)
_thread.start_new_thread(spin, ())
with Model("a") as a:
    print(a.cores, is_right(a, "a"))
stop.append(1)
time.sleep_ms(20)
"""
SCRIPTS = [
    (TWO_MODELS_AND_A_FILE, "13 (2, 2) None"),
    (CLOSING_FREES_THE_CORE, "[True, 0, True, 1, True, 2]"),
]


@needs_unix_port
@pytest.mark.parametrize(("script", "printed"), SCRIPTS, ids=["two models", "closing"])
def test_on_the_unix_port(tmp_path, script, printed):
    assert run_on_unix_port(tmp_path, prelude() + script, **two_models("x64")) == printed


@needs_unix_port
def test_models_on_two_threads_of_the_program_do_not_share_the_worker(tmp_path):
    script = """
a, b, right = Model("a"), Model("b"), []
def run(model, name):
    count = 0
    for _ in range(200):
        model.set_input(0, KNOWN[name][0])
        model.invoke()
        count += bytes(model.output(0)) == KNOWN[name][1]
    right.append(count)
_thread.start_new_thread(run, (b, "b"))
run(a, "a")
while len(right) < 2:
    time.sleep_ms(1)
print(right)
"""
    assert run_on_unix_port(tmp_path, prelude() + script, **two_models("x64")) == "[200, 200]"


# A real SIGINT will not do. This port then jumps out of the middle of its own C, which can crash any script.
CTRL_C_AFTER_EACH_CALL = """
from arenite import cores
Lanes, FIRST_CORE = cores.Lanes, _thread.get_ident()
calls_left = second_lanes = 0

def interrupting(run):
    def lane(arena, record):
        global calls_left, second_lanes
        if _thread.get_ident() != FIRST_CORE:
            time.sleep_ms(2)  # So that this lane is still to run when the first ends.
            run(arena, record)
            second_lanes += 1
            return 0
        status = run(arena, record)
        calls_left -= 1
        if not calls_left:
            raise KeyboardInterrupt
        return status
    return Lanes(lane)

def is_interrupted(model, call):
    global calls_left
    model.set_input(0, KNOWN[NAME][0])
    calls_left = call
    try:
        model.invoke()
    except KeyboardInterrupt:
        return True

cores.Lanes = interrupting
with Model(NAME) as model:
    call = 1
    while is_interrupted(model, call):
        ended = second_lanes
        time.sleep_ms(10)
        assert second_lanes == ended, "a lane ran on after call %d" % call
        assert is_right(model, NAME), call
        call += 1
print(call - 1, second_lanes)
"""


@needs_unix_port
@pytest.mark.parametrize("name", "ab")
def test_ctrl_c_stops_both_lanes_and_leaves_the_next_inference_right(tmp_path, name):
    script = f"{prelude()}NAME = {name!r}{CTRL_C_AFTER_EACH_CALL}"
    interruptions, second_lanes = map(int, run_on_unix_port(tmp_path, script, **two_models("x64")).split())
    assert second_lanes > interruptions > 2


def test_a_board_with_no_threads_runs_one_lane_after_the_other():
    _, sample, outputs = network(1)
    with open_board("qemu:m0") as board, board.load(two_models("armv6m")["b"]) as session:
        assert_same(session.run(sample), outputs, "one core")


@pytest.fixture
def timed_pico():
    with subprocess.Popen([TIMED_PICO], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.mark.full
@pytest.mark.skipif(
    not TIMED_PICO.exists(), reason="the timed two-core RP2040 is not part of this repository"
)
def test_on_a_pico_with_two_cores(timed_pico):
    with open_board(timed_pico) as board:
        for seed, (name, model) in enumerate(two_models("armv6m").items()):
            board.install(model, name, known=network(seed)[1:])
        for script, printed in [*SCRIPTS, (A_THREAD_OF_ITS_OWN, "1 True")]:
            assert board.execute(prelude() + script).strip() == printed
        board.execute(f"with open('check.py', 'w') as file: file.write({prelude()!r})")
    with terminal_at_prompt(timed_pico) as terminal:
        for delay in (0.3, 0.45, 0.6):
            terminal.write(b"\x04")  # From the second time on, the other core is in use at the soft reset.
            terminal.read_until(b">>> ")
            terminal.write(b"from check import *; a = Model('a'); print(a.cores * 111)\r")
            assert terminal.read_until(b"222\r\n>>> ").endswith(b"222\r\n>>> ")
            terminal.write(b"any(not is_right(a, 'a') for _ in range(99999))\r")
            time.sleep(delay)
            terminal.write(b"\x03")
            assert b"KeyboardInterrupt" in terminal.read_until(b">>> ")
            terminal.write(b"print(is_right(a, 'a'))\r")
            assert b"True" in terminal.read_until(b">>> ")
