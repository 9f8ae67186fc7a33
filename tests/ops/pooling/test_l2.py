import numpy as np

from arenite_host.ops.linear.geometry import Window
from tests.support.elementwise import ACTIVATIONS, Case, Dice, assert_cases_exact
from tests.support.layers import seeds
from tests.support.models import single, tensor


def pool_case(dice, values, **options):
    graph = single("L2_POOL_2D", [tensor(values.shape, "float32")], tensor([], "float32"), **options)
    (op,) = graph.operators
    op.options["fused_activation_function"] = dice.pick(ACTIVATIONS)
    op.output.shape = Window.of(op).out_shape
    return Case(graph, [[values]], "tflm")


@seeds(1, 10)
def test_l2_pool_equals_the_oracle(seed):
    dice, cases = Dice(seed), []
    for padding, size in (("SAME", 1.0), ("VALID", 5.0), ("SAME", 1e-21)):
        options = {
            name: dice.pick([1, 2, 3]) for name in ("stride_h", "stride_w", "filter_height", "filter_width")
        }
        values = np.float32(dice.rng.normal(0, size, (dice.pick([1, 2]), 4, 5, 3)))
        cases.append(pool_case(dice, values, padding=padding, **options))
    odd = dice.floats(150).reshape(1, 1, -1, 1)
    cases.append(
        pool_case(dice, odd, padding="VALID", stride_h=1, stride_w=1, filter_height=1, filter_width=1)
    )
    assert_cases_exact(*cases, everywhere=True)
