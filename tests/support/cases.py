"""Seeded one-operator cases for operators that take tensors of any type."""

import numpy as np
import pytest

from arenite_host.errors import InputError
from arenite_host.reference import Reference
from tests.support.backends import ALL, assert_exact, session_on
from tests.support.models import random_samples, single, tensor

QUICK_SEEDS, FULL_SEEDS = 3, 6


class Case:
    """Draws the parts of a graph, whose activations all have one type, scale and zero point."""

    def __init__(self, seed, dtype):
        self.rng = np.random.default_rng([seed, *dtype.encode()])
        self.dtype = dtype
        self.zero_point = {"int8": self.number(-128, 127), "uint8": self.number(0, 255)}.get(dtype, 0)
        self.scale = 0.25 if dtype in ("int8", "uint8", "int16") else None
        self.ranges = {}

    def number(self, low, high):
        return int(self.rng.integers(low, high, endpoint=True))

    def choice(self, *values):
        return values[self.number(0, len(values) - 1)]

    def shape(self, low=1, high=4):
        return [self.choice(1, 2, 3, 4, 5, 8) for _ in range(self.number(low, high))]

    def axis(self, rank):
        return self.number(-rank, rank - 1)

    def data(self, shape):
        return tensor(shape, self.dtype, self.scale, self.zero_point)

    def index_input(self, shape, low, high, dtype="int32"):
        """An input whose samples stay from `low` to `high`."""
        made = tensor(shape, dtype)
        self.ranges[made] = low, high
        return made

    def graph(self, kind, inputs, *shapes, **options):
        return single(kind, inputs, [self.data(shape) for shape in shapes], **options)

    def samples(self, graph):
        samples = random_samples(graph, seed=self.number(0, 1000))
        for sample in samples:
            for position, each in enumerate(graph.inputs):
                if each in self.ranges:
                    drawn = self.rng.integers(*self.ranges[each], each.shape, endpoint=True)
                    sample[position] = np.asarray(drawn, each.dtype)
        return samples


def generated(*rows):
    """Parametrises `make, dtype, oracle, seed` from rows of a maker, its TFLite Micro and its LiteRT types.

    The quick run draws a few cases of a maker's first type, and one of each other type.
    """
    cases = []
    for make, in_tflm, in_litert in rows:
        types = [(each, "tflm") for each in in_tflm.split()] + [
            (each, "litert") for each in in_litert.split()
        ]
        for position, (dtype, oracle) in enumerate(types):
            for seed in range(FULL_SEEDS):
                marks = [pytest.mark.full] * (seed >= (1 if position else QUICK_SEEDS))
                name = f"{make.__name__}-{dtype}-{seed}"
                cases.append(
                    pytest.param(make, dtype, oracle, seed, seed == position == 0, marks=marks, id=name)
                )
    return pytest.mark.parametrize(("make", "dtype", "oracle", "seed", "everywhere"), cases)


def assert_case_exact(make, dtype, oracle, seed, everywhere):
    case = Case(seed, dtype)
    graph = make(case)
    assert_exact(graph, case.samples(graph), oracle=oracle, **({"cores": ALL} if everywhere else {}))


def assert_raises_as_it_runs(graph, good, bad, message):
    """Both the reference and the compiled model reject `bad`, and the model still works afterwards."""
    good, bad = (
        [np.asarray(v, t.dtype) for v, t in zip(each, graph.inputs, strict=True)] for each in (good, bad)
    )
    with pytest.raises(InputError):
        Reference(graph).run(bad)
    for backend in ("sim", "armv6m"):
        session = session_on(graph, backend)
        with pytest.raises(InputError, match=message):
            session.run(bad)
        np.testing.assert_equal(session.run(good), Reference(graph).run(good))
