import math

import numpy as np
import pytest

from tests.support.backends import ALL, assert_exact
from tests.support.cases import assert_case_exact, assert_raises_as_it_runs, generated
from tests.support.layers import assert_refused
from tests.support.models import constant, single, tensor


def reduced(case, kind, gain=None):
    """`gain` gives the output's scale over the input's, from the number of values reduced."""
    shape, keep_dims = case.shape(), case.choice(False, True)
    axes = [case.axis(len(shape)) for _ in range(case.number(1, 3))]
    result = np.zeros(shape).sum(tuple({axis % len(shape) for axis in axes}), keepdims=keep_dims).shape
    y = case.data(result)
    if gain and case.scale:
        zero_point = {"int8": case.number(-20, 20), "uint8": case.number(100, 150)}.get(case.dtype, 0)
        y = tensor(result, case.dtype, case.scale * gain(math.prod(shape) // y.size), zero_point)
    return single(kind, [case.data(shape), constant(axes)], y, keep_dims=keep_dims)


def mean(case):
    return reduced(case, "MEAN", lambda count: case.rng.uniform(0.4, 2))


def mean_in_one_scale(case):
    return reduced(case, "MEAN")


def global_mean(case):
    shape = [1, case.number(1, 24), case.number(1, 24), 4 * case.number(1, 5)]
    y = tensor([1, shape[3]], case.dtype, case.scale * case.rng.uniform(0.1, 1), case.zero_point)
    return single("MEAN", [case.data(shape), constant([1, 2])], y)


def total(case):
    return reduced(case, "SUM", lambda count: count * case.rng.uniform(0.4, 2))


def product(case):
    typical = 20_000 if case.dtype == "int16" else 80
    return reduced(case, "REDUCE_PROD", lambda count: min((typical * case.scale) ** min(count - 1, 8), 1e30))


def maximum(case):
    return reduced(case, "REDUCE_MAX")


def minimum(case):
    return reduced(case, "REDUCE_MIN")


def every(case):
    return reduced(case, "REDUCE_ALL")


def searched(case, kind, index_type="int32"):
    shape = case.shape()
    axis = case.axis(len(shape))
    y = tensor(np.delete(shape, axis), index_type)
    return single(kind, [case.data(shape), constant([axis], index_type)], y, output_type=index_type.upper())


def arg_max(case):
    return searched(case, "ARG_MAX")


def arg_min(case):
    return searched(case, "ARG_MIN")


def arg_max_in_int64(case):
    return searched(case, "ARG_MAX", "int64")


def mean_by_input(case):
    return case.graph("MEAN", [case.data([4, 4, 4]), case.index_input([1], -3, 2)], [4, 4])


def arg_min_by_input(case):
    inputs = [case.data([3, 3]), case.index_input([1], -2, 1)]
    return single("ARG_MIN", inputs, tensor([3], "int32"), output_type="INT32")


@generated(
    (mean, "int8 int16", "uint8"),
    (mean_in_one_scale, "int8", "uint8"),
    (global_mean, "int8 int16", "uint8"),
    (total, "int8 int16", "uint8 int32 int64"),
    (product, "", "int32 int64 int8 int16"),
    (maximum, "int8", "uint8 int16 int32 int64"),
    (minimum, "int8", "uint8 int16 int32 int64"),
    (every, "bool", ""),
    (arg_max, "int8", "uint8 int32 bool"),
    (arg_min, "int8", "uint8 int32"),
    (arg_max_in_int64, "", "int8"),
    (mean_by_input, "int8", ""),
    (arg_min_by_input, "int8", ""),
)
def test_equals_the_oracle(make, dtype, oracle, seed, everywhere):
    assert_case_exact(make, dtype, oracle, seed, everywhere)


@pytest.mark.parametrize("shape", [(1, 600, 8), (1, 300, 404), (1, 300, 203), (400, 50, 4)])
def test_long_means_do_not_overflow_a_lane(shape):
    x, y = tensor(shape, "int8", 0.5, -3), tensor((shape[0], shape[2]), "int8", 0.6, 2)
    assert_exact(single("MEAN", [x, constant([1])], y))


@pytest.mark.parametrize(("dtype", "length"), [("int8", 8), ("int8", 67), ("int16", 13)])
def test_a_mean_along_the_last_axis_goes_in_blocks(dtype, length):
    x, y = tensor((5, length), dtype, 0.5), tensor((5,), dtype, 0.2)
    assert_exact(single("MEAN", [x, constant([1])], y), cores=ALL if length == 67 else None)


@pytest.mark.parametrize(
    ("kind", "oracle"), [("REDUCE_MAX", "tflm"), ("REDUCE_MIN", "tflm"), ("SUM", "tflm")]
)
def test_reduces_an_empty_axis(kind, oracle):
    assert_exact(
        single(
            kind, [tensor([2, 0], scale=1, zero_point=5), constant([1])], tensor([2], scale=1, zero_point=5)
        ),
        oracle=oracle,
    )


@pytest.mark.parametrize("axis", [2, 0])
def test_an_axis_that_does_not_fit_raises(axis):
    graph = single("REDUCE_MAX", [tensor([1, 2]), tensor([1], "int32")], tensor([1]))
    assert_raises_as_it_runs(graph, [[[1, 2]], [-1]], [[[1, 2]], [axis]], f"axis is {axis}.*rank 2")


def test_refuses():
    x = tensor([2, 3], scale=1)
    assert_refused(single("MEAN", [x, constant([2])], tensor([2], scale=1)), "axis is 2", "rank is 2")
    assert_refused(single("MEAN", [x, constant([1])], tensor([2], scale=0)), "scale 0")
    assert_refused(single("SUM", [x, constant([1])], tensor([2], scale=1e-12)), "2^30")
    assert_refused(single("REDUCE_MAX", [x, constant([1])], tensor([2], scale=2)), "same scale")
    assert_refused(single("ARG_MAX", [x, constant([0, 1])], tensor([], "int32")), "2 values")
