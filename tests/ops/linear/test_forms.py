"""Every form on every core that can be emulated, whether or not it would be chosen.

Both lists are the product's own, so a new form or core is swept as soon as it is listed.
"""

from math import inf

import numpy as np
import pytest

from arenite_host.chips import TARGETS
from arenite_host.ops.linear.forms import FORMS
from arenite_host.ops.linear.forms.channel_pairs import ChannelPairs
from arenite_host.ops.linear.forms.zero_skipping import ZeroSkipping
from arenite_host.reference import Reference
from arenite_host.timing.machine import can_emulate
from tests.support import layers
from tests.support.backends import STACK, assert_exact, assert_same, extreme_samples
from tests.support.forms import PLAIN_VECTORS, Forcing
from tests.support.layers import Draw, changed, seeds
from tests.support.models import constant, random_samples, single, tensor
from tests.support.trapping import TrappingSession

CORES = {name: target for name, target in TARGETS.items() if can_emulate(target)}
CORES |= {"stack": STACK, "vectors": PLAIN_VECTORS}
PLAIN_STEPS = {"stride_h": 1, "stride_w": 1, "dilation_h_factor": 1, "dilation_w_factor": 1}
DRAWS = 150
"""A form that takes none of this many layers is not for that core."""


def _sliding_3x3(draw):
    size, depth = (draw.between(3, 7), draw.pick(6, 10, 11, 19)), draw.pick(4, 8, 12, 16)
    return layers.convolution(draw, depth, draw.pick(2, 4, 5, 8), size=size, taps=(3, 3), **PLAIN_STEPS)


def _one_pixel(draw):
    taps = draw.pick((5, 1), (1, 7), (2, 3))
    return layers.depthwise(draw, draw.pick(4, 16), 1, size=taps, taps=taps, padding="VALID", **PLAIN_STEPS)


LAYERS = [
    layers.convolution,
    layers.depthwise,
    layers.fully_connected,
    layers.transposed_convolution,
    lambda draw: layers.convolution(draw, draw.between(1, 5), draw.between(1, 5), groups=draw.between(2, 3)),
    lambda draw: layers.convolution(draw, draw.pick(16, 32, 62), draw.pick(16, 19), taps=(1, 1)),
    lambda draw: layers.depthwise(draw, draw.pick(16, 24, 32), 1, size=(5, 4)),
    lambda draw: layers.fully_connected(draw, draw.pick(600, 1031), draw.pick(2, 5), draw.pick((1,), (4,))),
    _sliding_3x3,
    _one_pixel,
]


def awkward_layer(seed):
    """Often with weights, and zero points, at the ends of their types."""
    draw = Draw(2 * seed)  # With one seed for both, the type would decide the kind of layer.
    draw = Draw(
        2 * seed + 1, draw.pick("int8", "int8", "int8", "uint8", "int16"), gain=draw.pick(1, 1, 1, 0.02, 30)
    )
    graph = draw.pick(*LAYERS)(draw)
    weights = graph.operators[0].inputs[1]
    ends = np.iinfo(weights.dtype)
    choices = draw.pick((), (), (ends.min, ends.max), (ends.min + 1, ends.max), (ends.max,), (ends.min + 1,))
    if choices:
        weights.data[...] = draw.rng.choice(choices, weights.shape)
    if draw.dtype == "uint8" or (graph.operators[0].kind == "FULLY_CONNECTED" and draw.pick(0, 0, 1)):
        changed(graph, 1, scale=weights.scale, zero_point=draw.pick(ends.min, ends.max, ends.min + 131))
    return graph


def samples_for(graph):
    """Random, extreme, and as after a ReLU: mostly at the least value, or a little above it."""
    (x,) = graph.inputs
    random, least = np.random.default_rng(0), np.iinfo(x.dtype).min
    sparse = [
        [(least + random.integers(1, most, x.shape) * (random.random(x.shape) < share)).astype(x.dtype)]
        for most, share in ((40, 0.5), (256, 0.1))
    ]
    return random_samples(graph, 1) + extreme_samples(graph) + sparse


