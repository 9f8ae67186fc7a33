"""The one comparison that operator tests make: oracle, reference and every back end, byte for byte."""

import itertools
import os
import random
from dataclasses import replace

import numpy as np

from arenite_host.boards.sim import SimulatedSession
from arenite_host.chips import HOST, TARGETS
from arenite_host.oracles.outside import run_oracle
from arenite_host.reference import Reference
from tests.support.compiling import compile_graph
from tests.support.models import random_samples
from tests.support.trapping import TrappingSession

THREE_CORES = ("armv6m", "armv7em", "rv32imc")
ALL = (*THREE_CORES, "portable")
FAMILIES = ("armv6m", "armv7m", "armv7em"), ("esp32s2", "esp32", "esp32s3"), ("rv32imc", "stack", "portable")
"""`stack` is the kernels that viper gets, compiled by LLVM so that their accesses are trapped."""
EVERYTHING = tuple(itertools.chain(*FAMILIES))
_QUICK_DRAWS = (*THREE_CORES, *THREE_CORES, "esp32", "esp32s3")
STACK = replace(TARGETS["rv32imc"], cpu=replace(TARGETS["xtensawin"].cpu, name="generic-rv32"))


def session_on(graph, backend):
    """Has `run(inputs)` and `reset()`. A run-time fault raises InputError."""
    if backend == "sim":
        return SimulatedSession(compile_graph(graph, HOST))
    if backend == "portable":
        return SimulatedSession(compile_graph(graph, TARGETS[backend]))
    return TrappingSession(graph, TARGETS.get(backend) or STACK)


def extreme_samples(graph):
    """Every integer input at its lowest, then at its highest."""

    def filled(tensor, end):
        is_integer = tensor.dtype.kind in "iu"
        return np.full(
            tensor.shape, getattr(np.iinfo(tensor.dtype), end) if is_integer else end == "max", tensor.dtype
        )

    return [[filled(each, end) for each in graph.inputs] for end in ("min", "max")]


def assert_same(actual, expected, who):
    assert len(actual) == len(expected), who
    for index, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        if got.dtype.kind == "f" and got.dtype == wanted.dtype:  # By bits, so that -0 and NaN count.
            got, wanted = got.view(np.uint32), wanted.view(np.uint32)
        np.testing.assert_array_equal(got, wanted, f"{who}, output {index}", strict=True)


def _backends_for(graph, asked):
    """Unless they are asked for, the case picks one, or in the full suite one of each family."""
    is_full = os.environ.get("ARENITE_TEST_FULL")
    if asked is not None:
        return EVERYTHING if asked and is_full else asked
    case = repr([(each.shape, each.dtype.name, each.scale, each.zero_point) for each in graph.tensors])
    draw = random.Random(case)
    return [draw.choice(each) for each in (FAMILIES if is_full else [_QUICK_DRAWS])]


def assert_exact(graph, samples=None, oracle="tflm", cores=None, only_on=None):
    """Returns the reference's outputs for each sample. `only_on` is for a kernel that one core has."""
    if samples is None:
        samples = random_samples(graph, 2) + extreme_samples(graph)
    reference = Reference(graph)
    expected = [reference.run(sample) for sample in samples]
    if oracle:
        for number, run in enumerate(run_oracle(oracle, graph, samples)):
            assert_same(expected[number], run.outputs, f"the reference against {oracle}, sample {number}")
    for backend in ("sim", only_on) if only_on else ("sim", *_backends_for(graph, cores)):
        session = session_on(graph, backend)
        for number, sample in enumerate(samples):
            assert_same(session.run(sample), expected[number], f"{backend}, sample {number}")
    return expected
