"""Whole public models equal their oracle byte for byte, on the host and on firmware with its heap locked."""

import functools
import json
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from arenite_host import Build, load_model
from arenite_host.boards.connect import open_board
from arenite_host.chips import TARGETS
from arenite_host.deploy.request import Request
from arenite_host.graph.formats import load_graph
from arenite_host.oracles.outside import run_oracle
from tests.conftest import CORPUS
from tests.support.backends import assert_same
from tests.support.compiling import (
    compile_graph,
    viper_for,
)
from tests.support.models import random_samples

MANIFEST = json.loads((CORPUS / "manifest.json").read_text()) if CORPUS.is_dir() else {}
MODELS = {Path(name).stem: name for name, entry in MANIFEST.items() if entry.get("expect") == "run"}
MLPERF = ["kws_int8", "resnet_int8", "vww_int8", "ad01_int8"]
CORES = ["m0", "m4", "rv32"]
HEAVY_MACS = 10_000_000


@functools.cache
def case(name):
    """The graph, a sequence of real samples and random ones, and the oracle's run of that sequence."""
    path = CORPUS / MODELS[name]
    graph = load_graph(path)
    index = json.loads((CORPUS / "inputs/index.json").read_text())
    files = [file for file, entry in index.items() if entry.get("model") == MODELS[name]]
    count = 1 if MANIFEST[MODELS[name]]["macs"] > HEAVY_MACS else 3
    samples = [
        [each] for file in files for each in np.load(CORPUS / "inputs" / file)[:count]
    ] + random_samples(graph, count)
    return (
        graph,
        samples,
        run_oracle(MANIFEST[MODELS[name]]["oracle"], path.read_bytes(), samples, intermediates=True),
    )


def fitted(name, board, target=None, watch="nothing", may_spend=True, **options):
    """The plan that `flash` would try first, keeping state as the oracle does."""
    model, info = load_model(CORPUS / MODELS[name], state="keep"), board.info()
    info = replace(info, chip=info.chip.running(target or info.target))
    return Request(model, info, Build(**options), may_spend=may_spend, watch=watch).compile()


def assert_outputs(name, board, **options):
    _, samples, runs = case(name)
    with board.load(fitted(name, board, **options)) as session:
        for number, (sample, run) in enumerate(zip(samples, runs, strict=True)):
            assert_same(session.run(sample), run.outputs, f"sample {number}")
        session.reset()
        assert_same(session.run(samples[0]), runs[0].outputs, "after reset")


def assert_intermediates(name, board):
    graph, samples, runs = case(name)
    with board.load(fitted(name, board, watch="tensors")) as session:
        for sample, run in zip(samples[:2], runs, strict=False):
            traced = session.trace(sample)
            assert {each.index for each in graph.outputs} <= set(traced)
            for index, values in traced.items():
                assert_same([values], [run.tensors[index].reshape(values.shape)], f"tensor {index}")


def test_all_models_are_found(corpus):
    assert len(MODELS) == 29


@pytest.mark.parametrize("name", MODELS)
def test_in_the_simulator(name):
    with open_board("sim") as board:
        assert_outputs(name, board)
        assert_intermediates(name, board)


def _suite_of(name, core):
    """CI gives the MLPerf Tiny models all three cores, and each light model one."""
    if name in MLPERF:
        return () if core == "m0" else pytest.mark.slow
    is_light = MANIFEST[MODELS[name]]["macs"] < HEAVY_MACS / 2
    is_its_core = core == CORES[1 + zlib.crc32(name.encode()) % 2]
    return pytest.mark.slow if is_light and is_its_core else pytest.mark.full


@pytest.mark.parametrize(
    ("name", "core"),
    [pytest.param(name, core, marks=_suite_of(name, core)) for name in MODELS for core in CORES],
)
def test_on_a_board_with_its_default_heap(name, core):
    with open_board(f"qemu:{core}") as board:
        assert_outputs(name, board)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in ("kws_int8", "v2_vad") else [pytest.mark.full])
        for name in MODELS
    ],
)
def test_intermediate_tensors_on_a_board(name):
    with open_board("qemu:m4") as board:
        assert_intermediates(name, board)


def _frugally(name):
    core = CORES[zlib.crc32(name.encode()) % len(CORES)]
    return pytest.param(name, core, marks=[] if name in MLPERF else [pytest.mark.full])


@pytest.mark.parametrize(("name", "core"), list(map(_frugally, MODELS)))
def test_on_a_board_with_no_ram_spent_on_speed(name, core):
    with open_board(f"qemu:{core}") as board:
        assert_outputs(name, board, may_spend=False)


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("weights", ["resident", "paged"])
@pytest.mark.slow
def test_weights_either_way(corpus, core, weights):
    with open_board(f"qemu:{core}") as board:
        assert_outputs("kws_int8", board, weights=weights)


@pytest.mark.parametrize(
    "name", ["yolo_fastest_192_face", pytest.param("mcunet_vww", marks=pytest.mark.full)]
)
@pytest.mark.slow
def test_large_models_fit_a_pico(corpus, name):
    with open_board("qemu:m0") as board:
        assert_outputs(name, board)


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name == "kws_int8" else [pytest.mark.full]) for name in MLPERF]
)
def test_the_viper_kernels(corpus, name, core):
    with open_board(f"qemu:{core}") as board:
        assert_outputs(name, board, target=viper_for(board.info().target))


@pytest.mark.parametrize(
    ("name", "most"), [("kws_int8", 11_000), ("resnet_int8", 36_000), ("vww_int8", 40_000)]
)
def test_the_default_arena_is_small(corpus, name, most):
    assert compile_graph(case(name)[0], TARGETS["armv6m"], weights="paged").arena_bytes <= most
