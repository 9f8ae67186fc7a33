"""Public models and operator cases on the three emulated Xtensa boards, whose heap is locked as they run."""

import pytest

from arenite_host.boards.connect import open_board
from arenite_host.chips import TARGETS
from arenite_host.timing.stopwatch import Stopwatch
from tests import test_corpus_ops
from tests.support.backends import assert_same
from tests.support.compiling import compile_graph
from tests.test_corpus_models import MODELS, assert_outputs, case, fitted

CHIPS = ["esp32s2", "esp32", "esp32s3"]
VIPER_ARENAS = {
    "kws_int8": 8_896,
    "resnet_int8": 34_656,
    "vww_int8": 39_664,
    "ad01_int8": 1_408,
    "person_detect": 39_268,
}
"""What an ESP32 was given before it had native code."""


def on_each_chip(names, quick):
    marks = {(name, chip): [pytest.mark.full] for name in names for chip in CHIPS} | dict.fromkeys(quick, ())
    cases = [pytest.param(*each, marks=marks[each]) for each in marks if each[0] in names]
    return pytest.mark.parametrize(("name", "chip"), cases)


@on_each_chip(MODELS, quick=[("kws_int8", "esp32"), ("ad01_int8", "esp32s2"), ("kws_int8", "esp32s3")])
def test_a_model(name, chip):
    _, samples, runs = case(name)
    with open_board(f"qemu:{chip}") as board, board.load(fitted(name, board)) as session:
        for sample, run in zip(samples[:2], runs, strict=False):  # Emulating vectors in a trap is slow.
            assert_same(session.run(sample), run.outputs, chip)


@pytest.mark.full
@pytest.mark.parametrize("chip", CHIPS)
def test_the_published_operator_cases(whole_corpus, chip):
    with open_board(f"qemu:{chip}") as board:
        for path in test_corpus_ops.MODELS:
            graph, inputs, outputs = test_corpus_ops.published(path)
            with board.load(compile_graph(graph, TARGETS[chip])) as session:
                assert_same(session.run(inputs), outputs, path.stem)


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[] if name == "kws_int8" else [pytest.mark.full]) for name in VIPER_ARENAS],
)
def test_viper_which_is_the_last_resort(corpus, name):
    with open_board("qemu:esp32s2") as board:
        assert_outputs(name, board, target=TARGETS["xtensawin"])


@on_each_chip(
    VIPER_ARENAS, quick=[("resnet_int8", "esp32s2"), ("kws_int8", "esp32s3"), ("vww_int8", "esp32s3")]
)
def test_code_and_arena_are_small(corpus, name, chip):
    model = compile_graph(case(name)[0], TARGETS[chip], weights="resident")
    assert model.code_bytes <= 12_000
    assert model.arena_bytes <= VIPER_ARENAS[name] + max(VIPER_ARENAS[name] // 10, 2048)


@on_each_chip(["ad01_int8"], quick=[("ad01_int8", "esp32")])
@pytest.mark.slow
def test_the_host_counts_what_the_boards_clock_does(corpus, name, chip):
    """But for the interpreter, which takes a few thousand instructions to start and for each step."""
    graph, (sample, *_), _ = case(name)
    model = compile_graph(graph, TARGETS[chip], weights="resident")
    with open_board(f"qemu:{chip}") as board, board.load(model) as session:
        session.run(sample)
        interpreter = 1000 * session.elapsed_us - Stopwatch(model).time(sample).instructions
    assert 0 < interpreter < 7000 + 4000 * len(model.listing.page_bytes)
