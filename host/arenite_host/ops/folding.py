"""Computes on the host whatever does not depend on a model's inputs."""

from dataclasses import replace

from arenite_host.errors import InputError
from arenite_host.graph.graph import Graph, Operator, Tensor
from arenite_host.ops.check import operator_problems
from arenite_host.ops.evaluation import evaluate, stand_ins

_NEED_ONLY_SHAPES = ("SHAPE",)
_SMALL_BYTES = 1024
"""A larger constant is made only in place of others as large, since it takes flash."""


def fold_constants(graph: Graph) -> Graph:
    """Operators that cannot run are left for `check_graph` to report."""
    folded: dict[Tensor, Tensor] = {}
    operators = []
    for original in graph.operators:
        op = replace(
            original,
            inputs=[tensor and folded.get(tensor, tensor) for tensor in original.inputs],
            options={
                name: fold_constants(value) if isinstance(value, Graph) else value
                for name, value in original.options.items()
            },
        )
        results = constant_outputs(op)
        folded |= results
        if not results:
            operators.append(op)
        operators += [
            Operator("RESHAPE", [replace(value, index=-1)], [tensor], {}, op.index)
            for tensor, value in results.items()
            if tensor in graph.outputs
        ]
    return replace(graph, operators=operators)


def constant_outputs(op: Operator) -> dict[Tensor, Tensor]:
    """A constant for each of the operator's outputs, or nothing if it has to run on the board."""
    inputs = op.present_inputs
    if op.kind not in _NEED_ONLY_SHAPES and not all(tensor.is_constant for tensor in inputs):
        return {}
    if sum(tensor.nbytes for tensor in op.outputs) > max(_SMALL_BYTES, 4 * sum(t.nbytes for t in inputs)):
        return {}
    try:
        results = [] if operator_problems(op) else evaluate(op, stand_ins(op))
    except InputError:
        return {}
    return {
        tensor: replace(
            tensor, data=result.astype(tensor.dtype, order="C").reshape(tensor.shape), is_open=False
        )
        for tensor, result in zip(op.outputs, results, strict=False)
    }
