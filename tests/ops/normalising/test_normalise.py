import numpy as np
import pytest

from arenite_host.reference import Reference
from tests.support.elementwise import Case, Dice, assert_cases_exact, assert_reference_agrees
from tests.support.layers import assert_refused, seeds
from tests.support.models import single, tensor

FORMS = {
    "softmax-int8": ("SOFTMAX", "int8", ("int8", 1 / 256, -128)),
    "softmax-int8-int16": ("SOFTMAX", "int8", ("int16", 1 / 65536, -32768)),
    "softmax-int16": ("SOFTMAX", "int16", ("int16", 1 / 32768, 0)),
    "softmax-uint8": ("SOFTMAX", "uint8", ("uint8", 1 / 256, 0)),
    "log-softmax-int8": ("LOG_SOFTMAX", "int8", ("int8", 1 / 16, 127)),
    "log-softmax-uint8": ("LOG_SOFTMAX", "uint8", ("uint8", 1 / 16, 255)),
    "l2-int8": ("L2_NORMALIZATION", "int8", ("int8", 1 / 128, 0)),
    "l2-uint8": ("L2_NORMALIZATION", "uint8", ("uint8", 1 / 128, 128)),
}
SHAPES = [(1, 12), (9, 1), (40, 2), (1, 3, 4, 5), (2, 300), (7,)]


def make(form, seed, shape=None):
    kind, dtype, output = FORMS[form]
    dice, shape = Dice(form, seed), shape or SHAPES[seed % len(SHAPES)]
    x = dice.tensor(shape, dtype, (0.1, 100))
    options = {"beta": dice.pick([1.0, 1.0, 0.3, 2.5])} if kind == "SOFTMAX" else {}
    flat = np.full(shape, x.zero_point, dtype)
    samples = [dice.values(x), dice.values(x) >> 4, flat, flat ^ (dice.values(x) & 1)]
    graph = single(kind, [x], tensor(shape, *output), **options)
    return Case(graph, [[values] for values in samples], "litert" if dtype == "uint8" else "tflm")


@pytest.mark.parametrize("form", FORMS)
@seeds(1, 3)
def test_every_back_end_equals_the_oracle(form, seed):
    cases = [make(form, len(SHAPES) * seed + i) for i in range(len(SHAPES))]
    assert_cases_exact(*cases, everywhere="uint8" not in form)


@pytest.mark.parametrize("form", [each for each in FORMS if "softmax" in each and each != "softmax-int16"])
@seeds(1, 8)
def test_many_rows_with_every_remainder(form, seed):
    """So many values that the table is whole, and that some estimates are in doubt."""
    cases = [make(form, 4 * seed + i, (400 // (8 + i) + 20, 8 + i)) for i in range(4)]
    for case in cases:
        del case.samples[2:]
    assert_cases_exact(*cases, everywhere=form == "softmax-int8")


@pytest.mark.parametrize("form", FORMS)
@seeds(1, 6)
def test_the_reference_equals_the_oracle_over_many_scales(form, seed):
    for i in range(30):
        assert_reference_agrees(make(form, 30 * seed + i))


@seeds(1, 10)
def test_float_log_softmax_has_the_oracles_bits(seed):
    dice = Dice(seed)
    rows = [dice.rng.normal(0, spread, (30, 6)) for spread in (0.01, 1, 8, 60)]
    # Sums a few units in the last place above one have the smallest logarithms.
    near_one = np.stack([np.zeros(40), np.log(np.arange(1, 41) * 2.0**-23)], axis=1)
    odd = np.array([[-np.inf, -np.inf], [-np.inf, 1], [np.inf, 1], [np.nan, 1], [2, np.nan], [3e38, -3e38]])
    cases = []
    for values in map(np.float32, (np.concatenate(rows), near_one, odd, dice.rng.normal(0, 1, (1, 200)))):
        graph = single("LOG_SOFTMAX", [tensor(values.shape, "float32")], tensor(values.shape, "float32"))
        cases.append(Case(graph, [[values]], "tflm"))
    assert_cases_exact(*cases, everywhere=True)


@pytest.mark.parametrize("classes", [600, 9000])
def test_a_flat_softmax_over_many_classes_rounds_to_zero(classes):
    """The oracles abort here."""
    graph = single(
        "SOFTMAX", [tensor([classes], "int8", 0.1)], tensor([classes], "int8", 1 / 256, -128), beta=1.0
    )
    flat = [np.zeros(classes, np.int8)]
    assert (Reference(graph).run(flat)[0] == -128).all()
    assert_cases_exact(Case(graph, [flat], None))


@pytest.mark.parametrize(
    ("kind", "x", "y", "options", "words"),
    [
        ("SOFTMAX", ([4], "int8", 0.1), ([4], "int8", 0.1), {"beta": 1.0}, "1/256 and -128"),
        ("SOFTMAX", ([4], "int8", 0.1), ([4], "int8", 1 / 256, -128), {"beta": 0.0}, "beta is 0"),
        ("SOFTMAX", ([4], "int8", 1e-9), ([4], "int8", 1 / 256, -128), {"beta": 1.0}, "2^-26"),
        ("SOFTMAX", ([], "int8", 0.1), ([], "int8", 1 / 256, -128), {"beta": 1.0}, "is a scalar"),
        ("LOG_SOFTMAX", ([5000], "int8", 0.1), ([5000], "int8", 1 / 16, 127), {}, "4,095"),
        (
            "L2_NORMALIZATION",
            ([4], "int8", 0.1),
            ([4], "int8", 1 / 128),
            {"fused_activation_function": "RELU"},
            "NONE",
        ),
    ],
)
def test_refusals(kind, x, y, options, words):
    assert_refused(single(kind, [tensor(*x)], tensor(*y), **options), kind, words)
