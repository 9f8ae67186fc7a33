"""Small ADD, LSTM and SVDF layers, where fixed costs tell."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from arenite_host.chips import TARGETS
from arenite_host.graph.graph import Graph, Operator, Quantisation, Tensor
from arenite_host.ops.registry import definitions
from arenite_host.timing.stopwatch import Stopwatch
from benchmarks.measure import CORES, Table, graph_of, planned, random_inputs


def _tensor(shape: tuple[int, ...], scale: float, dtype: DTypeLike = np.int8, zero_point: int = 0) -> Tensor:
    return Tensor("t", np.dtype(dtype), shape, Quantisation((float(np.float32(scale)),), (zero_point,)))


def _weights(shape: tuple[int, ...], scale: float, dtype: DTypeLike = np.int8) -> Tensor:
    made = _tensor(shape, scale, dtype)
    made.data = np.random.default_rng(shape).normal(0, 40, shape).clip(-127, 127).astype(dtype)
    return made


def _integers(*values: int) -> Tensor:
    return Tensor("t", np.dtype(np.int32), (len(values),), data=np.array(values, np.int32))


def _state(shape: tuple[int, ...], scale: float, dtype: DTypeLike) -> Tensor:
    made = _tensor(shape, scale, dtype)
    made.is_variable = True
    return made


def _alone(kind: str, inputs: list[Tensor | None], y: Tensor, **options: object) -> Graph:
    varying = [x for x in inputs if x and not (x.is_constant or x.is_variable)]
    return Graph(varying, [y], [Operator(kind, inputs, [y], options)], kind)


def _add(count: int, dtype: DTypeLike) -> Graph:
    a, b, y = (_tensor((count,), scale, dtype) for scale in (0.039, 0.104, 0.11))
    return _alone("ADD", [a, b], y, fused_activation_function="NONE")


def _lstm(depth: int, units: int, steps: int = 20) -> Graph:
    weights = [_weights((units, count), 0.005) for count in [depth] * 4 + [units] * 4]
    biases = [_weights((units,), 1e-4, np.int32) for _ in range(4)]
    states = _state((1, units), 0.0075, np.int8), _state((1, units), 2**-11, np.int16)
    inputs = [_tensor((1, steps, depth), 0.02), *weights, None, None, None, *biases, None, None, *states]
    options = {"fused_activation_function": "TANH", "time_major": False, "cell_clip": 10.0}
    return _alone("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, _tensor((1, steps, units), 0.0075), **options)


def _svdf(depth: int, filters: int, length: int) -> Graph:
    feature, time = _weights((filters, depth), 0.005), _weights((filters, length), 0.005, np.int16)
    inputs = [_tensor((1, depth), 0.02), feature, time, None, _state((1, filters * length), 0.001, np.int16)]
    return _alone("SVDF", inputs, _tensor((1, filters), 0.05), rank=1)


def _cases() -> Iterator[tuple[str, Graph]]:
    for dtype, count in (("int8", 32), ("int8", 256), ("int16", 256)):
        yield f"ADD, {count} of {dtype}", _add(count, dtype)
    for depth, units in ((3, 8), (3, 16), (6, 32), (16, 32), (32, 64)):
        yield f"LSTM, {depth} inputs, {units} units", _lstm(depth, units)
    for depth, filters, length in ((16, 64, 8), (40, 64, 32), (96, 64, 8)):
        yield f"SVDF, {depth} inputs, {filters} filters of {length}", _svdf(depth, filters, length)
    for name in ("trained_lstm_int8", "keyword_scrambled", "keyword_scrambled_8bit"):
        yield name, graph_of(name)


def _instructions(graph: Graph, core: str) -> int:
    """Counted on the host, since a board's clock ticks only every thousand."""
    return Stopwatch(planned(graph, CORES[core])).time(random_inputs(graph)).instructions


def small_operators() -> Table:
    """Instructions for each MAC, or each element of a sum, beyond those of an `invoke()` of one element."""
    overheads = {core: _instructions(_add(1, np.int8), core) for core in CORES}
    rows: Table = [["layer", "MACs or elements", *CORES]]
    for name, graph in _cases():
        counters = [(definitions()[op.kind].macs, op) for op in graph.operators]
        work = sum(macs(op) for macs, op in counters if macs) or graph.outputs[0].size
        rows.append([name, work, *((_instructions(graph, core) - overheads[core]) / work for core in CORES)])
    return rows


def newer_layers() -> Iterator[tuple[str, Graph]]:
    def activation(*shape: int, scale: float = 0.03) -> Tensor:
        return _tensor(shape, scale, zero_point=-5)

    for depth, width in ((16, 49), (49, 16)):
        operands: list[Tensor | None] = [activation(4, 49, depth), activation(4, depth, width)]
        y = activation(4, 49, width, scale=0.2 * depth**0.5)
        title = f"BATCH_MATMUL of activations, 49x{depth} by {depth}x{width}"
        yield title, _alone("BATCH_MATMUL", operands, y, adjoint_lhs=False, adjoint_rhs=False)
    operands = [activation(1, 49, 64), activation(1, 49, 1, scale=0.004)]
    yield (
        "SQUARED_DIFFERENCE from a mean",
        _alone("SQUARED_DIFFERENCE", operands, activation(1, 49, 64, scale=0.12)),
    )
    operands = [activation(1, 12, 12, 32), activation(1, 1, 1, 32, scale=0.008)]
    yield (
        "MUL by channel",
        _alone("MUL", operands, activation(1, 12, 12, 32), fused_activation_function="NONE"),
    )
    window = {"filter_height": 5, "filter_width": 5, "stride_h": 1, "stride_w": 1}
    x, y = activation(1, 8, 8, 32), activation(1, 8, 8, 32)
    yield (
        "MAX_POOL_2D 5x5",
        _alone("MAX_POOL_2D", [x], y, padding="SAME", fused_activation_function="NONE", **window),
    )
    yield (
        "QUANTIZE from float",
        _alone("QUANTIZE", [Tensor("x", np.dtype(np.float32), (4096,))], activation(4096)),
    )
    x, y = activation(4, 49, 49, scale=0.06), _tensor((4, 49, 49), 1 / 256, zero_point=-128)
    yield "SOFTMAX along 49", _alone("SOFTMAX", [x], y, beta=1.0)
    x, y = activation(1, 12, 12, 32), activation(1, 12, 12, 32, scale=0.02)
    yield "HARD_SWISH, a table", _alone("HARD_SWISH", [x], y)
    for size in (16, 20):
        operands = [activation(1, 8, 8, 16), _integers(size, size)]
        y = activation(1, size, size, 16)
        yield (
            f"RESIZE_BILINEAR from 8x8 to {size}x{size}",
            _alone("RESIZE_BILINEAR", operands, y, align_corners=False, half_pixel_centers=True),
        )
    operands = [activation(1, 49, 64), _integers(2)]
    yield "MEAN along 64", _alone("MEAN", operands, activation(1, 49, 1, scale=0.004), keep_dims=True)


def newer_operators() -> Table:
    """Modelled cycles for each MAC, or else each output, of layers in transformers and newer networks."""
    targets = "armv6m", "armv7em", "esp32s3"
    rows: Table = [("layer", *targets)]
    for title, graph in newer_layers():
        models = [planned(graph, TARGETS[each]) for each in targets]
        laps = (Stopwatch(each).time(random_inputs(graph)) for each in models)
        rows.append(
            (title, *(lap.layers[0].cycles / (models[0].macs or graph.outputs[0].size) for lap in laps))
        )
    return rows
