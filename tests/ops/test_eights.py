"""ADD, SUB, MUL, pooling and packing as an ESP32-S3 does them, in vectors."""

import numpy as np
import pytest

from arenite.kernels.elementwise.pie_pairs import add_eights, multiply_eights
from arenite.kernels.linear.batches import multiply_batches
from arenite.kernels.pie_pooling import pool_eights
from arenite_host.chips import TARGETS
from tests.support.backends import assert_exact
from tests.support.elementwise import binary_case, kernels_of
from tests.support.layers import Draw, convolution, pool, seeds
from tests.support.models import single, tensor

S3 = TARGETS["esp32s3"]
SHAPES = [
    ((1, 3, 5, 8), (1, 3, 5, 8)),
    ((1, 4, 3, 24), (24,)),
    ((5, 1), (5, 16)),
    ((37, 8), ()),
    ((600,), (600,)),
]
KERNELS = {"ADD": add_eights, "SUB": add_eights, "MUL": multiply_eights}


def case_in_eights(kind, seed, shapes):
    """Some scales give sums that no plane fits."""
    cases = (binary_case(kind, "int8", "tflm", 20 * seed + number, shapes) for number in range(20))
    return next(case for case in cases if kernels_of(case.graph, S3) == {KERNELS[kind]})


@pytest.mark.parametrize("kind", KERNELS)
@seeds(5, 20)
def test_broadcasts(kind, seed):
    case = case_in_eights(kind, seed, SHAPES[seed % len(SHAPES)])
    assert_exact(case.graph, case.samples, only_on="esp32s3")


@pytest.mark.parametrize("kind", KERNELS)
@seeds(1, 6)
def test_every_pair_of_bytes(kind, seed):
    graph = case_in_eights(kind, seed, ((256, 1), (256, 256))).graph
    a, b = np.indices((256, 256)).astype(np.int8)
    assert_exact(graph, [[a[:, :1], b][: len(graph.inputs)]], only_on="esp32s3")


@pytest.mark.parametrize("kind", ["AVERAGE_POOL_2D", "MAX_POOL_2D"])
@seeds(4, 40)
def test_pools(kind, seed):
    draw = Draw(seed)
    unpadded = {"padding": "VALID", "taps": (draw.between(1, 5), draw.between(3, 5))}
    graph = pool(draw, kind, draw.pick(8, 24), **unpadded if kind == "AVERAGE_POOL_2D" else {})
    assert kernels_of(graph, S3) == {pool_eights}
    assert_exact(graph, only_on="esp32s3")


@pytest.mark.parametrize(
    ("size", "is_taken"),
    [
        ((1, 2), False),
        ((3, 1), True),
        ((2, 2), True),
        ((255, 2), True),
        ((256, 1), False),
        ((128, 254), True),
    ],
)
def test_averages_that_are_a_half_or_just_short_of_one(size, is_taken):
    count = size[0] * size[1]
    raised = np.arange(count)[:, None] < [0, (count - 1) // 2, count // 2, (count + 1) // 2]
    values = (
        np.hstack([-128 + raised, 127 - raised, -1 + raised, 1 - raised])
        .astype(np.int8)
        .reshape(1, *size, 16)
    )
    options = {"filter_height": size[0], "filter_width": size[1], "stride_h": 1, "stride_w": 1}
    x, y = tensor(values.shape, "int8", 0.1), tensor((1, 1, 1, 16), "int8", 0.1)
    graph = single("AVERAGE_POOL_2D", [x], y, padding="VALID", **options)
    assert (kernels_of(graph, S3) == {pool_eights}) == is_taken
    assert_exact(graph, [[values]], only_on="esp32s3")


def test_the_plain_definitions_of_the_intrinsics(plain_intrinsics):
    for graph in (case_in_eights("MUL", 0, SHAPES[0]).graph, pool(Draw(0), "MAX_POOL_2D", 8)):
        assert_exact(graph, only_on="esp32s3")


@pytest.mark.parametrize("depth", [4, 8, 28])
def test_a_pixel_is_packed_with_every_remainder_of_words(depth):
    steps = {"stride_h": 1, "stride_w": 1}
    graph = convolution(Draw(depth), depth, 16, size=(3, 5), taps=(1, 1), **steps)
    assert kernels_of(graph, S3) == {multiply_batches}
    assert_exact(graph, only_on="esp32s3")
