"""Operators that give the same bytes another shape."""

import math

from arenite_host.graph.graph import Array, Operator, Shape
from arenite_host.ops.definition import Definition, Rule
from arenite_host.ops.lowering import Lowering
from arenite_host.ops.movement.common import INDEX, integers
from arenite_host.ops.rules import FIX_SHAPES, describe


def _find_size_change(op: Operator) -> str | None:
    source = op.input(0)
    return None if source.size == op.output.size else f"{describe(source)} becomes {describe(op.output)}"


def _asked_shape(op: Operator) -> list[int]:
    x, argument = op.input(0), op.optional_input(1)
    if op.kind == "SQUEEZE":
        axes = {axis % x.rank for axis in op.options["squeeze_dims"] or range(x.rank)}
        return [length for axis, length in enumerate(x.shape) if length != 1 or axis not in axes]
    asked = integers(argument) if argument else list(op.options.get("new_shape") or op.output.shape)
    if op.kind == "EXPAND_DIMS":
        axis = asked[0] % (x.rank + 1)
        return [*x.shape[:axis], 1, *x.shape[axis:]]
    return [x.size // max(-math.prod(asked), 1) if length == -1 else length for length in asked]


def _shapes(op: Operator) -> list[Shape]:
    """As in TFLite Micro, the shape that the file gives the output is believed, unless it was left open."""
    is_known = all(tensor.is_constant for tensor in op.present_inputs[1:])
    return [tuple(_asked_shape(op)) if op.output.is_open and is_known else op.output.shape]


def _evaluate(op: Operator, x: Array, *_shape: Array | None) -> Array:
    return x.reshape(op.output.shape)


def _lower(op: Operator, ctx: Lowering) -> None:
    ctx.view(op.output, op.input(0))


DEFINITIONS = [
    Definition(
        kind,
        [signature],
        _evaluate,
        _lower,
        [Rule("the output has as many elements as the input", _find_size_change, FIX_SHAPES)],
        _shapes,
        note="Takes no time or memory.",
    )
    for kind, signature in {
        "RESHAPE": f"T, {INDEX}? -> T",
        "SQUEEZE": "T -> T",
        "EXPAND_DIMS": f"T, {INDEX} -> T",
    }.items()
]
