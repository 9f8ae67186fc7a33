"""Outputs that are stuck at an end of what their integers can hold, where the true value may lie beyond."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arenite_host.graph.graph import Array, Graph, Operator, Tensor
from arenite_host.graph.quantisation import dequantise
from arenite_host.loading.model_file import ModelFile
from arenite_host.ops.definition import Trait
from arenite_host.ops.registry import has
from arenite_host.oracles.accuracy import real_values
from arenite_host.oracles.natural_ranges import natural_ranges
from arenite_host.reference import State, evaluate
from arenite_host.wording import counted

_FLOAT_ARITHMETIC = ("ADD", "SUB", "MUL", "DIV")
_NO_LIMITS = np.full(2, np.nan)
_NEAR_STEPS = 2
"""A range that ends this near a natural bound ends there: a softmax's 255/256 stands for 1."""
_EASED = 0.9
"""A stuck value is cut to this share of itself, to see whether a decoder's result changes."""


def saturation_warnings(model: ModelFile, outputs: Sequence[Array]) -> list[str]:
    """A sentence for each output that reaches a limit that is not natural. `outputs` are stacked samples."""
    if model.trimming:  # Boxes are then cut off at the picture's edges on purpose.
        return []
    limits, warnings = _limits(model.graph), []
    for index, (name, tensor) in enumerate(zip(model.graph.output_names, model.graph.outputs, strict=True)):
        if tensor not in limits or not outputs[index].size:
            continue
        values = real_values(model, outputs, index)
        near = 0 if tensor.is_float else tensor.scale / 2
        low, high = (np.isclose(values, end.ravel(), rtol=1e-6, atol=near) for end in limits[tensor])
        is_stuck = low | high
        for sample in np.flatnonzero(is_stuck.any(axis=1)):
            is_stuck[sample] &= _shows(model, [each[sample] for each in outputs], index, is_stuck[sample])
        if is_stuck.any():
            warnings.append(
                f"output {name!r} is at the limit of its range ({values[is_stuck][0]:.4g}) for "
                f"{is_stuck.any(axis=1).sum():,} of {counted(len(values), 'sample')}, so the true value may "
                "lie far beyond. Quantise the float model again, with such samples among the others."
            )
    return warnings


def _shows(model: ModelFile, outputs: Sequence[Array], index: int, is_stuck: Array) -> bool:
    """Whether these of an output's values bear on the result. A decoder passes over nearly all of its own."""
    if not model.decoder:
        return True
    values, zero_point = outputs[index], model.graph.outputs[index].zero_point
    nearer_zero = (_EASED * values + (1 - _EASED) * zero_point).astype(values.dtype)
    eased = list(outputs)
    eased[index] = np.where(is_stuck.reshape(values.shape), nearer_zero, values)
    return model.decoder.findings(eased) != model.decoder.findings(outputs)


def _limits(graph: Graph) -> dict[Tensor, Array]:
    """The two real values at which each of a tensor's values is clipped, stacked; NaN where it is not."""
    natural = natural_ranges(graph)
    # What is only handed on was not clipped by the model.
    limits = {each: _throughout(each, _NO_LIMITS) for each in graph.inputs if each.is_float or each.scale}
    for op in graph.operators:
        is_followed = has(op, Trait.COPIES, Trait.CONVERTS) or (
            op.kind in _FLOAT_ARITHMETIC and op.output.is_float
        )
        varying = [each for each in op.present_inputs if not each.is_constant]
        if is_followed and varying and all(each in limits for each in varying):
            limits |= _followed(op, limits)
        elif op.kind != "LOG_SOFTMAX":  # Its floor is a chance of one in millions.
            for tensor in filter(_is_quantised, op.outputs):
                own = _own_limits(tensor)
                beyond = (natural[tensor] - own) * [-1, 1]
                limits[tensor] = _throughout(
                    tensor, np.where(beyond > _NEAR_STEPS * tensor.scale, own, _NO_LIMITS)
                )
    return limits


def _followed(op: Operator, limits: dict[Tensor, Array]) -> dict[Tensor, Array]:
    """The limits of an operator's results, from those of its operands."""

    def operand(tensor: Tensor | None, end: int) -> Array | None:
        if tensor is None:
            return None
        if tensor in limits:
            return np.asarray(limits[tensor][end])
        is_joined = has(op, Trait.COPIES, Trait.CONVERTS) and (tensor.is_float or tensor.scale)
        return np.full(tensor.shape, np.nan, np.float32) if is_joined else tensor.value

    def in_float(tensor: Tensor) -> Tensor:
        return replace(tensor, dtype=np.dtype(np.float32), quantisation=None) if tensor.scale else tensor

    if has(op, Trait.CONVERTS):
        given = limits[op.input(0)]
        return {op.output: given.clip(*_own_limits(op.output)) if _is_quantised(op.output) else given}
    real = replace(
        op, inputs=[each and in_float(each) for each in op.inputs], outputs=list(map(in_float, op.outputs))
    )
    ends = (evaluate(real, [operand(each, end) for each in op.inputs], State()) for end in (0, 1))
    return {
        tensor: np.reshape(pair, (2, *tensor.shape)) for tensor, *pair in zip(op.outputs, *ends, strict=True)
    }


def _is_quantised(tensor: Tensor) -> bool:
    return tensor.dtype.kind in "iu" and tensor.scale > 0


def _own_limits(tensor: Tensor) -> Array:
    stored = np.iinfo(tensor.dtype)
    return dequantise(np.array([stored.min, stored.max]), tensor.scale, tensor.zero_point)


def _throughout(tensor: Tensor, ends: Array) -> Array:
    return np.broadcast_to(ends.astype(np.float32).reshape(2, *[1] * tensor.rank), (2, *tensor.shape))
