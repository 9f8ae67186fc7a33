"""Counted cycles of light operators, so that a lost optimisation fails. Lower a figure when you beat it."""

import pytest

from arenite_host.chips import TARGETS
from arenite_host.timing.stopwatch import Stopwatch
from benchmarks.measure import random_inputs
from benchmarks.small_operators import newer_layers
from tests.support.compiling import compile_graph

CORES = "armv6m", "armv7em", "esp32s3"
CEILINGS = {
    "MUL by channel": (19, 10.5, 7.8),
    "MAX_POOL_2D 5x5": (56, 40, 10),
    "QUANTIZE from float": (44, 30, 32),
    "SOFTMAX along 49": (65, 36, 31),
    "HARD_SWISH, a table": (6.8, 4, 4.4),
    "RESIZE_BILINEAR from 8x8 to 16x16": (29, 15, 18.5),
    "MEAN along 64": (390, 265, 255),
}


@pytest.mark.parametrize("title", CEILINGS)
def test_cycles_for_each_output(title):
    graph = dict(newer_layers())[title]
    for core, ceiling in zip(CORES, CEILINGS[title], strict=True):
        lap = Stopwatch(compile_graph(graph, TARGETS[core])).time(random_inputs(graph))
        assert lap.layers[0].cycles <= ceiling * graph.outputs[0].size, core
