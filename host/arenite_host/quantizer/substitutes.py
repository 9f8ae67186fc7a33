"""Float operators that have no good integer form, written with others that have."""

from dataclasses import replace

import numpy as np

from arenite_host.graph.graph import Operator, Tensor
from arenite_host.quantizer.editing import constant, like, operator, reshaping
from arenite_host.quantizer.kinds import RNNS
from arenite_host.quantizer.simple_rnn import rnn_steps

_CLAMPS = {"RELU_0_TO_1": (0, 1), "RELU_N1_TO_1": (-1, 1)}
_ROOTS = {0.5: "SQRT", -0.5: "RSQRT"}


def substitute(op: Operator) -> list[Operator]:
    if not (op.inputs and op.outputs and op.output.is_float):
        return [op]
    x, y, other = op.input(0), op.output, op.optional_input(1)
    value = other.data if other else None

    def made(kind: str, *inputs: Tensor, result: Tensor = y) -> Operator:
        return operator(kind, [*inputs], result, index=op.index)

    if op.kind in RNNS:
        return rnn_steps(op)
    if op.kind == "NEG":
        return [made("MUL", x, constant(f"{y.name}/factor", -1))]
    if op.kind == "DIV" and value is not None and value.all():
        return [replace(op, kind="MUL", inputs=[x, constant(f"{y.name}/factor", 1 / value)])]
    if op.kind == "SQUARE" or (op.kind == "POW" and value is not None and value.tolist() in (2, [2])):
        return [made("MUL", x, x)]
    if op.kind == "POW" and value is not None and value.size == 1 and value.item() in _ROOTS:
        return [made(_ROOTS[value.item()], x)]
    if op.kind in _CLAMPS:
        low, high = (constant(f"{y.name}/{end}", end) for end in _CLAMPS[op.kind])
        return [made("MAXIMUM", x, low, result=(raised := like(y, "/raised"))), made("MINIMUM", raised, high)]
    if op.kind == "ADD_N" and len(op.inputs) > 1:
        sums = [x, *(like(y, f"/sum{at}") for at in range(len(op.inputs) - 2)), y]
        return [
            made("ADD", sums[at], each, result=sums[at + 1]) for at, each in enumerate(op.present_inputs[1:])
        ]
    if op.kind == "GATHER" and value is not None and value.size == 1 and not op.options["batch_dims"]:
        # TFLite Micro gathers no int16 values, and a slice costs no copy.
        start, shape = np.zeros(x.rank), list(x.shape)
        start[op.options["axis"]], shape[op.options["axis"]] = value.item(), 1
        bounds = constant(f"{y.name}/start", start, np.int32), constant(f"{y.name}/size", shape, np.int32)
        row = like(y, "/row", tuple(shape))
        return [made("SLICE", x, *bounds, result=row), reshaping(row, y, op.index)]
    return [op]
