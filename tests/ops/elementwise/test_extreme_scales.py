"""Whatever the scales, an operator is refused or runs as its reference does."""

import dataclasses

import numpy as np

from arenite_host.errors import InputError
from arenite_host.ops.check import operator_problems
from arenite_host.reference import Reference
from tests.support.elementwise import Case, Dice, assert_cases_exact, binary_case, unary_case
from tests.support.layers import seeds

UNARY = "ABS SQRT RSQRT EXP LOG ELU RELU RELU6 LEAKY_RELU HARD_SWISH LOGISTIC TANH QUANTIZE"
BINARY = "ADD SUB MUL DIV SQUARED_DIFFERENCE PRELU EQUAL LESS"
SCALES = (0.0, -1.0, float("nan"), float("inf"), 1e-45, 1e-38, 1e-12, 1e-8, 1e-5, 1.0, 17.0, 3e4, 1e9, 3e38)


def accepts(case):
    if operator_problems(case.graph.operators[0]):
        return False
    try:
        for sample in case.samples:
            Reference(case.graph).run(sample)
    except InputError:
        return False
    return True


@seeds(1, 10)
def test_any_scale_is_refused_or_exact(seed):
    dice, accepted = Dice(seed), []
    for kind in f"{UNARY} {BINARY}".split():
        for dtype in ("int8", "int16"):
            for attempt in range(3):
                case = (unary_case if kind in UNARY.split() else binary_case)(kind, dtype, None, attempt)
                victim = dice.pick([each for each in case.graph.tensors if each.quantisation])
                scales = (float(np.float32(dice.pick(SCALES))),)
                victim.quantisation = dataclasses.replace(victim.quantisation, scales=scales)
                if accepts(case):
                    accepted.append(Case(case.graph, case.samples, None))
    assert 30 < len(accepted) < 100
    assert_cases_exact(*accepted)
