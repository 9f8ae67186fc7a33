"""Lets TFLite_Detection_PostProcess read integers itself, so that its scores are never all held as floats."""

from dataclasses import replace

from arenite_host.graph.graph import Graph, Operator
from arenite_host.ops.detection import POSTPROCESS
from arenite_host.ops.rules import is_narrow, quantisation_fault


def absorb_dequantize(graph: Graph) -> Graph:
    sources = {
        op.output: op
        for op in graph.operators
        if op.kind == "DEQUANTIZE" and is_narrow(op.input(0)) and not quantisation_fault(op.input(0))
    }
    readers = graph.readers()
    changes: dict[Operator, Operator | None] = {}
    for op in graph.operators:
        if op.kind == POSTPROCESS:
            own = [each for each in op.inputs if each in sources and readers[each] == [op]]
            absorbed = {each: sources[each] for each in own if each and each not in graph.outputs}
            inputs = [absorbed[each].input(0) if each in absorbed else each for each in op.present_inputs]
            changes |= dict.fromkeys(absorbed.values()) | {op: replace(op, inputs=list(inputs))}
    return graph.rewritten(changes)
