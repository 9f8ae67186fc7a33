"""LSTM and SVDF, which change their variable tensors in place."""

import math

import numpy as np

from arenite_host.graph.graph import Array, Operator, Tensor
from arenite_host.reference.integers import fit, int32, scale, scale_long, steps, wide
from arenite_host.reference.interpreter import References
from arenite_host.reference.sigmoids import logistic_s16, tanh_s16, thirds


def _term(values: Array, source: Tensor, weights: Tensor, bias: Array | int) -> Array:
    """What a vector adds to one gate, in Q3.12."""
    sums = wide(steps(values, source).astype(np.float64) @ weights.value.T) + bias
    return fit(
        (scale if source.dtype == np.int8 else scale_long)(sums, source.scale * weights.scale * 4096),
        np.int16,
    )


def _lstm(op: Operator, *inputs: Array) -> Array:
    hidden, cell, hidden_tensor, cell_scale = inputs[18], inputs[19], op.input(18), op.input(19).scale
    time_axis, clip = 0 if op.options["time_major"] else 1, float(np.float32(op.options["cell_clip"]))
    most = int(min(clip / cell_scale, 32767))
    bounds = (-most, most) if clip > 0 else (-32768, 32767)
    octave = round(math.log2(cell_scale)) + 12
    from_input = [_term(inputs[0], op.input(0), op.input(1 + gate), inputs[12 + gate]) for gate in range(4)]
    outputs = []
    for time in range(inputs[0].shape[time_axis]):
        let_in, keep, candidate, let_out = (
            3
            * fit(terms.take(time, time_axis) + _term(hidden, hidden_tensor, op.input(5 + gate), 0), np.int16)
            for gate, terms in enumerate(from_input)
        )
        added = fit(scale(logistic_s16(let_in) * tanh_s16(candidate), 2**-30 / cell_scale), np.int16)
        cell[:] = (scale(logistic_s16(keep) * cell, 2**-15) + added).clip(*bounds)
        squashed = tanh_s16(thirds(cell, 3 << max(octave, 0), max(-octave, 0)))
        shown = scale(logistic_s16(let_out) * squashed, 2**-30 / hidden_tensor.scale)
        hidden[:] = fit(shown + hidden_tensor.zero_point, hidden.dtype)
        outputs.append(hidden.copy())
    return np.stack(outputs, time_axis)


def _svdf(op: Operator, x: Array, feature: Array, time: Array, bias: Array | None, memory: Array) -> Array:
    source, kept, y = op.input(0), op.input(4), op.output
    newest = scale(steps(x, source) @ feature.T, source.scale * op.input(1).scale / kept.scale)
    history = memory.reshape(len(x), *time.shape)
    # TFLite Micro adds the zero point after it saturates, and lets the sum wrap.
    history[:] = np.dstack([history[..., 1:], fit(newest, memory.dtype) + kept.zero_point]).astype(
        memory.dtype
    )
    sums = (steps(history, kept) * time).reshape(*y.shape, -1).sum(2) + (0 if bias is None else bias)
    return fit(int32(scale(sums, kept.scale * op.input(2).scale / y.scale) + y.zero_point), np.int8)


REFERENCES: References = {"UNIDIRECTIONAL_SEQUENCE_LSTM": _lstm, "SVDF": _svdf}
