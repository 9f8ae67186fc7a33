import numpy as np
import pytest

from arenite.kernels.elementwise.binary import multiply_by_channel, multiply_by_lines, square_by_tables
from arenite_host.chips import TARGETS
from arenite_host.reference import Reference
from tests.support.backends import EVERYTHING, assert_exact
from tests.support.cases import assert_raises_as_it_runs
from tests.support.compiling import compile_graph
from tests.support.elementwise import (
    BROADCASTS,
    COMPARISONS,
    Case,
    Dice,
    assert_cases_exact,
    assert_reference_agrees,
    binary_case,
    by_oracle,
    every_byte,
    kernels_of,
)
from tests.support.layers import assert_refused, oracle_for, seeds
from tests.support.models import constant, graph_of, operator, single, tensor

OPERATORS = {
    "ADD": ("int8 int16 int32", "uint8 int64"),
    "SUB": ("int8 int16 int32", "uint8 int64"),
    "MUL": ("int8 int16 int32", "uint8 uint32 int64"),
    "DIV": ("int8 int32", "uint8 int16"),
    "FLOOR_DIV": ("", "int8 int16 int32"),
    "FLOOR_MOD": ("", "int8 int16 int32 int64"),
    "SQUARED_DIFFERENCE": ("int8 int16 int32", ""),
    "MAXIMUM": ("int8 int16 int32 int64", "uint8"),
    "MINIMUM": ("int8 int16 int32 int64", "uint8"),
    "PRELU": ("int8 int16", "uint8"),
    "LOGICAL_AND": ("bool", ""),
    "LOGICAL_OR": ("bool", ""),
    **{
        kind: ("int8 int32 int64" + " bool" * (kind in ("EQUAL", "NOT_EQUAL")), "uint8 int16")
        for kind in COMPARISONS
    },
}


@by_oracle(OPERATORS)
@seeds(1, 3)
def test_every_back_end_equals_the_oracle(kind, dtypes, oracle, everywhere, seed):
    cases = [binary_case(kind, dtype, oracle, 2 * seed + i) for dtype in dtypes for i in range(2)]
    assert_cases_exact(*cases, everywhere=everywhere)


@by_oracle(OPERATORS)
@seeds(1, 6)
def test_the_reference_equals_the_oracle_over_many_scales(kind, dtypes, oracle, everywhere, seed):
    for dtype in dtypes:
        for i in range(8):
            assert_reference_agrees(binary_case(kind, dtype, oracle, 8 * seed + i))


@pytest.mark.parametrize("kind", ["ADD", "SUB", "MUL", "DIV", "SQUARED_DIFFERENCE", "PRELU"])
@seeds(2, 6)
def test_the_int16_reference_on_enough_values_to_show_a_multipliers_last_bits(kind, seed):
    oracle = "litert" if kind == "DIV" else "tflm"
    assert_reference_agrees(binary_case(kind, "int16", oracle, seed, ((50_000,), (50_000,))))


@pytest.mark.parametrize(
    ("kind", "dtype", "core"),
    [("MUL", "int8", "armv6m"), ("MUL", "uint8", "rv32imc"), ("PRELU", "int8", "armv6m")],
)
@seeds(1, 12)
def test_the_quick_roundings_of_a_product_are_right_for_every_pair(kind, dtype, core, seed):
    (op,) = binary_case(kind, dtype, None, seed, ((256, 256), (256,))).graph.operators
    op.input(1).data, values = None, every_byte(dtype)
    pairs = [[values.repeat(256).reshape(256, 256), values]]
    assert_exact(graph_of([op]), pairs, oracle_for(dtype), only_on=core)


def test_every_kind_of_broadcast_either_way_round():
    pairs = [*BROADCASTS, ((1, 40, 9, 8), (1, 1, 1, 8)), ((700, 3), (700, 1)), ((), ())]
    cases = [binary_case("SUB", "int16", "tflm", 0, pair[::order]) for pair in pairs for order in (1, -1)]
    assert_cases_exact(*cases)


