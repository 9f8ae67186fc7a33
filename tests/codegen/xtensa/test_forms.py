"""The forms for MAC16 and PIE: at the bounds of their sums, from their plain definitions, and on firmware."""

import numpy as np
import pytest

from arenite_host.boards.connect import open_board
from arenite_host.chips import TARGETS
from arenite_host.ops.linear.forms.mac16_dot import Mac16Dot
from arenite_host.ops.linear.forms.mac16_plane import Mac16Plane
from arenite_host.ops.linear.forms.pie_dot import PieDot
from arenite_host.ops.linear.forms.pie_eights import PieEights
from arenite_host.ops.linear.forms.pie_strip import PieStrip
from arenite_host.reference import Reference
from tests.support.backends import assert_same, extreme_samples, session_on
from tests.support.compiling import compile_graph
from tests.support.elementwise import binary_case
from tests.support.forms import Forcing
from tests.support.layers import Draw, convolution, depthwise, fully_connected, pool, seeds
from tests.support.models import constant, random_samples, single, tensor
from tests.support.networks import random_network

SAME = {"padding": "SAME", "stride_h": 1, "stride_w": 1, "dilation_h_factor": 1, "dilation_w_factor": 1}


@pytest.fixture
def check(monkeypatch):
    """Checks a graph on the S3, preferring one form. Gives whether that was used."""

    def run(graph, kind):
        forcing = Forcing(monkeypatch, kind)
        session, reference = session_on(graph, "esp32s3"), Reference(graph)
        for sample in random_samples(graph, 1) + extreme_samples(graph):
            assert_same(session.run(sample), reference.run(sample), kind.__name__)
        return any(forcing.chosen)

    return run


def draw_for(kind, seed):
    dtype = "uint8" if kind in (Mac16Dot, Mac16Plane) and seed % 3 == 2 else "int8"
    return Draw(seed, dtype, gain=(1, 1, 1, 300)[seed % 4])


@pytest.mark.parametrize("make", [convolution, fully_connected])
@pytest.mark.parametrize("kind", [Mac16Dot, PieDot])
@seeds(4, 40)
def test_random_products(check, kind, make, seed):
    graph = make(draw_for(kind, seed))
    # A uint8 matrix product rounds once, and no form does that.
    assert check(graph, kind) or (make is fully_connected and graph.inputs[0].dtype == np.uint8)


@seeds(4, 40)
def test_random_depthwise_layers(check, seed):
    draw = draw_for(Mac16Plane, seed)
    assert check(depthwise(draw, draw.pick(4, 8, 12, 16, 20, 40), multiplier=1), Mac16Plane)


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        (PieEights, lambda draw: convolution(draw, channels=draw.pick(8, 24), size=(7, 5), padding="SAME")),
        (
            PieEights,
            lambda draw: fully_connected(draw, channels=draw.pick(8, 16), rows=(draw.between(2, 50),)),
        ),
        (PieStrip, lambda draw: depthwise(draw, draw.pick(8, 12, 16, 20, 40), multiplier=1)),
        (PieStrip, lambda draw: convolution(draw, 1, draw.pick(8, 12, 16))),
    ],
)
@seeds(3, 40)
def test_random_layers_in_eights(check, kind, make, seed):
    assert check(make(Draw(seed, gain=(1, 0.05, 5)[seed % 3])), kind)


@pytest.mark.parametrize("vectors", [1, 2, 3, 6, 7, 8, 18, 19])
def test_each_way_to_hold_vectors_of_weights(check, vectors):
    assert check(fully_connected(Draw(vectors), 16 * vectors - 4, channels=2, rows=(5,)), PieDot)


def layer_of(kind, weights, out_shape, sum_scale, **options):
    """Its sums come out divided by `sum_scale`, and its inputs are taken as they are."""
    shape = (1, *weights.shape[1:]) if options else (2, weights.shape[1])
    operands = [tensor(shape, "int8", 1.0, 0), constant(weights.astype(np.int8), None, 1.0)]
    bias = constant(np.zeros(out_shape[-1]), "int32", 1.0)
    return single(kind, [*operands, bias], tensor(out_shape, "int8", float(sum_scale), 0), **options)


def full_lanes(last, sum_scale=4200):
    """Its sum for an input of -128 is 128 (31 * 128 - last)."""
    weights = np.full((1, 4, 8, 4), -128)
    weights[0, -1, -1] = last
    options = SAME | {"padding": "VALID", "depth_multiplier": 1}
    return layer_of("DEPTHWISE_CONV_2D", weights, (1, 1, 1, 4), sum_scale, **options)


