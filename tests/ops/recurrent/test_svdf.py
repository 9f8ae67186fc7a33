import numpy as np
import pytest

from tests.support.backends import ALL, assert_exact, extreme_samples
from tests.support.layers import JUST_OVER, JUST_UNDER, Draw, assert_refused, changed, seeds
from tests.support.models import constant, random_samples, random_values, single, tensor

STATES = pytest.mark.parametrize("dtype", ["int8", "int16"])


def svdf(draw, dtype, sizes=None):
    batches, depth, units, rank, length = sizes or (
        draw.pick(1, 1, 2),
        draw.pick(1, 5, 16),
        draw.pick(1, 3, 8),
        draw.pick(1, 1, 2, 3),
        draw.pick(1, 2, 3, 4, 8),
    )
    filters, top = units * rank, np.iinfo(dtype).max
    x = draw.activation((batches, depth))
    feature = constant(random_values(draw.rng, (filters, depth), "int8"), None, 0.01)
    scale = x.scale * depth**0.5 * draw.rng.uniform(100, 400) / top
    memory = tensor((batches, filters * length), dtype, scale, draw.between(-50, 50), variable=True)
    time = constant(random_values(draw.rng, (filters, length), dtype) // 8, None, 1 / top)
    bias = constant(draw.rng.integers(-top, top, units) * (top // 16), "int32", memory.scale * time.scale)
    y = draw.activation((batches, units), scale * top * (rank * length) ** 0.5 / 1500)
    return single("SVDF", [x, feature, time, bias, memory], y, rank=rank, fused_activation_function="RELU")


@seeds(4, 50)
@STATES
def test_random_layers_over_a_sequence(dtype, seed):
    graph = svdf(Draw(seed), dtype)
    assert_exact(graph, random_samples(graph, 10))


@STATES
def test_every_back_end(dtype):
    assert_exact(svdf(Draw(0), dtype, (2, 5, 3, 2, 4)), cores=ALL)


@STATES
def test_a_long_memory_is_kept_unsigned_where_signed_loads_are_slow(dtype):
    graph = svdf(Draw(2), dtype, (2, 4, 3, 2, 18))
    assert_exact(graph, random_samples(graph, 20) + extreme_samples(graph) * 2, cores=["armv6m"])


@pytest.mark.parametrize(("dtype", "length"), [("int8", 6), ("int8", 16), ("int16", 6), ("int16", 16)])
def test_a_word_at_a_time_with_dsp_instructions(dtype, length):
    graph = svdf(Draw(1), dtype, (1, 4, 3, 1, length))
    assert_exact(graph, random_samples(graph, length + 2), cores=["armv7em"])


def test_time_weights_too_many_for_one_call():
    assert_exact(svdf(Draw(0), "int16", (2, 4, 37, 1, 33)))


@pytest.mark.parametrize("scales", [(JUST_UNDER, 2, 1), (1, JUST_OVER, JUST_UNDER)])
def test_scales_are_multiplied_in_double_precision(scales):
    feature, time = (constant([[1]], "int8", scale) for scale in scales[::2])
    memory, bias = (
        tensor((32, 1), "int8", scales[1], variable=True),
        constant([0], "int32", scales[1] * scales[2]),
    )
    inputs = [tensor((32, 1), "int8", JUST_OVER), feature, time, bias, memory]
    assert_exact(single("SVDF", inputs, tensor((32, 1), "int8", 2), rank=1))


def test_without_a_bias():
    """TFLite Micro crashes on this."""
    graph = svdf(Draw(0), "int8")
    graph.operators[0].inputs[3] = None
    assert_exact(graph, oracle=None)


@pytest.mark.parametrize(
    ("damage", "phrase"),
    [
        ({"rank": 0}, "rank is 0"),
        ({"rank": 4}, "a multiple of the rank"),
        ({"position": 1, "shape": (6, 9)}, "is not [6, 5]"),
        ({"position": 2, "data": None}, "is computed as the model runs"),
        ({"position": 4, "shape": (2, 23)}, "is not [2, 24]"),
        ({"position": 4, "scale": 0}, "has the scale 0"),
        ({"position": -1, "scale": 1e-30}, "below 128"),
    ],
)
def test_refusals(damage, phrase):
    assert_refused(changed(svdf(Draw(0), "int16", (2, 5, 3, 2, 4)), **damage), phrase)
