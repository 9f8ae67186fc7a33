import numpy as np

from arenite_host.ops.folding import fold_constants
from tests.support.backends import assert_exact
from tests.support.models import constant, graph_of, operator, single, tensor


def flatten():
    """As Keras writes it: the new shape is computed from the old."""
    x, shape, batch, wanted = (
        tensor([1, 2, 3]),
        tensor([3], "int32"),
        tensor([], "int32"),
        tensor([2], "int32"),
    )
    return graph_of(
        [
            operator("SHAPE", [x], shape, out_type="INT32"),
            operator("STRIDED_SLICE", [shape, *map(constant, ([0], [1], [1]))], batch, shrink_axis_mask=1),
            operator("PACK", [batch, constant(6)], wanted, values_count=2),
            operator("RESHAPE", [x, wanted], tensor([1, 6])),
        ]
    )


def test_shape_arithmetic_folds_and_the_original_is_left_alone():
    graph = flatten()
    (reshape,) = fold_constants(graph).operators
    assert (reshape.index, reshape.input(1).value.tolist()) == (3, [1, 6])
    assert not graph.operators[3].input(1).is_constant
    assert_exact(graph)


def test_subgraphs_fold():
    inputs = [tensor([], "bool"), tensor([1, 2, 3])]
    graph = single("IF", inputs, tensor([1, 6]), then_subgraph=flatten(), else_subgraph=flatten())
    assert [len(each.operators) for each in fold_constants(graph).operators[0].subgraphs] == [1, 1]
    assert_exact(graph)


def test_what_would_take_more_flash_or_cannot_run_stays():
    for graph in (
        single("FILL", [constant([100, 100]), constant(1)], tensor([100, 100], "int32")),
        single("GATHER", [constant([1, 2]), constant([2])], tensor([1], "int32")),
    ):
        assert [op.kind for op in fold_constants(graph).operators] == [graph.operators[0].kind]


def test_an_operator_that_only_a_board_computes_may_have_constant_inputs():
    def image(side=4, scale=0.1, zero_point=0):
        return tensor([1, side, side, 4], "int8", scale, zero_point)

    x = constant(np.arange(64).reshape(1, 4, 4, 4) - 30, "int8", 0.1)
    weights, strides = np.arange(-18, 18).reshape(1, 3, 3, 4), {"stride_h": 1, "stride_w": 1}
    operators = [
        operator(
            "CONV_2D",
            [x, constant(weights.repeat(4, 0), "int8", 0.01), constant([1] * 4, scale=0.001)],
            image(),
            **strides,
        ),
        operator(
            "DEPTHWISE_CONV_2D",
            [x, constant(weights, "int8", 0.01), constant([1] * 4, scale=0.001)],
            image(),
            depth_multiplier=1,
            **strides,
        ),
        operator("AVERAGE_POOL_2D", [x], image(), filter_height=2, filter_width=2, **strides),
        operator("SOFTMAX", [x], image(4, 1 / 256, -128), beta=1.0),
        operator("RESIZE_BILINEAR", [x, constant([5, 5])], image(5)),
        operator("RESIZE_NEAREST_NEIGHBOR", [x, constant([5, 5])], image(5)),
        operator("MEAN", [x, constant([1, 2])], tensor([1, 4], "int8", 0.1)),
        operator("CUMSUM", [x, constant(1)], image()),
        operator("RELU", [image()], image()),
    ]
    assert_exact(graph_of(operators))
