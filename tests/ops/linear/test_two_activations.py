"""BATCH_MATMUL of two computed int8 matrices, on each way of packing them."""

from dataclasses import replace

import numpy as np
import pytest

from arenite.kernels.linear.two_activations import multiply_activations
from arenite_host.chips import TARGETS
from arenite_host.reference import Reference
from tests.support.backends import assert_exact, assert_same, extreme_samples
from tests.support.compiling import compile_graph, counted
from tests.support.elementwise import kernels_of
from tests.support.layers import Draw, seeds
from tests.support.models import random_samples, single, tensor
from tests.support.trapping import TrappingSession

EACH_PACKING = ("armv6m", "armv7em", "esp32s3")


def product(height, depth, width, zeros=(3, -5, 4), adjoints=(False, False), batches=((), ()), gain=1):
    shapes = (height, depth)[:: -1 if adjoints[0] else 1], (depth, width)[:: -1 if adjoints[1] else 1]
    left, right = (
        tensor((*batch, *shape), "int8", 0.03, zero)
        for batch, shape, zero in zip(batches, shapes, zeros, strict=False)
    )
    y = tensor((*np.broadcast_shapes(*batches), height, width), "int8", 0.2 * depth**0.5 / gain, zeros[2])
    return single("BATCH_MATMUL", [left, right], y, adjoint_lhs=adjoints[0], adjoint_rhs=adjoints[1])


@seeds(6, 60)
def test_random_products(seed):
    draw = Draw(seed)
    graph = product(
        draw.pick(4, 5, 18),
        draw.pick(1, 2, 7, 16, 17, 33, 49, 140),
        draw.pick(4, 5, 7, 13, 34),
        [draw.pick(-128, 127, 0, 9) for _ in range(3)],
        [draw.pick(False, True) for _ in range(2)],
        draw.pick(((), ()), ((2,), (2,)), ((2, 1), (2,))),
        draw.pick(1, 1, 0.01, 3000),
    )
    assert kernels_of(graph) == {multiply_activations}
    (low, _), (_, high) = extreme_samples(graph)
    assert_exact(graph, [*random_samples(graph, 1), *extreme_samples(graph), [low, high]], cores=EACH_PACKING)


@pytest.mark.parametrize("core", EACH_PACKING)
def test_the_deepest_keeps_to_its_work_in_two_lanes(core):
    graph = product(36, 512, 6, zeros=(127, 127, 0), gain=0.03)
    session = TrappingSession(graph, replace(TARGETS[core], cores=2))
    work = sum(placed.call.work for step in session.plan.invoke for placed in step.running)
    for sample in (*random_samples(graph, 1), extreme_samples(graph)[0]):
        before = session.core.count().instructions
        assert_same(session.run(sample), Reference(graph).run(sample), core)
        assert session.core.count().instructions - before <= work


def test_a_matrix_times_itself():
    x = tensor((6, 6), "int8", 0.03, 7)
    assert_exact(single("BATCH_MATMUL", [x, x], tensor((6, 6), "int8", 0.4), adjoint_rhs=True))


@pytest.mark.parametrize(("core", "ceiling"), [("armv6m", 6.85), ("armv7em", 2.6), ("esp32s3", 1.47)])
def test_the_cycles_of_attention(core, ceiling):
    models = [compile_graph(product(49, *sizes), TARGETS[core]) for sizes in ((16, 49), (49, 16))]
    assert sum(counted(each).layers[0].cycles for each in models) <= ceiling * 2 * 49 * 49 * 16
