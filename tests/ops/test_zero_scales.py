"""Converters give a tensor that is all zeros, such as an unrolled layer's first state, the scale 0."""

import numpy as np
import pytest

from tests.support.backends import assert_exact
from tests.support.layers import assert_refused
from tests.support.models import constant, graph_of, operator, single, tensor


def test_a_product_with_zeros_may_go_on_into_a_sum():
    x, product = tensor((1, 16), "int16", 2**-15), tensor((1, 16), "int16", 3.6e-43)
    zeros, y = constant(np.zeros((1, 16)), "int16", 0.0), tensor((1, 16), "int16", 2**-15)
    graph = graph_of(
        [operator("MUL", [x, zeros], product), operator("ADD", [product, x], y)], outputs=[product, y]
    )
    assert not any(outputs[0].any() for outputs in assert_exact(graph))


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_an_input_whose_scale_is_only_multiplied_by_may_have_none(dtype):
    def made(scale, shape=(2, 4)):
        return tensor(shape, dtype, scale, 3 if dtype == "int8" else 0)

    weights = constant(np.ones((4, 4)), "int8", 0.1)
    operators = [
        operator("MUL", [made(0.0), made(0.1)], made(0.1)),
        operator("PRELU", [made(0.1), constant([1, -2, 3, 4], "int8", 0.0)], made(0.1)),
        *(operator(kind, [made(0.0)], made(0.1)) for kind in ("RELU", "LEAKY_RELU", "ABS", "QUANTIZE")),
        *(operator(kind, [made(0.0), constant([1])], made(0.1, [2])) for kind in ("MEAN", "SUM")),
        operator("DEQUANTIZE", [made(0.0)], tensor((2, 4), "float32")),
        operator("FULLY_CONNECTED", [made(0.0), weights, None], made(0.1)),
        operator("FULLY_CONNECTED", [constant(np.zeros((2, 4)), dtype, 0.0), weights, None], made(0.1)),
    ]
    assert_exact(graph_of(operators))


def test_an_output_needs_a_scale():
    assert_refused(single("MUL", [tensor([4], "int8", 0.1)] * 2, tensor([4], "int8", 0.0)), "has the scale 0")
