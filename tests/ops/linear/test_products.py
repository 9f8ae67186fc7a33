"""Convolutions and matrix products, on the tuned kernels and the general one."""

from functools import partial

import numpy as np
import pytest

from arenite_host.chips import TARGETS
from arenite_host.graph.formats import load_graph
from arenite_host.graph.graph import Graph
from tests.support.backends import ALL, assert_exact
from tests.support.commands import CASES
from tests.support.compiling import compile_graph
from tests.support.layers import (
    JUST_OVER,
    JUST_UNDER,
    Draw,
    batch_matmul,
    changed,
    convolution,
    depthwise,
    fully_connected,
    oracle_for,
    seeds,
    transposed_convolution,
)
from tests.support.models import constant, graph_of, operator, random_samples, random_values, single, tensor

COMMON = [convolution, depthwise, fully_connected]
WEIGHTED = [*COMMON, transposed_convolution]
ONE_BY_ONE = {"stride_h": 1, "stride_w": 1, "dilation_h_factor": 1, "dilation_w_factor": 1}


@seeds(12, 150)
@pytest.mark.parametrize("layer", COMMON)
def test_int8(layer, seed):
    assert_exact(layer(Draw(seed)))


@seeds(3, 40)
@pytest.mark.parametrize("dtype", ["uint8", "int16"])
@pytest.mark.parametrize("layer", COMMON)
def test_other_types(layer, dtype, seed):
    assert_exact(layer(Draw(200 + seed, dtype)), oracle=oracle_for(dtype))


@seeds(3, 12)
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_transposed_convolution(dtype, seed):
    assert_exact(transposed_convolution(Draw(seed, dtype)), oracle=oracle_for(dtype))


@seeds(1, 12)
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_grouped_convolution(dtype, seed):
    assert_exact(convolution(Draw(seed, dtype), groups=2 + seed % 2), oracle=oracle_for(dtype))


@seeds(2, 30)
@pytest.mark.parametrize("fixed", [None, 0, 1])
@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_batch_matmul(dtype, fixed, seed):
    assert_exact(batch_matmul(Draw(seed + 40 * (fixed or 0), dtype), fixed))


@pytest.mark.parametrize("is_adjoint", [False, True])
def test_batch_matmul_by_one_constant_matrix(is_adjoint):
    draw = Draw(2)
    matrix = constant(random_values(draw.rng, (1, 5, 9) if is_adjoint else (9, 5), "int8"), None, 0.002, 11)
    inputs = [draw.activation((2, 3, 9)), matrix]
    assert_exact(single("BATCH_MATMUL", inputs, draw.activation((2, 3, 5)), adjoint_rhs=is_adjoint))


@pytest.mark.parametrize(
    ("layer", "dtype"),
    [(layer, "int8") for layer in [*WEIGHTED, batch_matmul]]
    + [(convolution, "int16"), (fully_connected, "uint8")],
)
def test_every_back_end(layer, dtype):
    assert_exact(layer(Draw(1000, dtype)), oracle=oracle_for(dtype), cores=ALL)


@seeds(1, 15)
@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize("oddity", [{"extreme": True}, {"gain": 1e-9}, {"gain": 2000}], ids=str)
@pytest.mark.parametrize("layer", COMMON)
def test_extreme_weights_biases_and_multipliers(layer, oddity, dtype, seed):
    assert_exact(layer(Draw(300 + seed, dtype, **oddity)))


@seeds(1, 10)
@pytest.mark.parametrize("layer", WEIGHTED)
@pytest.mark.parametrize(
    ("dtype", "computed"),
    [("int8", ["weights"]), ("int8", ["bias"]), ("int16", ["weights", "bias"])],
    ids=str,
)
def test_weights_and_bias_that_arrive_at_run_time(layer, dtype, computed, seed):
    graph = layer(Draw(400 + seed, dtype, computed=computed))
    samples = random_samples(graph)
    if "bias" in computed:
        for sample in samples:
            sample[-1] >>= 42 if dtype == "int16" else 17
    assert_exact(graph, samples)


@seeds(2, 10)
@pytest.mark.parametrize(
    ("layer", "bias_type"),
    [
        (partial(convolution, quantized_bias_type="INT32"), "int32"),
        (partial(fully_connected, quantized_bias_type="INT32"), "int32"),
        (transposed_convolution, "int16"),
    ],
)
def test_int16_with_a_narrower_bias(layer, bias_type, seed):
    assert_exact(layer(Draw(seed, "int16", bias_type=bias_type)))


@seeds(2, 10)
@pytest.mark.parametrize(
    "layer",
    [
        partial(convolution, depth=6, channels=8),
        partial(convolution, depth=2, channels=4, groups=2),
        partial(fully_connected, depth=22, channels=12),
    ],
)
def test_int16_two_at_a_time_with_dsp_instructions(layer, seed):
    assert_exact(layer(Draw(seed + 1, "int16")), only_on="armv7em")


@pytest.mark.parametrize("seed", range(2))
def test_int16_sums_that_outgrow_a_word(seed):
    assert_exact(
        fully_connected(Draw(seed, "int16", extreme=True, gain=0.05), depth=1100, channels=6, rows=(1,))
    )


