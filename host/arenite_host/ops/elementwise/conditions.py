"""The rules and shapes that element-wise operators share."""

from collections.abc import Callable, Iterable

import numpy as np

from arenite_host.graph.graph import Operator, Shape
from arenite_host.ops.definition import Rule
from arenite_host.ops.rules import QUANTISE_AGAIN, describe, operands, tensor_rule

AT_EDGE = "is_at_edge"
"""The option that marks float arithmetic by a constant, before a QUANTIZE or after a DEQUANTIZE."""

INSIDE_TABLE = tensor_rule(
    "float32 only as a function of one tensor and constants, after a DEQUANTIZE or, for arithmetic, "
    "before a QUANTIZE",
    lambda op: [] if AT_EDGE in op.options else [each for each in operands(op, None) if each.is_float][:1],
    lambda _tensor: "is float, and no table can stand for it",
    "Quantise the model fully, with `arenite quantize` or the converter's full-integer mode. "
    "Or do this step in your own code.",
)
"""Refuses the float operators that `fuse_tables` has left in a graph."""


def broadcast_shape(op: Operator) -> list[Shape]:
    shapes = [tensor.shape for tensor in op.present_inputs]
    return [np.broadcast_shapes(*shapes)]


def first_shape(op: Operator) -> list[Shape]:
    return [op.input(0).shape]


def _find_clash(op: Operator) -> str | None:
    try:
        broadcast_shape(op)
    except ValueError:
        return "the inputs are " + " and ".join(map(describe, op.present_inputs))
    return None


BROADCASTS = Rule(
    "along each axis, counting from the last, the inputs have one length or length 1", _find_clash
)


def factors_within(
    allowed: str, factors: Callable[[Operator], Iterable[float]], low: float, high: float
) -> Rule:
    """The factors that an operator derives from its scales are at least `low`, and below `high`."""

    def find(op: Operator) -> str | None:
        with np.errstate(all="ignore"):
            outside = [factor for factor in factors(op) if not low <= abs(factor) < high]
        scales = ", ".join(f"{tensor.scale:.6g} for {tensor.name!r}" for tensor in operands(op, None))
        return f"the scales ({scales}) give a factor of {outside[0]:.6g}" if outside else None

    return Rule(allowed, find, QUANTISE_AGAIN)


def shiftable(factors: Callable[[Operator], Iterable[float]]) -> Rule:
    return factors_within("the scales give a rescaling factor below 2^30", factors, 0, 2.0**30)
