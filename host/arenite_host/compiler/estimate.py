"""Counts a model's instructions without a board."""

import numpy as np

from arenite_host.codegen.backend import backend_of
from arenite_host.compiler.compile import Compilation
from arenite_host.compiler.image import Body
from arenite_host.errors import UsageError
from arenite_host.graph.graph import Graph
from arenite_host.program.target import Target

_MOST_STEPS = 10_000
"""A WHILE may never end on made-up input."""


def count_instructions(graph: Graph, target: Target) -> list[int]:
    """What the kernels of each layer execute on one made-up input, with no paging and no interpreter."""
    if not backend_of(target).can_emulate(target):
        raise UsageError(f"instructions cannot be counted for {target.name}. Choose an Arm or RISC-V target.")
    compilation = Compilation(graph, target, watch="layers")
    planned = compilation.plan(compilation.layout("resident"), "resident")
    plan, body = planned.plan, Body(planned.plan, planned.choices)
    core = backend_of(target).machine(
        target, compilation.kernels(planned).machine_code, bytes(body.data), plan.arena_bytes
    )
    counts = [0] * len(plan.program.layers)

    def run(step: int, stop: int) -> None:
        for _ in range(stop - step + _MOST_STEPS):
            if not 0 <= step < stop:
                break
            before = core.count().instructions
            status = core.run(body.steps[step][0])
            if step < len(plan.invoke):
                counts[plan.invoke[step].layer] += core.count().instructions - before
            step = status - 1 if status > 0 else step + 1 if status == 0 else -1

    run(len(plan.invoke), len(body.steps))
    random = np.random.default_rng(0)
    for tensor, access in zip(graph.inputs, plan.program.inputs, strict=True):
        # An input that is not quantised may be an index or a count, for which zero is safest.
        values = random.bytes(access.size) if tensor.scale else bytes(access.size)
        core.write(core.arena + plan.address_of(access), values)
    run(0, len(plan.invoke))
    return counts
