"""From a float model to an int8 one, with Google's ai-edge-quantizer."""

import contextlib
import copy
import importlib.util
import io
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arenite_host.api.building import check_model
from arenite_host.errors import InputError, ModelError, UsageError
from arenite_host.graph.graph import Array, Graph
from arenite_host.graph.quantisation import quantise
from arenite_host.graph.reader import read_model
from arenite_host.graph.writer import write_model
from arenite_host.inputs.model_file import ModelFile, PathName
from arenite_host.inputs.samples import Samples
from arenite_host.ops.open_shapes import settle_shapes
from arenite_host.oracles.accuracy import real_values
from arenite_host.oracles.expectations import REFERENCE, expected_outputs, stacked
from arenite_host.oracles.outside import run_oracle
from arenite_host.wording import counted, some

_OTHER_WAY = "Convert the original to int8 with the TFLite converter and a representative dataset instead."
_FEW_SAMPLES = 20
_BATCH = 64
"""Calibration holds every tensor of this many samples at once."""

Ranges = dict[str, dict[str, Array]]


@dataclass(frozen=True)
class AddedError:
    """How one output of the int8 model differs from the float model's, on the calibration samples."""

    output: str
    largest: float
    rms: float
    low: float
    high: float
    """The float output ran from `low` to `high`."""
    same_top_class: float | None


@dataclass(frozen=True)
class Quantized:
    path: Path
    samples: int
    float_bytes: int
    int8_bytes: int
    errors: list[AddedError]
    warnings: list[str]


def quantize(model: ModelFile, samples: Samples, path: PathName) -> Quantized:
    """Calibrate on the samples, and write an int8 model that Arenite is known to run."""
    if importlib.util.find_spec("ai_edge_quantizer") is None:
        raise UsageError("the quantizer is not installed. Run: pip install ai-edge-quantizer")
    path = Path(path)
    if path.exists() and path.samefile(model.path):
        raise UsageError(f"{path} is the float model, which would be lost. Give -o another name.")
    _require_float(model)
    graph = _with_distinct_names(model.graph)
    ranges, float_outputs = _calibrate(graph, samples)
    result = ModelFile(path, settle_shapes(read_model(_run_quantizer(write_model(graph), ranges))))
    _require_runnable(result)
    stored = [
        values if values.dtype == each.dtype else quantise(values, each.scale, each.zero_point, each.dtype)
        for values, each in zip(samples.inputs, result.graph.inputs, strict=True)
    ]
    outputs = expected_outputs(result, Samples(stored, is_sequence=samples.is_sequence), REFERENCE)
    errors = [
        _added_error(
            tensor.name, real_values(model, float_outputs, index), real_values(result, outputs, index)
        )
        for index, tensor in enumerate(model.graph.outputs)
    ]
    # The quantizer puts a large model's weights outside the flatbuffer, where TFLite Micro does not look.
    data = write_model(result.graph)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    few = f"{counted(len(samples), 'sample')} may not show the range of real data. Use a hundred or more."
    notes = [few] if len(samples) < _FEW_SAMPLES else []
    return Quantized(path, len(samples), model.path.stat().st_size, len(data), errors, notes)


def _require_float(model: ModelFile) -> None:
    if quantised := next((each for each in model.graph.tensors if each.scale and not each.is_float), None):
        raise ModelError(
            f"{model.path} is already quantised, wholly or in part: {quantised.name!r} is {quantised.dtype}. "
            "Give a model that was converted to float32 with no optimisations."
        )


def _require_runnable(result: ModelFile) -> None:
    try:
        check_model(result)
    except ModelError as error:
        floats = [
            op
            for op in result.graph.operators
            if op.kind != "DEQUANTIZE" and any(each.is_float for each in op.outputs)
        ]
        if not floats:
            raise ModelError(f"nothing was written, because even when quantised, {error}") from error
        kinds = some(dict.fromkeys(op.kind for op in floats))
        raise ModelError(
            f"nothing was written: ai-edge-quantizer leaves {kinds} in float. {_OTHER_WAY}"
        ) from error


def _with_distinct_names(graph: Graph) -> Graph:
    """The quantizer knows tensors only by name."""
    graph, taken = copy.deepcopy(graph), {""}
    for tensor in graph.tensors:
        while tensor.name in taken:
            tensor.name += f"_{tensor.index}"
        taken.add(tensor.name)
    return graph


def _calibrate(graph: Graph, samples: Samples) -> tuple[Ranges, list[Array]]:
    """Each tensor's whole range. The quantizer's own moving average would clip all but typical samples."""
    if not all(np.isfinite(array).all() for array in samples.inputs):
        raise InputError("the samples hold NaN or infinity, so they give no range. Remove those samples.")
    data, rows, outputs = write_model(graph), list(samples), []
    has_state = samples.is_sequence and any(each.is_variable for each in graph.tensors)
    step = len(rows) if has_state else _BATCH
    bounds: dict[int, tuple[float, float]] = {}
    for start in range(0, len(rows), step):
        batch = rows[start : start + step]
        for sample, run in zip(
            batch, run_oracle("litert", data, batch, True, not samples.is_sequence), strict=True
        ):
            outputs.append(run.outputs)
            given = {each.index: values for each, values in zip(graph.inputs, sample, strict=True)}
            for index, values in (run.tensors | given).items():
                low, high = bounds.get(index, (0, 0))
                bounds[index] = min(low, float(values.min())), max(high, float(values.max()))
    ranges = {
        tensor.name: {
            end: np.full((1,) * tensor.rank, value, np.float32)
            for end, value in zip(("min", "max"), bounds[tensor.index], strict=True)
        }
        for tensor in graph.tensors
        if tensor.index in bounds
    }
    return ranges, stacked(outputs)


def _run_quantizer(data: bytes, ranges: Ranges) -> bytes:
    # It takes seconds to import, and prints a report of its own.
    unread = io.StringIO()
    with (
        contextlib.redirect_stdout(unread),
        contextlib.redirect_stderr(unread),
        warnings.catch_warnings(action="ignore"),
    ):
        from ai_edge_quantizer import qtyping, quantizer, recipe

        try:
            job = quantizer.Quantizer(bytearray(data), recipe.static_wi8_ai8())
            # TFLite Micro has one scale for each side of a BATCH_MATMUL.
            job.add_static_config(
                ".*", qtyping.TFLOperationName.BATCH_MATMUL, 8, 8, qtyping.QuantGranularity.TENSORWISE
            )
            return bytes(job.quantize(ranges).quantized_model)
        except (ValueError, RuntimeError, LookupError, TypeError) as error:
            raise ModelError(
                f"ai-edge-quantizer cannot quantise this model: {error}\n{_OTHER_WAY}"
            ) from error


def _added_error(name: str, exact: Array, rounded: Array) -> AddedError:
    error = rounded.astype(np.float64) - exact
    same = float(np.mean(exact.argmax(axis=1) == rounded.argmax(axis=1))) if exact.shape[1] > 1 else None
    largest, rms = float(np.abs(error).max()), float(np.sqrt(np.mean(error**2)))
    return AddedError(name, largest, rms, float(exact.min()), float(exact.max()), same)
