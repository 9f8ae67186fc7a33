"""SVDF: a matrix product, then a filter over each feature's recent values."""

import math

import numpy as np

from arenite.kernels import intrinsics, recurrent
from arenite_host.graph.graph import Operator, Shape
from arenite_host.graph.quantisation import quantise_multiplier
from arenite_host.ops.arithmetic import limits, widen
from arenite_host.ops.definition import Definition, Rule
from arenite_host.ops.element_types import element_kind
from arenite_host.ops.linear.dense import lower_dense
from arenite_host.ops.linear.geometry import share
from arenite_host.ops.linear.requantise import Requantise
from arenite_host.ops.lowering import Lowering, array_constant
from arenite_host.ops.recurrent.rules import multipliers_rule, parameter_rules, shapes_rule
from arenite_host.ops.rules import describe, input_rank, positive_options, quantised
from arenite_host.program.memory import WORD

_WEIGHT_BYTES_PER_CALL = 2048


def _scales(op: Operator) -> list[float]:
    """Into the memory, and out of it."""
    x, feature, time, memory = (op.input(position).scale for position in (0, 1, 2, 4))
    return [x * feature / memory, memory * time / op.output.scale]


def _lower(op: Operator, ctx: Lowering) -> None:
    x, time, bias, memory = op.input(0), op.input(2), op.optional_input(3), op.input(4)
    (batches, units), (filters, length) = op.output.shape, time.shape
    into, (multiplier, shift) = map(quantise_multiplier, _scales(op))
    features = ctx.temporary((batches, filters), np.int16)
    requantise = Requantise(
        np.full(filters, into[0]), np.full(filters, into[1]), 0, *limits(memory.dtype), features.dtype
    )
    lower_dense(ctx, x, features, op.input(1).value, None, requantise)

    weights = time.value[:, ::-1].reshape(units, -1)
    offsets = (0 if bias is None else bias.value) - memory.zero_point * widen(weights).sum(axis=1)
    wholes = {"features": ctx.read(features), "memory": ctx.update(memory), "dst": ctx.write(op.output)}
    block = math.gcd(length, 8)
    most = max(_WEIGHT_BYTES_PER_CALL // weights[0].nbytes, 1)
    for first in range(0, units, most):
        chosen, count = slice(first, first + most), min(most, units - first)
        constants = {
            "weights": array_constant(weights[chosen]),
            "bias": array_constant(offsets[chosen].astype(np.int32)),
        }
        for batch in range(batches):
            ctx.call(
                recurrent.svdf_memory,
                count * (8 * weights.shape[1] + 60),
                **{
                    name: share(whole, batch * units + first, batches * units, count)
                    for name, whole in wholes.items()
                },
                **constants,
                count=count,
                rank=op.options["rank"],
                length=length,
                memory_zero_point=memory.zero_point,
                multiplier=multiplier,
                shift=shift,
                zero_point=op.output.zero_point,
                kind=element_kind(memory.dtype),
                block=block,
                is_packed=int(
                    ctx.target.cpu.has(intrinsics.smlad) and block * memory.dtype.itemsize % WORD == 0
                ),
            )


def _find_stray_filters(op: Operator) -> str | None:
    rank = op.options["rank"]
    return f"rank is {rank}, for {describe(op.input(2))}" if op.input(2).shape[0] % rank else None


def _input_shapes(op: Operator) -> dict[int, Shape]:
    (batches, depth), (filters, length) = op.input(0).shape, op.input(2).shape
    return {1: (filters, depth), 3: (filters // op.options["rank"],), 4: (batches, filters * length)}


DEFINITIONS = [
    Definition(
        "SVDF",
        ["T=int8|int16: int8, int8, T, int32?, T -> int8"],
        None,
        _lower,
        [
            input_rank(0, "input", 2),
            input_rank(2, "matrix of time weights", 2),
            positive_options("rank"),
            quantised(0, 4),
            *parameter_rules((1, 2), (3,), (4,)),
            Rule("the number of filters is a multiple of the rank", _find_stray_filters),
            shapes_rule("the weights, bias and state agree with the input and the filters", _input_shapes),
            multipliers_rule(_scales),
        ],
        lambda op: [(op.input(0).shape[0], op.input(2).shape[0] // op.options["rank"])],
        lambda op: op.input(0).shape[0] * (op.input(1).size + op.input(2).size),
        is_stateful=True,
        note="As in TFLite Micro, the fused activation is only what the output's range makes of it.",
    )
]
