"""The units of a detector's outputs: from the pipeline's keys, or else from what the model file tells."""

import contextlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from arenite.kernels.stages.boxes.heads import Units
from arenite_host.graph.graph import Array, Graph, Operator, Tensor
from arenite_host.ops.definition import Trait
from arenite_host.ops.registry import has
from arenite_host.stages.camera.settings import picture_of
from arenite_host.stages.section import Section

_CHANCES = ("LOGISTIC", "SOFTMAX")
_ARITHMETIC = {"ADD": np.add, "SUB": np.subtract, "MUL": np.multiply}


@dataclass(frozen=True)
class Span:
    """The real values that a quantised tensor can hold, which calibration found."""

    low: float
    high: float
    step: float

    def __str__(self) -> str:
        return f"from {self.low:.4g} to {self.high:.4g} in steps of {self.step:.2g}"


def span_of(graph: Graph, tensor: Tensor) -> Span | None:
    """That of the output, or of all that it was dequantised from. None where it is computed in floats."""
    known: dict[Tensor, Span | None] = {each: _stored_span(each) for each in graph.tensors}
    for op in graph.operators:
        if len(op.outputs) == 1 and op.output.is_float:
            spans = [known[each] for each in op.present_inputs if not each.is_constant]
            known[op.output] = _float_span(op, list(filter(None, spans))) if spans and all(spans) else None
    return known.get(tensor)


def _stored_span(tensor: Tensor) -> Span | None:
    if tensor.dtype.kind not in "iu" or not tensor.scale > 0:
        return None
    ends = np.iinfo(tensor.dtype)
    low, high = ((end - tensor.zero_point) * tensor.scale for end in (ends.min, ends.max))
    return Span(low, high, tensor.scale)


def _float_span(op: Operator, spans: list[Span]) -> Span | None:
    """`quantize` gives an output's parts scales of their own by joining them in floats, after constants."""
    lows, highs, steps = zip(*map(astuple, spans), strict=True)
    if has(op, Trait.RESHAPES, Trait.CONVERTS) or op.kind in ("TRANSPOSE", "CONCATENATION"):
        return Span(min(lows), max(highs), min(steps))
    if op.kind not in _ARITHMETIC or len(op.present_inputs) != 2 or len(spans) != 1:
        return None
    operands = [
        each.value.ravel() if each.is_constant else np.array([lows, highs]) for each in op.present_inputs
    ]
    ends = _ARITHMETIC[op.kind](*operands)
    if not (ends.size and np.isfinite(ends).all()):
        return None
    stretch = np.ptp(ends, axis=0).min() / (highs[0] - lows[0] or 1)
    return Span(float(ends.min()), float(ends.max()), float(steps[0] * stretch))


def certainties(graph: Graph, tensor: Tensor) -> Array:
    """What stands for certainty in each value: 1 after a sigmoid, 100 after 100 times that, and else 0."""
    return _followed(graph, tensor, _CHANCES)


def are_raw(graph: Graph, tensor: Tensor) -> Array:
    """Whether each value is as a convolution gave it, with no decoding since."""
    return np.asarray(_followed(graph, tensor, ("CONV_2D",), through_factors=False) == 1)


def are_corners(graph: Graph, tensor: Tensor) -> bool:
    """Whether each box starts with two differences and two sums, as edges on each side of a point are.

    A centre and a size that are made from edges have the sums first.
    """
    if tensor.rank != 3 or min(tensor.shape[1:]) < 4:
        return False
    by_fields = (2, 1, 0) if tensor.shape[1] > tensor.shape[2] else (1, 2, 0)
    return all(
        (_followed(graph, tensor, (kind,)).transpose(by_fields)[first : first + 2] > 0).all()
        for kind, first in (("SUB", 0), ("ADD", 2))
    )


def _followed(graph: Graph, tensor: Tensor, kinds: Sequence[str], through_factors: bool = True) -> Array:
    """1 for each value that operators of these kinds wrote, times any constant factor since; else 0."""
    known: dict[Tensor, Array] = {}
    for op in graph.operators:
        if op.kind in kinds:
            known |= {each: _filled(each, 1) for each in op.outputs}
        elif any(each in known for each in op.present_inputs) and (through_factors or op.kind != "MUL"):
            # An operator that is malformed tells nothing, and is refused later.
            with contextlib.suppress(ValueError, LookupError, AssertionError, TypeError):
                known |= _passed_on(op, [known.get(each, _filled(each, 0)) for each in op.present_inputs])
    return known.get(tensor, _filled(tensor, 0))


def _filled(tensor: Tensor, value: float) -> Array:
    return np.broadcast_to(np.float32(value), tensor.shape)


