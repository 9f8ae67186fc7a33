import numpy as np
import pytest

from arenite.kernels.elementwise.binary import add_by_plane, add_by_tables, add_quantised
from arenite_host.ops.elementwise import quantised_pairs
from arenite_host.ops.elementwise.add_tables import fit_plane, fit_tables
from tests.support.backends import assert_exact
from tests.support.elementwise import (
    ACTIVATIONS,
    Case,
    Dice,
    assert_cases_exact,
    binary_case,
    every_byte,
    kernels_of,
)
from tests.support.layers import seeds
from tests.support.models import single, tensor


def every_pair(kind, dtype, scales, zero_points, activation="NONE"):
    a, b, y = (
        tensor(shape, dtype, scale, zero_point)
        for shape, scale, zero_point in zip(((256, 1), (256,), (256, 256)), scales, zero_points, strict=True)
    )
    graph = single(kind, [a, b], y, fused_activation_function=activation)
    return Case(
        graph, [[every_byte(dtype)[:, None], every_byte(dtype)]], "tflm" if dtype == "int8" else "litert"
    )


@pytest.mark.parametrize(
    "layer",
    [
        ("ADD", "int8", (0.0394, 0.1042, 0.0509), (-128, 4, -128), "RELU"),
        ("SUB", "int8", (0.25, 0.25, 0.5), (0, 0, 0)),
        ("ADD", "uint8", (0.03, 0.011, 0.07), (3, 200, 99), "RELU6"),
    ],
)
def test_tables_are_right_for_every_pair(layer):
    case = every_pair(*layer)
    assert kernels_of(case.graph) == {add_by_tables}
    assert_exact(case.graph, case.samples, case.oracle, only_on="armv6m")


@seeds(1, 3)
def test_tables_on_every_core_with_odd_lengths_and_broadcasts(seed):
    shapes = [((1, 9, 7, 13),) * 2, ((1, 6, 5, 19), (19,)), ((601,), ()), ((40, 1), (40, 17))]
    cases = [
        binary_case(("ADD", "SUB")[i % 2], "int8", "tflm", seed + i, pair) for i, pair in enumerate(shapes)
    ]
    assert_cases_exact(*cases, everywhere=True)


def test_ordinary_layers_have_tables():
    cases = [binary_case("ADD", "int8", "tflm", seed, ((512,), (512,))) for seed in range(40)]
    assert all(kernels_of(case.graph) == {add_by_tables} for case in cases)


def test_a_small_layer_spends_no_memory_on_tables():
    assert kernels_of(binary_case("ADD", "int8", "tflm", 0, ((96,), (96,))).graph) == {add_by_plane}


@seeds(1, 8)
def test_a_plane_is_right_for_every_pair_with_doubt_or_without(seed, monkeypatch):
    monkeypatch.setattr(quantised_pairs, "_WORTH_TABLES", 1 << 20)
    planes = []
    monkeypatch.setattr(
        quantised_pairs, "fit_plane", lambda *given: planes.append(fit_plane(*given)) or planes[-1]
    )
    dice, doubtful = Dice(seed), every_pair("ADD", "int8", (0.039, 0.104, 0.11), (-3, 4, -8))
    assert_exact(doubtful.graph, doubtful.samples, cores=())
    for turn in range(4):
        dtype, kind = "uint8" if turn % 4 == 3 else "int8", dice.pick(["ADD", "SUB"])
        like = [dice.tensor([], dtype, (2, 16)) for _ in range(3)]
        case = every_pair(
            kind,
            dtype,
            [each.scale for each in like],
            [each.zero_point for each in like],
            dice.pick(ACTIVATIONS),
        )
        assert_exact(case.graph, case.samples, case.oracle, cores=())
    assert {plane.has_doubt for plane in planes if plane} == {0, 1}


def test_a_layer_whose_entries_would_overflow_takes_the_general_form():
    case = every_pair("ADD", "int8", (1.0, 1.0, 0.001), (-128, 127, 0))
    assert kernels_of(case.graph) == {add_quantised}
    assert_cases_exact(case)


def test_no_tables_are_found_for_what_is_not_a_sum():
    steps = np.arange(256) / 8
    wanted = np.floor(np.add.outer(steps, steps) + 0.5)
    assert fit_tables(steps, steps, wanted, 0, -128, 127) is not None
    wanted[100, 100] += 1
    assert fit_tables(steps, steps, wanted, 0, -128, 127) is None
