import numpy as np
import pytest

from arenite_host.oracles.outside import run_oracle
from arenite_host.reference import Reference
from tests.support.backends import ALL, assert_exact
from tests.support.layers import assert_refused, changed
from tests.support.models import random_samples, single, tensor


def stream(name, in_shape, out_shape, has_flag=False, **options):
    outputs = [tensor(out_shape, "int16"), *[tensor((), "bool")] * has_flag]
    return single(f"CUSTOM:Signal{name}", [tensor(in_shape, "int16")], outputs, **options)


def framer(size, step, prefill, frames=1, outer=()):
    shapes = (*outer, frames * step), (*outer, frames, size)
    return stream("Framer", *shapes, True, frame_size=size, frame_step=step, prefill=prefill)


def stacker(left, right, step):
    contexts = {"stacker_left_context": left, "stacker_right_context": right, "stacker_step": step}
    return stream("Stacker", (3,), (3 * (left + 1 + right),), True, num_channels=3, **contexts)


def delay(length, shape):
    return stream("Delay", shape, shape, delay_length=length)


def overlap_add(size, step, frames=1, outer=()):
    return stream("OverlapAdd", (*outer, frames, size), (*outer, frames * step), T=7, frame_step=step)


def circular_buffer(slots, **options):
    x, y = tensor((1, 1, 2, 3), "int8", 0.1), tensor((1, slots, 2, 3), "int8", 0.1)
    return single("CUSTOM:CIRCULAR_BUFFER", [x], y, **options)


@pytest.mark.parametrize(
    "graph",
    [
        framer(7, 3, True),
        framer(6, 2, True, 3, (2,)),
        framer(2, 5, False, 2),
        stacker(2, 0, 1),
        stacker(0, 0, 1),
        delay(0, (4,)),
        delay(3, (2, 5)),
        delay(11, (3,)),
        overlap_add(5, 5),
        overlap_add(7, 2, 3, (2,)),
    ],
)
def test_streams(graph):
    assert_exact(graph, random_samples(graph, 8))


@pytest.mark.parametrize(
    "graph",
    [
        framer(7, 3, False),
        framer(9, 2, False, 3, (2,)),
        stacker(1, 2, 1),
        stacker(2, 1, 3),
        stacker(1, 0, 2),
        circular_buffer(5),
        circular_buffer(3, cycles_max=1),
    ],
)
def test_streams_that_take_time_to_fill(graph):
    """Until then TFLite Micro's output is whatever its memory held."""
    samples, reference = random_samples(graph, 12), Reference(graph)
    compared = 0
    for index, (sample, run) in enumerate(zip(samples, run_oracle("tflm", graph, samples), strict=True)):
        frames, *flags = reference.run(sample)
        assert flags == run.outputs[1:]
        if all(flags) and index >= 4:
            np.testing.assert_array_equal(frames, run.outputs[0], strict=True)
            compared += 1
    assert compared
    assert_exact(graph, samples, oracle=None)


@pytest.mark.parametrize("graph", [framer(5, 2, True, 2), overlap_add(5, 3, 2)])
def test_every_back_end(graph):
    assert_exact(graph, cores=ALL)


@pytest.mark.parametrize(
    ("graph", "phrase"),
    [
        (changed(framer(6, 2, True), frame_step=0), "frame_step is 0"),
        (changed(framer(6, 3, True), frame_step=2), "whole steps"),
        (framer(2, 5, True), "no longer than a frame"),
        (stacker(1, 1, 4), "no longer than the stack"),
        (changed(stacker(1, 1, 1), num_channels=4), "num_channels values"),
        (delay(-1, (4,)), "delay_length is -1"),
        (delay(1, (0,)), "no input is empty"),
        (overlap_add(3, 4), "no longer than a frame"),
        (circular_buffer(4), "cycles_max is 2"),
        (changed(circular_buffer(5), -1, shape=(1, 5, 1, 3)), "but its inputs give"),
    ],
)
def test_refusals(graph, phrase):
    assert_refused(graph, phrase)
