"""The entry points behind a model's own methods. Where one is empty, the board does the work in Python."""

import math
from dataclasses import dataclass

import numpy as np

from arenite.kernels.softfloat.reals import FLOAT32, Limits, Scale
from arenite.kernels.stages import predict
from arenite_host.compiler.stage import CALLER, Entries, Stage
from arenite_host.graph.graph import Graph, Tensor

KINDS = {"uint8": -1, "int8": 1, "int16": 2, "int32": 4, "float32": FLOAT32}
UNSCALED = Scale(1 << 23, 0, 1 << 16, 0)
_FLIPS = {"int8": 0x80808080, "uint8": 0}
_ORDINARY_SCALES = 2.0**-100, 2.0**100
"""With one of these, no product is infinite, and no number too small to be normal is worth a step."""
_FEW = 16
"""So few values of an output are soon read in Python, and not worth a kernel's RAM."""
_EVERY_KEY = Limits(-(1 << 31), (1 << 31) - 1)


def scale_of(tensor: Tensor) -> Scale | None:
    """For 8 or 16 bits. Without a scale, they stand for themselves."""
    scale = tensor.scale or 1
    if tensor.dtype.name not in ("uint8", "int8", "int16"):
        return None
    limits = np.iinfo(tensor.dtype)
    if not (
        _ORDINARY_SCALES[0] < scale < _ORDINARY_SCALES[1] and limits.min <= tensor.zero_point <= limits.max
    ):
        return None
    fraction, exponent = math.frexp(scale)
    mantissa = int(fraction * (1 << 24))
    return Scale(mantissa, exponent - 1, (1 << 39) // mantissa, tensor.zero_point)


def _float_limits(graph: Graph, tensor: Tensor) -> Limits:
    """The floats that the model's own QUANTIZE takes without clipping."""
    for op in graph.operators:
        if op.kind == "QUANTIZE" and op.inputs[0] is tensor and scale_of(op.output):
            limits = np.iinfo(op.output.dtype)
            ends = (np.array([limits.min - 0.5, limits.max + 0.5]) - op.output.zero_point) * op.output.scale
            low, high = np.abs(ends).astype(np.float32).view(np.int32).tolist()
            return Limits(-low, high - 1)
    return _EVERY_KEY


def _write_reals(entries: Entries, tensor: Tensor) -> None:
    if scale := scale_of(tensor):
        limits = Limits(np.iinfo(tensor.dtype).min, np.iinfo(tensor.dtype).max)
    elif tensor.dtype == np.float32:
        scale, limits = UNSCALED, _float_limits(entries.graph, tensor)
    else:
        return
    dst, kind = entries.ctx.write(tensor), KINDS[tensor.dtype.name]
    entries.ctx.call(predict.write_reals, caller=CALLER, dst=dst, kind=kind, scale=scale, limits=limits)


@dataclass(frozen=True)
class RealNumbers(Stage):
    """`predict` and `top`."""

    def lower(self, entries: Entries) -> None:
        ctx = entries.ctx
        if not entries.has_addresses:
            return
        for tensor in entries.graph.inputs:
            with entries.add("write"):
                _write_reals(entries, tensor)
        for tensor in entries.graph.outputs:
            kind = KINDS.get(tensor.dtype.name) if tensor.size > _FEW else None
            with entries.add("read"):
                if kind and tensor.scale and (scale := scale_of(tensor)):
                    ctx.call(predict.read_reals, caller=CALLER, src=ctx.read(tensor), kind=kind, scale=scale)
            with entries.add("rank"):
                if kind is not None:
                    ctx.call(predict.rank, caller=CALLER, src=ctx.read(tensor), kind=kind, count=tensor.size)


@dataclass(frozen=True)
class Pixels(Stage):
    """`set_pixels`."""

    def lower(self, entries: Entries) -> None:
        for tensor in entries.graph.inputs if entries.has_addresses else ():
            with entries.add("pixels"):
                if tensor.dtype.name in _FLIPS:
                    dst, flip = entries.ctx.write(tensor), _FLIPS[tensor.dtype.name]
                    entries.ctx.call(predict.write_pixels, caller=CALLER, dst=dst, count=dst.size, flip=flip)
