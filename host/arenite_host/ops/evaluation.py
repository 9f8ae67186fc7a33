"""Computes an operator as a model is compiled, for shapes, constants and tables. This is not the oracle."""

from collections.abc import Sequence

import numpy as np

from arenite_host.graph.graph import Array, Operator, Tensor
from arenite_host.ops.registry import definitions


def stand_ins(op: Operator, fill: int = 0) -> list[Array | None]:
    """The operator's constants, and `fill` throughout its other inputs."""

    def value(tensor: Tensor) -> Array:
        return np.full(tensor.shape, fill, tensor.dtype) if tensor.data is None else tensor.data

    return [None if tensor is None else value(tensor) for tensor in op.inputs]


def evaluate(op: Operator, inputs: Sequence[Array | None]) -> list[Array]:
    """The results, or none for an operator that only a board computes."""
    function, arguments = definitions()[op.kind].evaluate, [op, *inputs]
    while arguments[-1] is None:
        arguments.pop()
    with np.errstate(all="ignore"):
        results = function(*arguments) if function else []
    return list(map(np.asarray, results if isinstance(results, list) else [results]))
