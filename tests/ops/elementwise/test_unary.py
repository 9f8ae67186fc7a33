import numpy as np
import pytest

from tests.support.cases import assert_raises_as_it_runs
from tests.support.elementwise import Case, assert_cases_exact, assert_reference_agrees, by_oracle, unary_case
from tests.support.layers import assert_refused, seeds
from tests.support.models import single, tensor

OPERATORS = {
    "ABS": ("int8 int16", "int32"),
    "NEG": ("", "int8 int16 int32 int64"),
    "SQRT": ("", "int8 int16"),
    "RSQRT": ("int8 int16", ""),
    "EXP": ("", "int8 int16"),
    "LOG": ("", "int8 int16"),
    "GELU": ("", "int8 uint8 int16"),
    "RELU_N1_TO_1": ("", "int8 uint8"),
    "ELU": ("int8", ""),
    "RELU": ("int8 int16", "uint8"),
    "RELU6": ("int8 int16", "uint8"),
    "LEAKY_RELU": ("int8 int16", "uint8"),
    "HARD_SWISH": ("int8", "uint8"),
    "LOGISTIC": ("int8 int16", "uint8"),
    "TANH": ("int8 int16", "uint8"),
    "LOGICAL_NOT": ("bool", ""),
}


@by_oracle(OPERATORS)
@seeds(1, 3)
def test_every_back_end_equals_the_oracle(kind, dtypes, oracle, everywhere, seed):
    cases = [unary_case(kind, dtype, oracle, 2 * seed + i) for dtype in dtypes for i in range(2)]
    assert_cases_exact(*cases, everywhere=everywhere)


@by_oracle(OPERATORS)
@seeds(1, 6)
def test_the_reference_equals_the_oracle_over_many_scales(kind, dtypes, oracle, everywhere, seed):
    for dtype in dtypes:
        for i in range(15):
            assert_reference_agrees(unary_case(kind, dtype, oracle, 15 * seed + i))


@pytest.mark.parametrize("kind", ["ABS", "RELU", "LEAKY_RELU", "EXP", "LOG", "GELU", "SQRT", "RSQRT"])
@seeds(2, 6)
def test_the_int16_reference_on_every_value(kind, seed):
    oracle = "tflm" if "int16" in OPERATORS[kind][0] else "litert"
    graph = unary_case(kind, "int16", oracle, seed, (65536,)).graph
    values = np.arange(65536).astype(np.int16)
    assert_reference_agrees(Case(graph, [[values & 0x7FFF if "SQRT" in kind else values]], oracle))


@pytest.mark.parametrize("kind", ["LOGISTIC", "TANH"])
def test_int16_sigmoids_on_every_value(kind):
    values = np.arange(65536).astype(np.int16)
    graphs = [
        single(kind, [tensor([65536], "int16", scale)], tensor([65536], "int16", 2**-15))
        for scale in (2**-12, 2**-11, 0.00037)
    ]
    for graph in graphs:
        assert_reference_agrees(Case(graph, [[values]], "tflm"))


def test_abs_of_plain_int16_wraps():
    graph = single("ABS", [tensor([4], "int16")], tensor([4], "int16"))
    assert_cases_exact(Case(graph, [[np.int16([-32768, -1, 0, 32767])]], "tflm"))


@pytest.mark.parametrize(("kind", "dtype"), [("RSQRT", "int8"), ("RSQRT", "int16"), ("SQRT", "int8")])
def test_the_root_of_a_negative_number_raises(kind, dtype):
    graph = single(kind, [tensor([3], dtype, 0.01)], tensor([3], dtype, 0.1))
    assert_raises_as_it_runs(graph, [[0, 1, 100]], [[5, -1, 100]], "root of a negative number")


@pytest.mark.parametrize(
    ("kind", "x", "y", "words"),
    [
        ("RELU", ("int8", 0.1), ("int8", 0.0), "has the scale 0"),
        ("RELU", ("int8", float("nan")), ("int8", 0.1), "has the scale nan"),
        ("RELU", ("int8", None), ("int8", 0.1), "has no scale"),
        ("RELU", ("int16", 1e20), ("int16", 1e-20), "rescaling factor"),
        ("RELU", ("int8", 0.1, 300), ("int8", 0.1), "zero point 300"),
        ("LOGISTIC", ("int8", 0.1), ("int8", 1 / 256, 0), "zero point -128"),
        ("TANH", ("int16", 1e-4), ("int16", 1e-4), "1/32768"),
        ("TANH", ("int16", 1e-4, 5), ("int16", 2**-15), "zero point of 0"),
        ("TANH", ("int16", 3.0), ("int16", 2**-15), "factor"),
        ("HARD_SWISH", ("int8", 1.0), ("int8", 0.001), "128 times"),
        ("SIN", ("float32",), ("float32",), "after a DEQUANTIZE"),
        ("SIN", ("int8", 0.1), ("int8", 0.1), "the types are int8 -> int8"),
        ("FLOOR", ("float32",), ("int32",), "the types are float32 -> int32"),
    ],
)
def test_refusals(kind, x, y, words):
    assert_refused(single(kind, [tensor([4], *x)], tensor([4], *y)), kind, words)