def test_a_tensor_with_itself_and_with_a_scalar_constant():
    x, y, z = (tensor([256], "int8", scale, 3) for scale in (0.1, 0.7, 0.05))
    values = [[np.arange(256).astype(np.int8)]]
    assert_cases_exact(Case(single("MUL", [x, x], y), values, "tflm"))
    assert_cases_exact(Case(single("SUB", [constant(9, "int8", 0.3), x], z), values, "tflm"))


def test_empty_tensors():
    graph = single("ADD", [tensor([0, 3], "int32"), tensor([3], "int32")], tensor([0, 3], "int32"))
    assert_cases_exact(Case(graph, [[np.zeros((0, 3), np.int32), np.int32([1, 2, 3])]], None))


def test_int64_division_truncates():
    """Neither oracle has it, so Python's integers stand in."""
    case = binary_case("DIV", "int64", None, 0, ((300,), (300,)))
    (op,) = case.graph.operators
    op.options["fused_activation_function"] = "NONE"
    assert_cases_exact(case, everywhere=True)

    a, b = (*case.samples[0], op.input(1).data)[:2]
    expected = [
        abs(x) // abs(y) * (-1 if x * y < 0 else 1) for x, y in zip(a.tolist(), b.tolist(), strict=True)
    ]
    assert Reference(case.graph).run(case.samples[0])[0].tolist() == expected


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_the_least_integer_over_minus_one_wraps(dtype):
    least = np.iinfo(dtype).min
    sample = [np.array([least, least, 7], dtype), np.array([-1, least, -2], dtype)]
    graphs = [
        single(kind, [tensor([3], dtype) for _ in "ab"], tensor([3], dtype)) for kind in ("DIV", "FLOOR_MOD")
    ]
    assert_cases_exact(*(Case(graph, [sample], None) for graph in graphs))


@pytest.mark.parametrize(
    ("kind", "dtype", "scale", "zero"),
    [("DIV", "int32", None, 0), ("DIV", "int8", 0.1, -7), ("FLOOR_MOD", "int64", None, 0)],
)
def test_division_by_zero_raises(kind, dtype, scale, zero):
    a, b, y = (tensor([2], dtype, scale, zero) for _ in range(3))
    large = 2**32 if dtype == "int64" else 100
    assert_raises_as_it_runs(
        single(kind, [a, b], y), [[5, 6], [1, large]], [[5, 6], [1, zero]], "divides by zero"
    )


@pytest.mark.parametrize(
    ("oracle", "dtypes"), [("tflm", "int8 int16 float32"), ("litert", "bool uint8 int32 int64")]
)
def test_select(oracle, dtypes):
    cases = []
    for dtype in dtypes.split():
        for shapes in (((3, 7),) * 3, ((3, 1), (7,), ()), ((2, 1, 4), (3, 1), (2, 3, 4))):
            inputs = [tensor(shapes[0], "bool"), tensor(shapes[1], dtype), tensor(shapes[2], dtype)]
            graph = single("SELECT_V2", inputs, tensor(np.broadcast_shapes(*shapes), dtype))
            cases.append(Case(graph, [list(map(Dice(dtype, shapes).values, inputs))], oracle))
    assert_cases_exact(*cases, everywhere=oracle == "tflm")


def test_the_older_select_does_not_broadcast():
    def select(condition_shape):
        inputs = [tensor(condition_shape, "bool"), tensor([3, 3], "int32"), tensor([3, 3], "int32")]
        return single("SELECT", inputs, tensor([3, 3], "int32"))

    graphs = select([3, 3]), select([])
    assert_cases_exact(*(Case(graph, [list(map(Dice().values, graph.inputs))], "litert") for graph in graphs))
    assert_refused(select([3]), "unless it is a scalar")


