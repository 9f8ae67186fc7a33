"""Emulated boards with the memory of one that has PSRAM."""

import pytest

import arenite_host as api
from arenite_host.boards import serial_session
from arenite_host.boards.emulated.machines import MACHINES
from arenite_host.boards.link.channel import Silent
from arenite_host.chips import TARGETS
from arenite_host.compiler.image.ram import LOADING_BYTES
from tests.micro.test_loading import IN_JUST_ENOUGH
from tests.support.commands import identity, saved
from tests.support.compiling import compile_graph
from tests.support.networks import Network
from tests.support.serial_boards import assert_runs, boot_with, connect, dense_case, dense_model
from tests.test_every_target import BOARDS

SIZES = "import gc, os\nprint(gc.mem_free() >> 20, os.statvfs('/')[2] * 4096 >> 20)"
TIME_TO_LOAD = """
import time
from arenite import Model
start = time.ticks_us()
steps = Model("net").engine.steps
print(steps, time.ticks_diff(time.ticks_us(), start))
"""
KEEPS_SOME_GARBAGE = """
import builtins
kept = []
def keeping(path, mode="r", usual=open):
    if mode == "wb":
        kept.append(bytearray(2000))
    return usual(path, mode)
builtins.open = keeping
"""
SLOW_TO_LOAD = """
import builtins, time
def slowly(name, *rest, usual=__import__):
    time.sleep(3 * (name == "arenite.load"))
    return usual(name, *rest)
builtins.__import__ = slowly
"""


@pytest.mark.parametrize("name", MACHINES)
@pytest.mark.slow
def test_each_takes_the_most_heap_and_flash_and_is_still_itself(name):
    with api.open_board(f"qemu:{name}", heap=32 << 20) as board:
        assert board.execute(SIZES) == "31 16\n"
        assert BOARDS[board.info().target.name] == f"qemu:{name}"


@pytest.mark.slow
def test_a_model_of_megabytes_that_fills_the_heap_is_sent_once_and_checked(tmp_path):
    net = Network()
    net.dense(net.pool(net.convolve(net.map((1, 640, 640, 3)), 8, 3), 20, 20), 270)
    model = api.load_model(saved(net.graph(), tmp_path / "big.tflite"))
    needed, sent = api.analyze(model, build=api.Build("armv7em", weights="resident")).ram_bytes, []
    heap = needed + needed // 32 + (64 << 10)  # The collector's own tables take a fortieth.
    with api.open_board("qemu:m4", heap=heap, progress=lambda so_far, _: sent.append(so_far)) as board:
        flashed = api.flash(model, board)
    assert flashed.ram_bytes > 4 << 20 and flashed.sent_bytes > 2 << 20
    assert sum(so_far == flashed.sent_bytes for so_far in sent) == 1 and max(sent) == flashed.sent_bytes


def test_what_an_upload_leaves_about_a_large_heap_does_not_keep_a_model_out():
    with api.open_board("qemu:m4", heap=1200 << 10) as board:
        boot_with(board, KEEPS_SOME_GARBAGE)
        assert api.flash(identity((1, 1000 << 10)), board).ram_bytes > 1000 << 10


def test_an_emulated_board_that_is_too_small_names_the_option_that_enlarges_it():
    with api.open_board("qemu:m4", flash=256 << 10) as board:
        with pytest.raises(api.ModelError, match=r"does not fit.*a larger --heap"):
            api.flash(identity((1, 500 << 10)), board)
        with pytest.raises(api.BoardError, match=r"too full.*a larger --flash"):
            api.flash(dense_model(4000), board)


@pytest.mark.parametrize(("core", "weights"), [("m0", "resident"), ("m0", "paged"), ("esp32s2", "paged")])
@pytest.mark.slow
def test_thousands_of_steps_load_quickly_and_in_no_more_ram(core, weights):
    net = Network()
    x = net.map((1, 128, 128, 32))
    for _ in range(3):
        x = net.convolve(x, 32, 3)
    with api.open_board(f"qemu:{core}", heap=2 << 20) as board:
        model = compile_graph(net.graph(), TARGETS[board.info().target.name], weights)
        board.install(model, "net")
        steps, microseconds = map(int, board.execute(TIME_TO_LOAD).split())
        assert steps > 2000 and 1000 * microseconds < 60_000 * steps
        allowed = model.ram_bytes + LOADING_BYTES
        script = IN_JUST_ENOUGH.format(allowed, allowed).replace(".invoke()", "")
        assert board.execute(script).strip() == "loaded"


@pytest.mark.slow
def test_a_large_image_has_longer_to_load_in(emulator, monkeypatch):
    case = dense_case()
    with connect(emulator.port, patience=2) as board:
        boot_with(board, SLOW_TO_LOAD)
        with pytest.raises(Silent, match="for 2 s"), board.load(case.model):
            pass
        monkeypatch.setattr(serial_session, "_PROMPTLY_LOADED_BYTES", len(case.model.image) // 10)
        with board.load(case.model) as session:
            assert_runs(session, case)
