"""A layer's arithmetic, read from its operator."""

import numpy as np
from numpy.typing import DTypeLike

from arenite_host.graph.graph import Array, Operator
from arenite_host.ops.arithmetic import limits
from arenite_host.ops.linear.geometry import operands
from arenite_host.ops.linear.requantise import Requantise, Sums
from arenite_host.ops.linear.scaling import applied_zero_point, weight_zero_point


def make_sums(
    weights: Array, bias: Array | None, dtype: DTypeLike, zero_point: int, requantise: Requantise
) -> Sums:
    """`dtype` and `zero_point` are the input's."""
    low, high = limits(np.dtype(dtype))
    biases = np.zeros(len(weights), np.int64) if bias is None else bias.astype(np.int64).ravel()
    return Sums(weights.astype(np.int64), biases, (low - zero_point, high - zero_point), requantise)


def sums_of(op: Operator) -> Sums:
    """A row of weights is in the order of a window: down, across, and then the input's channels."""
    x, weights, bias = operands(op)
    values = weights.value.astype(np.int64) - weight_zero_point(op)
    is_depthwise = op.kind == "DEPTHWISE_CONV_2D"
    rows = values.reshape(-1, values.shape[-1]).T if is_depthwise else values.reshape(len(values), -1)
    return make_sums(
        rows, bias.value if bias else None, x.dtype, applied_zero_point(op, x), Requantise.of(op)
    )
