import math

import pytest

from arenite.kernels.recurrent import lstm_steps
from arenite_host.chips import TARGETS
from arenite_host.compiler.lower import lower
from tests.support.backends import ALL, assert_exact, extreme_samples
from tests.support.layers import JUST_OVER, JUST_UNDER, Draw, assert_refused, changed, seeds
from tests.support.models import constant, random_samples, random_values, single, tensor


def lstm(draw, sizes=None, cell_scale=None, **options):
    batches, steps, depth, units = sizes or (
        draw.pick(1, 1, 2, 3),
        *(draw.pick(1, 2, 3, 5, 8) for _ in range(3)),
    )
    drawn = {"time_major": draw.pick(False, True), "cell_clip": draw.pick(0.0, 10.0, 0.7)}
    options = drawn | {"fused_activation_function": "TANH"} | options
    outer = (steps, batches) if options["time_major"] else (batches, steps)
    unit = 2**-15 if draw.dtype == "int16" else 2**-7
    x = draw.activation((*outer, depth), unit * draw.rng.uniform(0.5, 2))
    zero_point = draw.between(-20, 20)
    hidden = tensor(
        (batches, units), draw.dtype, unit * draw.rng.uniform(0.7, 1.1), zero_point, variable=True
    )
    cell = tensor(
        (batches, units), "int16", cell_scale or draw.pick(2**-9, 2**-11, 2**-12, 2**-14, 3e-4), variable=True
    )
    weights = [
        constant(
            random_values(draw.rng, (units, count), "int8"),
            None,
            draw.rng.uniform(0.01, 0.05) * draw.gain / count**0.5,
        )
        for count in [depth] * 4 + [units] * 4
    ]
    biases = [constant(draw.rng.integers(-50, 50, units) / unit, draw.bias_type) for _ in range(4)]
    inputs = [x, *weights, *[None] * 3, *biases, None, None, hidden, cell, *[None] * 4]
    y = tensor((*outer, units), draw.dtype, hidden.scale, zero_point)
    return single("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, y, **options)


@seeds(6, 60)
@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_random_layers_over_a_sequence(dtype, seed):
    graph = lstm(Draw(seed, dtype, gain=(1, 1, 30)[seed % 3]))
    assert_exact(graph, random_samples(graph, 5))


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_every_back_end(dtype):
    assert_exact(lstm(Draw(0, dtype), (2, 3, 5, 3)), cores=ALL)


@seeds(3, 40)
def test_a_small_layer_is_one_kernel_where_multiplies_are_short(seed):
    draw = Draw(seed, gain=(1, 30, 0.1)[seed % 3])
    graph = lstm(
        draw, (draw.pick(1, 2), 4, draw.pick(1, 4, 15, 17), draw.pick(1, 6, 14, 19)), time_major=False
    )
    (layer,) = lower(graph, (), TARGETS["armv6m"]).layers
    assert {call.kernel for call in layer.items} == {lstm_steps}
    assert_exact(graph, random_samples(graph, 3) + extreme_samples(graph), only_on="armv6m")


@pytest.mark.parametrize(("position", "value"), [(1, -128), (12, 1 << 20)])
def test_what_one_kernel_would_overflow_on_takes_the_general_way(position, value):
    graph = lstm(Draw(0), (1, 3, 4, 4))
    graph.operators[0].input(position).data[0] = value
    assert_exact(graph, cores=["armv6m"])


def test_a_cell_that_saturates():
    graph = lstm(Draw(1, gain=30), (1, 12, 2, 8), cell_scale=2**-15, cell_clip=0.0)
    assert_exact(graph)


def test_scales_are_multiplied_in_double_precision():
    graph = lstm(Draw(0), (2, 10, 4, 16))
    for position in (0, 18):
        changed(graph, position, scale=JUST_OVER / 128)
    for position in range(1, 9):
        changed(graph, position, scale=JUST_UNDER / 64)
    assert_exact(graph)


@pytest.mark.parametrize("sizes", [(1, 135, 3, 32), (131, 1, 2, 32)])
def test_more_rows_than_are_projected_at_once(sizes):
    graph = lstm(Draw(2), sizes)
    assert_exact(graph, random_samples(graph, 2), cores=())


def test_int16_weights_too_many_for_one_call():
    graph = lstm(Draw(2, "int16"), (1, 2, 3, 70))
    assert_exact(graph, random_samples(graph, 1))


@pytest.mark.parametrize(
    ("damage", "phrase"),
    [
        ({"fused_activation_function": "RELU"}, "is TANH"),
        ({"position": 2, "data": None}, "is computed as the model runs"),
        ({"position": 3, "scale": [0.1, 0.2]}, "has 2 scales"),
        ({"position": 4, "zero_point": 3}, "has the zero point 3"),
        ({"position": 5, "scale": math.inf}, "has the scale inf"),
        ({"position": 6, "shape": (3, 4)}, "is not [3, 3]"),
        ({"position": 12, "shape": (2,)}, "is not [3]"),
        ({"position": 18, "is_variable": False}, "is not a variable"),
        ({"position": 18, "scale": 1e-20}, "below 128"),
        ({"position": 19, "scale": 0}, "has the scale 0"),
        ({"position": 19, "scale": 16}, "has the scale 16"),
        ({"position": 19, "shape": (1, 3)}, "is not [2, 3]"),
    ],
)
def test_refusals(damage, phrase):
    assert_refused(changed(lstm(Draw(0), (2, 3, 5, 3)), **damage), phrase)


def test_a_projection_is_refused_by_name():
    graph = lstm(Draw(0))
    graph.operators[0].inputs[16] = graph.operators[0].inputs[5]
    assert_refused(graph, "it has projection weights")
