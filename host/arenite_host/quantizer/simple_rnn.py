"""The fused simple RNN, which has no integer kernel, as steps of operators that have."""

from dataclasses import replace

import numpy as np

from arenite_host.graph.graph import Graph, Operator, Tensor
from arenite_host.graph.types import RESOURCE
from arenite_host.quantizer.editing import activation_of, constant, like, operator, reshaping


def rnn_steps(op: Operator) -> list[Operator]:
    """Its state goes in a resource variable, so that it carries over as before."""
    (x, weights, recurrent, bias, state), y = op.present_inputs, op.output
    is_batch_major = x.rank == 3 and not op.options["time_major"]
    axis = int(is_batch_major)
    shape = x.shape if x.rank == 3 else (1, *x.shape)
    row_shape = tuple(1 if at == axis else length for at, length in enumerate(shape))

    def handle() -> Operator:
        return operator(
            "VAR_HANDLE", [], Tensor(f"{state.name}/handle", RESOURCE, ()), shared_name=state.name
        )

    first, variable, hidden = handle(), handle(), like(state, "/before")
    zeros = operator(
        "ASSIGN_VARIABLE", [first.output, constant(f"{state.name}/zeros", np.zeros(state.shape))]
    )
    steps = like(x, "/steps", shape)
    made = [
        operator("CALL_ONCE", [], init_subgraph=Graph([], [], [first, zeros])),
        variable,
        operator("READ_VARIABLE", [variable.output], hidden),
        reshaping(x, steps),
    ]
    rows: list[Tensor | None] = []
    for step in range(shape[axis]):
        start = constant(f"{y.name}/start", np.eye(3)[axis] * step, np.int32)
        row, fed, kept, summed = (
            like(x, "/step", row_shape),
            *(like(state, f"/{each}") for each in ("in", "old", "sum")),
        )
        is_tanh = activation_of(op) == "TANH"
        made += [
            operator("SLICE", [steps, start, constant(f"{y.name}/size", row_shape, np.int32)], row),
            operator("FULLY_CONNECTED", [row, weights, bias], fed),
            operator("FULLY_CONNECTED", [hidden, recurrent, None], kept),
            operator(
                "ADD", [fed, kept], summed, fused_activation_function="NONE" if is_tanh else activation_of(op)
            ),
        ]
        if is_tanh:
            made.append(operator("TANH", [summed], like(state, "/new")))
        rows.append(hidden := made[-1].output)
    stacked = like(y, "/rows", (len(rows), *state.shape))
    made += [
        operator("ASSIGN_VARIABLE", [variable.output, hidden]),
        operator("PACK", rows, stacked, values_count=len(rows)),
        operator("TRANSPOSE", [stacked, constant(f"{y.name}/order", (1, 0, 2), np.int32)], y)
        if is_batch_major
        else reshaping(stacked, y),
    ]
    return [replace(each, index=op.index) for each in made]