@pytest.mark.parametrize(
    "layer",
    [
        partial(
            convolution,
            depth=3,
            channels=8,
            size=(12, 12),
            taps=(3, 3),
            padding="SAME",
            stride_h=2,
            stride_w=2,
        ),
        partial(convolution, depth=1, channels=9, size=(13, 6), taps=(10, 4), padding="SAME", **ONE_BY_ONE),
        partial(convolution, depth=32, channels=24, size=(5, 5), taps=(1, 1), **ONE_BY_ONE),
        partial(convolution, depth=300, channels=3, size=(2, 2), taps=(1, 1), **ONE_BY_ONE),
        partial(depthwise, depth=16, multiplier=1, size=(9, 7), taps=(3, 3), padding="SAME", **ONE_BY_ONE),
        partial(depthwise, depth=1, multiplier=8, size=(15, 12), taps=(10, 8), stride_h=2, stride_w=2),
        partial(depthwise, depth=8, multiplier=1, size=(21, 1), taps=(21, 1), padding="VALID", **ONE_BY_ONE),
        partial(fully_connected, depth=640, channels=20, rows=(1,)),
    ],
)
@pytest.mark.parametrize("extreme", [False, True])
def test_shapes_that_real_models_have(layer, extreme):
    assert_exact(layer(Draw(7, extreme=extreme)))


@pytest.mark.parametrize("layer", COMMON)
@pytest.mark.parametrize("seed", range(2))
def test_int8_weights_with_a_zero_point(layer, seed):
    graph = layer(Draw(seed))
    scale = graph.operators[0].inputs[1].scale
    assert_exact(changed(graph, 1, scale=scale, zero_point=(-128, 37)[seed]))


@pytest.mark.parametrize("layer", COMMON)
def test_int16_activations_with_zero_points(layer):
    assert_exact(changed(changed(layer(Draw(3, "int16")), 0, zero_point=300), -1, zero_point=-70))


@seeds(1, 12)
@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize("layer", [convolution, partial(convolution, groups=2), depthwise])
def test_after_a_pad_so_wide_that_some_windows_see_nothing_else(layer, dtype, seed):
    draw = Draw(500 + seed, dtype)
    (op,) = layer(draw, size=(12, 11), taps=(2, 3), padding="VALID").operators
    padded = op.inputs[0]
    margins = np.array([(0, 0), *(draw.pick((0, 1), (5, 4), (1, 6)) for _ in range(2)), (0, 0)], "int32")
    x = tensor(padded.shape - margins.sum(axis=1), dtype, padded.scale, padded.zero_point)
    assert_exact(graph_of([operator("PAD", [x, constant(margins)], padded), op]))


def test_a_channel_with_a_zero_scale():
    weights = constant(np.full((3, 1, 1, 2), 100, "int8"), None, [0.01, 0, 0.02])
    x, y = tensor((1, 2, 2, 2), "int8", 0.1, 3), tensor((1, 2, 2, 3), "int8", 0.2, -5)
    assert_exact(single("CONV_2D", [x, weights, constant([1, 2**30, 3])], y, stride_h=1, stride_w=1))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("kind", ["CONV_2D", "FULLY_CONNECTED"])
def test_the_precision_in_which_scales_are_multiplied(kind, dtype):
    x, y = tensor((1, 8, 8, 1), dtype, JUST_OVER), tensor((1, 8, 8, 1), dtype, 2)
    weights = constant(np.ones((1,) * (4 if kind == "CONV_2D" else 2), dtype), None, JUST_UNDER)
    graph = single(
        kind, [x, weights, constant([0], "int32", 1)], y, stride_h=1, stride_w=1, keep_num_dims=True
    )
    assert_exact(graph, oracle=oracle_for(dtype))


def test_uint8_fully_connected_rounds_once():
    assert_exact(
        fully_connected(Draw(5, "uint8", gain=20), depth=4, channels=64, rows=(20,)), oracle="litert"
    )


def test_uint8_fully_connected_saturates_under_a_huge_multiplier():
    """LiteRT's own conversion to int32 overflows here."""
    assert_exact(fully_connected(Draw(5, "uint8", gain=1e9)), oracle=None)


def test_an_empty_batch():
    x, y = tensor((0, 4), "int8", 0.1), tensor((0, 3), "int8", 0.1)
    assert_exact(single("FULLY_CONNECTED", [x, constant(np.ones((3, 4), "int8"), None, 0.1)], y), oracle=None)


@pytest.mark.parametrize(("depth", "rows"), [(3, 1), (64, 1), (30, 5)])
def test_weights_that_layers_share_are_stored_once(depth, rows):
    random = np.random.default_rng(depth)
    weights = constant(random.integers(-127, 128, (46, depth)).astype("int8"), None, 0.002)
    inputs = [tensor((rows, depth), "int8", 0.02 + step / 100, step) for step in range(6)]
    steps = [
        operator("FULLY_CONNECTED", [x, weights], tensor((rows, 46), "int8", 0.05 + step / 70, -step))
        for step, x in enumerate(inputs)
    ]
    graph = Graph(inputs, [op.output for op in steps], steps)
    assert_exact(graph, cores=("armv6m", "armv7em", "rv32imc", "esp32s3", "portable"))
    for target in ("armv6m", "armv7em", "rv32imc", "esp32s3"):
        stored = compile_graph(graph, TARGETS[target]).weight_bytes
        assert stored < 48 * (depth + 3) + len(steps) * 48 * 24, target


def test_the_unrolled_recurrent_case():
    model = compile_graph(load_graph(CASES / "unrolled-recurrent/model.tflite"), TARGETS["armv6m"])
    assert model.weight_bytes < 60_000