def near_every_step(kind, scales):
    """Its sums pass one by one through each channel's points of rounding, a few hundred at a time."""
    steps = np.resize([-100.5, -1.5, -0.5, 0.5, 2.5, 126.5, -7.5, 64.5], (6, len(scales)))
    scales = np.tile(scales, len(steps))
    bias = constant(np.round(np.sort(steps, 0).ravel() / scales - 0.5), "int32", scales)
    if kind is PieStrip:
        name, shape, axis, depth = "DEPTHWISE_CONV_2D", (1, 1, 1, -1), 3, len(scales)
    else:
        name, shape, axis, depth = "CONV_2D", (-1, 1, 1, 1), 0, 1
    weights = constant(np.ones(len(scales)).reshape(shape), "int8", scales, axis=axis)
    x, y = tensor((1, 16, 16, depth), "int8", 1.0), tensor((1, 16, 16, len(scales)), "int8", 1.0)
    values = np.arange(-128, 128, dtype=np.int8).repeat(depth).reshape(x.shape)
    return single(name, [x, weights, bias], y, **SAME, **{"depth_multiplier": 1} if axis else {}), [values]


@pytest.mark.parametrize("kind", [PieEights, PieStrip])
@pytest.mark.parametrize(
    ("shifts", "is_taken"),
    [((1, 15), True), ((7, 21), True), ((1, 16), False), ((8, 22), False), ((0, 5), False)],
)
def test_eights_round_as_tflite_does_while_one_shift_serves_every_channel(
    monkeypatch, kind, shifts, is_taken
):
    mantissas = np.array([0.5, 0.5, 0.75, 0.999999, 0.61803, 0.5000001, 0.7071, 0.9])
    graph, sample = near_every_step(kind, mantissas / 2.0 ** np.resize(shifts, 8))
    forcing = Forcing(monkeypatch, kind)
    assert_same(session_on(graph, "esp32s3").run(sample), Reference(graph).run(sample), kind.__name__)
    assert any(forcing.chosen) == is_taken


@pytest.mark.parametrize("kind", [Mac16Dot, PieDot])
@pytest.mark.parametrize("depth", [511, 512, 1500])
def test_sums_that_outgrow_a_word_when_scaled(check, kind, depth):
    weights = np.stack([np.full(depth, -128), np.full(depth, 127)])
    assert check(layer_of("FULLY_CONNECTED", weights, (2, 2), 131 * depth), kind)


@pytest.mark.parametrize("kind", [Mac16Dot, PieDot])
def test_extreme_weights_and_biases(check, kind):
    assert check(convolution(Draw(3, extreme=True), 8, 5), kind)


@pytest.mark.parametrize("bias", [2**23 - 128 * 4095 - 1, 2**23 - 128 * 4095])
def test_a_plane_of_halves_is_used_while_a_word_holds_its_sums(check, bias):
    graph = full_lanes(-127, sum_scale=70_000)
    graph.operators[0].inputs[2].data[:] = bias
    assert check(graph, Mac16Plane) == (bias + 128 * 4095 < 2**23)


@pytest.mark.parametrize(
    ("kind", "graph"),
    [
        (Mac16Dot, fully_connected(Draw(0), 12, 3, (1,))),
        (Mac16Dot, layer_of("FULLY_CONNECTED", np.full((1, 600), -128), (2, 1), 80_000)),
        (Mac16Plane, depthwise(Draw(0), 2, 1, size=(3, 3), taps=(2, 2), **SAME)),
        (PieDot, fully_connected(Draw(0), 20, 3, (2,))),
        (PieEights, fully_connected(Draw(0), 20, 8, (2,))),
        (PieStrip, depthwise(Draw(0), 16, 1, size=(2, 2), taps=(1, 2), **SAME)),
    ],
)
def test_the_plain_definitions_of_the_intrinsics(check, plain_intrinsics, kind, graph):
    assert check(graph, kind)


@pytest.mark.parametrize(
    "name", [*(pytest.param(each, marks=pytest.mark.full) for each in ("esp32s2", "esp32")), "esp32s3"]
)
@seeds(1, 10)
@pytest.mark.slow
def test_random_layers_and_networks_on_firmware(name, seed):
    draw = Draw(seed + len(name))
    layers = [
        convolution(draw, 8, 12),
        depthwise(draw, 16, 1),
        fully_connected(draw, 64, 9),
        convolution(draw, 8, 16),
    ]
    layers += [
        pool(draw, kind, 16, padding="VALID", taps=(2, 3)) for kind in ("AVERAGE_POOL_2D", "MAX_POOL_2D")
    ]
    layers += [binary_case(kind, "int8", None, seed, ((4, 16), (16,))).graph for kind in ("ADD", "MUL")]
    with open_board(f"qemu:{name}") as board:
        assert board.info().target.name == name
        for graph in (*layers, random_network(seed, length=4)):
            (sample,) = random_samples(graph, 1)
            with board.load(
                compile_graph(graph, TARGETS[name], weights=draw.pick("resident", "paged"))
            ) as session:
                assert_same(session.run(sample), Reference(graph).run(sample), name)