def _passed_on(op: Operator, given: list[Array]) -> dict[Tensor, Array]:
    if has(op, Trait.PICKS):
        whole = given[op.kind == "SPLIT"]
        return {each: _filled(each, whole.max()) for each in op.outputs if whole.min() == whole.max()}
    if has(op, Trait.RESHAPES, Trait.CONVERTS):
        result = given[0]
    elif op.kind == "TRANSPOSE":
        result = given[0].transpose(op.input(1).value)
    elif op.kind == "CONCATENATION":
        result = np.concatenate(given, op.options["axis"])
    elif op.kind == "MUL" and (
        factor := next((each for each in op.present_inputs if each.is_constant), None)
    ):
        real = (factor.value.astype(np.float32) - factor.zero_point) * (factor.scale or 1)
        result = np.maximum(*given) * real
    else:
        return {}
    return {op.output: result.reshape(op.output.shape)}


_SCORES = {"shares": 1, "percent": 100}
_REACH_OF_SHARES = 4
"""Boxes overhang the picture, and so shares pass 1, but logits and pixels go further than this."""
_COARSE = 1 / 16
"""Steps this large leave too few values from 0 to 1 for a place or a score."""


def holds_only_shares(span: Span) -> bool:
    return max(-span.low, span.high) < _REACH_OF_SHARES


def _told(span: Span | None) -> str:
    return f"the model's output, which runs {span}," if span else "a float output"


def _stated_certainty(certain: Array) -> int | None:
    """1 or 100, where the graph shows that of every score."""
    return next((each for each in _SCORES.values() if np.allclose(certain, each, rtol=0.02)), None)


def full_score(section: Section, span: Span | None, certain: Array) -> int:
    """The score that stands for certainty. `certain` is what the graph shows of that, for each score."""
    if "scores" in section:
        return _SCORES[section.choice("scores", tuple(_SCORES))]
    stated = _stated_certainty(certain)
    if stated and span and span.step >= _COARSE * stated:
        section.refuse(
            "kind",
            f"cannot use {_told(span)} since scores from 0 to {stated} are lost in such steps. Export the "
            "model with its boxes as shares of the input, so that they and the scores have one range",
        )
    if stated:
        return stated
    if span and holds_only_shares(span):
        return 1
    if span and span.step >= _COARSE and span.high >= 50 and span.low > -_REACH_OF_SHARES:
        return 100
    section.refuse(
        "scores",
        f'is missing, and {_told(span)} does not tell their unit. Set it to "shares" for 0 to 1, or '
        '"percent" for 0 to 100. If they are logits, export the model with its sigmoid or softmax',
    )


def input_size(section: Section, graph: Graph) -> tuple[int, int]:
    """Its width and height."""
    rows, columns, *_ = picture_of(section, graph, "kind")
    return columns, rows


def factors(width: int, height: int, score: int) -> Units:
    """What makes shares of values in which those are whole. They round up, so that exact shares stay so."""
    return Units(*(min(-(-(2**32) // each), 2**31 - 1) if each > 1 else 0 for each in (width, height, score)))


def full_size(section: Section, graph: Graph, span: Span | None, are_rest_shares: bool) -> tuple[int, int]:
    """The input's width and height, in the unit of the boxes."""
    width, height = input_size(section, graph)
    if "units" in section:
        return (width, height) if section.choice("units", ("shares", "pixels")) == "pixels" else (1, 1)
    if span:
        # Boxes are proposed all over the picture, so a range that was calibrated on pixels covers most of it.
        may_be_pixels = span.high >= max(width, height) / 2
        if holds_only_shares(span) or (span.step < _COARSE and not may_be_pixels):
            return 1, 1
        if may_be_pixels and (span.step >= _COARSE or are_rest_shares):
            return width, height
    section.refuse(
        "units",
        f'is missing, and {_told(span)} does not tell the unit of its places. Set it to "shares" if the '
        f'input is 1 wide, or "pixels" if it is {width}',
    )


def require_chances(section: Section, graph: Graph) -> None:
    """For a heat map."""
    (output,) = graph.outputs
    span = span_of(graph, output)
    if full_score(section, span, certainties(graph, output)) != 1:
        section.refuse("kind", f"is fomo, which needs probabilities from 0 to 1, and not {_told(span)[:-1]}")


def require_logits(section: Section, graph: Graph, outputs: Sequence[Tensor], key: str) -> None:
    """For a head with anchors, whose values would otherwise go through a second sigmoid."""
    for output in outputs:
        span = span_of(graph, output)
        if certainties(graph, output).any() or (span and span.low > -span.step):
            section.refuse(
                key,
                f"needs logits, but {output.name!r} has been through a sigmoid, or is never negative. "
                "Export the model without its last sigmoid, or with its boxes decoded",
            )