def assert_exact_and_bounded(graph, target, who):
    """Work is declared for real vector instructions, and not for their plain definitions."""
    session, reference = TrappingSession(graph, target), Reference(graph)
    work = (
        inf
        if target is PLAIN_VECTORS
        else sum(placed.call.work for step in session.plan.invoke for placed in step.running)
    )
    for number, sample in enumerate(samples_for(graph)):
        before = session.core.count().instructions
        assert_same(session.run(sample), reference.run(sample), f"{who}, sample {number}")
        assert session.core.count().instructions - before <= work, f"{who} takes more than its work"


def first_layer_for(forcing, target, seed):
    graphs = (awkward_layer(DRAWS * seed + number) for number in range(DRAWS))
    return next((graph for graph in graphs if forcing.takes(graph, target)), None)


@seeds(1, 10)
@pytest.mark.parametrize(
    "core", [pytest.param(each, marks=[pytest.mark.full] * (each == "vectors")) for each in CORES]
)
def test_every_form_is_exact_and_within_its_work(core, seed, monkeypatch):
    seed += 100 * list(CORES).index(core)
    for number, kind in enumerate(FORMS):
        forcing = Forcing(monkeypatch, kind, seed=seed)
        if graph := first_layer_for(forcing, CORES[core], seed * len(FORMS) + number):
            shapes = [each.shape for each in graph.tensors]
            who = f"{kind.__name__} on {core}: {graph.operators[0].kind} {graph.inputs[0].dtype} {shapes}"
            assert_exact_and_bounded(graph, CORES[core], who)


@pytest.mark.parametrize("kind", FORMS)
def test_the_sweep_reaches_every_form(kind, monkeypatch):
    assert any(first_layer_for(Forcing(monkeypatch, kind), target, 0) for target in CORES.values())


@pytest.mark.parametrize("core", ["armv6m", "rv32imc"])
def test_a_layer_whose_every_window_overhangs_is_within_its_work(core, monkeypatch):
    steps = PLAIN_STEPS | {"stride_w": 2}
    graph = layers.convolution(Draw(2), 1, 4, size=(20, 3), taps=(3, 3), padding="SAME", **steps)
    assert Forcing(monkeypatch, ChannelPairs, seed=7).takes(graph, CORES[core])
    assert_exact_and_bounded(graph, CORES[core], core)


@pytest.mark.parametrize("core", ["rv32imc", "armv7em"])
def test_the_padding_of_uint8_weights_whose_zero_point_is_0(core):
    """It is stored as -128, as no weight is."""
    weights = np.random.default_rng(0).integers(1, 256, (16, 1, 1, 62)).astype("uint8")
    x, y = tensor((1, 4, 4, 62), "uint8", 0.02, 0), tensor((1, 4, 4, 16), "uint8", 0.8, 0)
    operands = [x, constant(weights, None, 0.01, 0), constant(np.zeros(16, "int32"), None, 0.0002)]
    assert_exact_and_bounded(single("CONV_2D", operands, y, stride_h=1, stride_w=1), CORES[core], core)


@pytest.mark.parametrize("core", sorted(set(CORES) - {"vectors"}))
def test_a_dense_layer_with_one_scale(core):
    """Its rounding constants are stored once for all channels."""
    graph = layers.fully_connected(Draw(3), 40, 19, (1,))
    changed(graph, 1, scale=graph.operators[0].input(1).scale, zero_point=0)
    assert_exact_and_bounded(graph, CORES[core], core)


@pytest.mark.parametrize("core", ["armv6m", "rv32imc", "esp32s2"])
def test_skipping_zeros_in_a_dense_layer_with_one_scale(core, monkeypatch):
    weights = constant(np.random.default_rng(0).integers(-127, 128, (35, 40)).astype("int8"), None, 0.002)
    x, y = tensor((1, 40), "int8", 0.02, -128), tensor((1, 35), "int8", 0.01, 3)
    graph = single("FULLY_CONNECTED", [x, weights], y)
    assert_exact(graph, samples_for(graph), cores=())
    assert Forcing(monkeypatch, ZeroSkipping).takes(graph, CORES[core])
    assert_exact_and_bounded(graph, CORES[core], core)
