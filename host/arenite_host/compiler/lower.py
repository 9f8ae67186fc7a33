"""From a checked graph to a program."""

import operator
from collections.abc import Sequence
from dataclasses import replace

from arenite_host.chips import Target
from arenite_host.codegen.backend import backend_of
from arenite_host.compiler.stage import Entries, Stage
from arenite_host.graph.graph import Graph, Operator, Tensor
from arenite_host.ops.lowering import Lowering, Once
from arenite_host.ops.registry import definitions
from arenite_host.ops.state import keeps_state
from arenite_host.program.memory import Access, Buffer
from arenite_host.program.program import Facts, Layer, Program


def _lower_operator(op: Operator, ctx: Lowering) -> None:
    definitions()[op.kind].lower(op, ctx)


def _output(tensor: Tensor, ctx: Lowering) -> Access:
    if not tensor.is_constant:
        return ctx.read(tensor)
    in_arena = replace(tensor, data=None, is_variable=False)
    ctx.copy(ctx.read(tensor), ctx.write(in_arena))
    return ctx.read(in_arena)


def _state_facts(graph: Graph, ctx: Lowering) -> Facts:
    """What the board must put by when the arena is used for anything else. The rest it can reset."""
    if not keeps_state(graph):
        return {}
    buffers = dict.fromkeys(access.memory for access in ctx.places.values())
    state = [Access(each, 0, each.size) for each in buffers if isinstance(each, Buffer) and each.is_state]
    return {"state": state, "remembers": (), "needs_input": ()}


def lower(graph: Graph, stages: Sequence[Stage], target: Target, once: Once = operator.call) -> Program:
    ctx = Lowering(target, _lower_operator, set(graph.fresh_operators), once)
    ctx.uses.update(x.value.tobytes() for op in graph.operators for x in op.present_inputs if x.is_constant)
    inputs = [ctx.write(tensor) for tensor in graph.inputs]
    layers = []
    for op in graph.operators:
        repeats = definitions()[op.kind].repeats
        shape = op.output.shape if op.outputs else ()
        layers.append(Layer(op.index, op.kind, shape, repeats=repeats(op) if repeats else 1))
        ctx.items = layers[-1].items
        ctx.lower_operator(op)
        ctx.items[:0], ctx.fresh_items = ctx.fresh_items, []
    if not layers:
        layers.append(Layer(-1, "CONSTANT", (), items=ctx.items))
    outputs = [_output(tensor, ctx) for tensor in graph.outputs]
    made = [tensor for op in graph.operators for tensor in op.outputs if tensor.index >= 0]
    tensors = {tensor.index: ctx.places[tensor] for tensor in made if tensor in ctx.places}
    entries = Entries(graph, ctx, has_addresses=not backend_of(target).is_interpreted)
    entries.facts |= _state_facts(graph, ctx)
    for stage in stages:
        stage.lower(entries)
    return Program(
        target,
        layers,
        ctx.reset_items,
        inputs,
        outputs,
        tensors,
        ctx.fault_value,
        entries.added,
        entries.facts,
        entries.stream,
    )
