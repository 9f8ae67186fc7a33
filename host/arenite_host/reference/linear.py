"""Convolutions and matrix products.

Products are summed in float64, which is exact below 2**53 and far quicker than NumPy's integers.
"""

from collections.abc import Iterator

import numpy as np

from arenite_host.graph.graph import Array, Operator, Tensor
from arenite_host.reference.floats import f32
from arenite_host.reference.integers import activation_of, allowed, int32, nearest, scale, scale_long, wide
from arenite_host.reference.interpreter import References
from arenite_host.reference.windows import Sliding, sliding

_Region = tuple[slice, slice, slice]


def _is_matrix_product(op: Operator) -> bool:
    return "CONV" not in op.kind


def _source(op: Operator) -> Tensor:
    return op.input(2 if op.kind == "TRANSPOSE_CONV" else 0)


def _offset(op: Operator, activation: Tensor) -> int:
    """The 16-bit convolutions ignore zero points."""
    return activation.zero_point if _is_matrix_product(op) or activation.dtype.itemsize == 1 else 0


def _weight_scales(op: Operator) -> Array:
    quantisation = op.input(1).quantisation
    return np.array(quantisation.scales if quantisation else [0.0])


def _centred(op: Operator, x: Array, weights: Array) -> tuple[Array, Array]:
    """Signed weights have a zero point only in a matrix product with one scale."""
    is_offset = weights.dtype == np.uint8 or (_is_matrix_product(op) and _weight_scales(op).size == 1)
    return x - np.float64(_offset(op, _source(op))), weights - np.float64(op.input(1).zero_point * is_offset)


def _has_long_sums(op: Operator, bias: Array | None) -> bool:
    if op.output.dtype != np.int16:
        return False
    may_be_short = (
        op.kind in ("CONV_2D", "FULLY_CONNECTED") and op.options.get("quantized_bias_type") == "INT32"
    )
    return not may_be_short if bias is None else bias.dtype != np.int32


def _finished(op: Operator, sums: Array, bias: Array | None) -> Array:
    x, y, weight_scales = _source(op), op.output, _weight_scales(op)
    totals = wide(sums).reshape(y.shape) + (0 if bias is None else bias.ravel())
    if y.dtype != np.uint8:
        result = (scale_long if _has_long_sums(op, bias) else scale)(
            totals, x.scale * weight_scales / y.scale
        )
    elif op.kind == "FULLY_CONNECTED":
        # LiteRT alone has uint8. Here it rounds once, in float64.
        result = wide(nearest(int32(totals) * (x.scale * weight_scales / y.scale)).clip(-(2**30), 2**30))
    else:
        result = scale(totals, float(f32(x.scale) * f32(weight_scales[0])) / y.scale)
    return wide(int32(result + _offset(op, y)).clip(*allowed(activation_of(op), y)))


def _taps(axes: list[Sliding], counts: tuple[int, ...]) -> Iterator[tuple[int, int, _Region, _Region]]:
    """For each tap of the filter: its row and column, the filter's places, and the pixels under it there."""
    rows, columns = (
        [axis.meetings(tap, count) for tap in range(axis.taps)]
        for axis, count in zip(axes, counts, strict=True)
    )
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            yield i, j, (slice(None), row[0], column[0]), (slice(None), row[1], column[1])


def _convolution(op: Operator, x: Array, weights: Array, bias: Array | None = None) -> Array:
    x, weights = _centred(op, x, weights)
    axes, depth = sliding(op, x.shape, weights.shape[1:3]), weights.shape[3]
    is_depthwise, groups = op.kind == "DEPTHWISE_CONV_2D", x.shape[3] // depth
    sums = np.zeros((len(x), axes[0].count, axes[1].count, depth if is_depthwise else len(weights)))
    if is_depthwise:
        x = np.repeat(x, depth // x.shape[3], axis=3)
    for i, j, places, pixels in _taps(axes, sums.shape[1:3]):
        if is_depthwise:
            sums[places] += x[pixels] * weights[0, i, j]
        else:
            filters = weights[:, i, j].reshape(groups, -1, depth).transpose(0, 2, 1)
            products = x[pixels].reshape(-1, groups, depth).transpose(1, 0, 2) @ filters
            sums[places] += products.transpose(1, 0, 2).reshape(sums[places].shape)
    return _finished(op, sums, bias)


def _transposed_convolution(
    op: Operator, _shape: Array, weights: Array, x: Array, bias: Array | None = None
) -> Array:
    x, weights = _centred(op, x, weights)
    sums = np.zeros(op.output.shape)
    for i, j, places, pixels in _taps(sliding(op, sums.shape, weights.shape[1:3]), x.shape[1:3]):
        sums[pixels] += x[places] @ weights[:, i, j].T
    return _finished(op, sums, bias)


def _fully_connected(op: Operator, x: Array, weights: Array, bias: Array | None = None) -> Array:
    x, weights = _centred(op, x, weights)
    return _finished(op, x.reshape(-1, weights.shape[1]) @ weights.T, bias)


def _batch_matmul(op: Operator, left: Array, right: Array) -> Array:
    left, right = _centred(op, left, right)
    left = left.mT if op.options.get("adjoint_lhs") else left
    right = right.mT if op.options.get("adjoint_rhs") else right
    return _finished(op, left @ right, None)


REFERENCES: References = {
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _convolution,
    "TRANSPOSE_CONV": _transposed_convolution,
    "FULLY_CONNECTED": _fully_connected,
    "BATCH_MATMUL": _batch_matmul,
}