@pytest.mark.parametrize(
    ("kind", "a", "b", "y", "words"),
    [
        (
            "ADD",
            tensor([2, 3], "int32"),
            tensor([2], "int32"),
            tensor([2, 3], "int32"),
            "one length or length 1",
        ),
        ("ADD", tensor([3], "int32"), tensor([3], "int32"), tensor([4], "int32"), "its inputs give [3]"),
        ("ADD", tensor([3], "int8", 1.0), tensor([3], "int8", 1.0), tensor([3], "int8", 1e-7), "2^-19"),
        ("ADD", tensor([3], "int8", 1.0), tensor([3], "int16", 1.0), tensor([3], "int8", 1.0), "int8, int16"),
        ("ADD", tensor([3], "int8", 0.0), tensor([3], "int8", 1.0), tensor([3], "int8", 1.0), "the scale 0"),
        ("MUL", tensor([3], "float32"), tensor([3], "float32"), tensor([3], "float32"), "no table"),
        ("DIV", tensor([2], "int32"), constant([1, 0]), tensor([2], "int32"), "holds a zero"),
        ("LESS", tensor([2], "int8", 0.1), tensor([2], "int8"), tensor([2], "bool"), "has no scale"),
    ],
)
def test_refusals(kind, a, b, y, words):
    assert_refused(single(kind, [a, b], y), kind, words)


@seeds(3, 30)
@pytest.mark.parametrize(
    ("kind", "kernel", "shapes"),
    [
        ("SQUARED_DIFFERENCE", square_by_tables, ((20, 33), (20, 1))),
        ("SQUARED_DIFFERENCE", square_by_tables, ((33,), (20, 33))),
        ("MUL", multiply_by_channel, ((1, 5, 3, 7), (1, 1, 1, 7))),
        ("MUL", multiply_by_channel, ((6,), (9, 6))),
    ],
)
def test_the_broadcasts_that_have_kernels_of_their_own(kind, kernel, shapes, seed):
    case = binary_case(kind, "int8", "tflm", seed, shapes)
    assert kernels_of(case.graph) == {kernel}
    assert_cases_exact(case, everywhere=not seed)


@pytest.mark.parametrize(
    ("factor", "zeros", "activation", "kernel"),
    [
        (0.0039, (-111, -128, 5), "NONE", multiply_by_lines),
        (2.0**-7, (127, 3, -128), "NONE", multiply_by_lines),
        (0.0123, (-128, 60, 40), "RELU6", multiply_by_lines),
        (0.0217, (9, 0, -3), "NONE", multiply_by_lines),
        (0.3, (7, -9, 0), "NONE", multiply_by_channel),
    ],
)
def test_every_byte_by_channel_with_no_long_multiply(factor, zeros, activation, kernel):
    shapes, scales = ((256, 52), (52,), (256, 52)), (0.125, factor, 0.125)
    a, b, y = map(tensor, shapes, ["int8"] * 3, scales, zeros)
    graph = single("MUL", [a, b], y, fused_activation_function=activation)
    assert kernels_of(graph, TARGETS["armv6m"]) == {kernel}
    factors = np.arange(-128, 128, 5).astype(np.int8)
    sample = [np.add.outer(every_byte("int8"), factors), factors]
    assert_exact(graph, [sample], only_on="armv6m")


@pytest.mark.parametrize("is_read_again", [False, True])
def test_a_product_by_channel_lies_over_its_input_and_never_its_factors(is_read_again):
    x, factors = tensor((1, 5, 3, 7), "int8", 0.1, 3), tensor((7,), "int8", 1 / 256, -128)
    y, z = (tensor(x.shape, "int8", scale, -4) for scale in (0.07, 0.2))
    operators = [operator("MUL", [x, factors], y), operator("ADD", [x, y], z)]
    graph = graph_of(operators[: 1 + is_read_again])
    assert (compile_graph(graph, TARGETS["armv6m"]).layers[0].placement == "in place") != is_read_again
    assert_exact(graph, cores=("armv6m", "armv7em") if is_read_again else EVERYTHING)
