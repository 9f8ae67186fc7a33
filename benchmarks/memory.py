"""RAM on the emulated boards, and how long planning takes."""

import itertools
import time

import numpy as np

from arenite_host.api.building import Build, compile_for_board
from arenite_host.boards.connect import open_board
from arenite_host.boards.names import read_header
from arenite_host.compiler.compilation import Compilation
from arenite_host.graph.graph import Graph, Operator, Quantisation, Tensor
from arenite_host.inputs.model_file import load_model
from benchmarks.measure import CORES, MLPERF, Table, corpus, graph_of, measure

_LARGE = ("yolo_fastest_192_face", "mcunet_vww")
_OPERATORS = 2000


def on_a_pico() -> Table:
    """On m0 with its own 200 KB heap, and weights paged, as `arenite run` compiles it."""
    rows: Table = [("model", "TFLite Micro's activations", "arena", "with pages", "ram_bytes", "heap held")]
    with open_board("qemu:m0") as board:
        info = board.info()
    for name in MLPERF + _LARGE:
        model = compile_for_board(load_model(corpus()[name]["path"]), info, Build(weights="paged"))
        held, header = measure(graph_of(name), model, "m0", heap=None).heap_held, read_header(model.image)
        assert header
        theirs = corpus()[name]["tflm_activation_bytes"]
        rows.append((name, theirs, model.arena_bytes, header.arena_bytes, model.ram_bytes, held))
    return rows


def planning() -> Table:
    """A chain of pools and additions that reach back to earlier tensors."""
    random = np.random.default_rng(0)
    tensors = [
        Tensor(f"t{i}", np.dtype(np.int8), (1, 8, 8, 4), Quantisation((1.0,), (0,)))
        for i in range(_OPERATORS + 1)
    ]
    plain = {"fused_activation_function": "NONE"}
    pool = plain | {"padding": "SAME", "stride_h": 1, "stride_w": 1, "filter_height": 3, "filter_width": 3}
    operators = [
        Operator("ADD", [x, tensors[max(i - int(random.integers(1, 30)), 0)]], [y], plain, i)
        if i % 2
        else Operator("MAX_POOL_2D", [x], [y], pool, i)
        for i, (x, y) in enumerate(itertools.pairwise(tensors))
    ]
    start = time.perf_counter()
    compilation = Compilation(Graph(tensors[:1], tensors[-1:], operators), CORES["m0"])
    lowered = time.perf_counter()
    compilation.plan(compilation.layout("paged"), "paged")
    planned = time.perf_counter()
    compilation.plan(compilation.layout("paged", budget=0), "paged")
    return [
        ("operators", "checking and lowering, s", "planning and verifying, s", "the same with streaming, s"),
        (_OPERATORS, lowered - start, planned - lowered, time.perf_counter() - planned),
    ]
