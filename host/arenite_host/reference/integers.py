"""TFLite's integer arithmetic. Values are int64 arrays, which mostly stand for int32."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from arenite_host.graph.graph import Array, Operator, Tensor

RANGES = {"RELU": (0, None), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1), "NONE": (None, None)}


def wide(values: ArrayLike) -> Array:
    return np.array(values).astype(np.int64)


def int32(values: ArrayLike) -> Array:
    return wide((wide(values) + 2**31) % 2**32 - 2**31)


def ends(dtype: DTypeLike) -> tuple[int, int]:
    info = np.iinfo(np.dtype(dtype).str)
    return info.min, info.max


def fit(values: ArrayLike, dtype: DTypeLike) -> Array:
    """Saturates, and stays int64."""
    return wide(wide(values).clip(*ends(dtype)))


def is_quantised(tensor: Tensor) -> bool:
    return tensor.dtype.name in ("int8", "uint8", "int16")


def steps(values: Array, tensor: Tensor) -> Array:
    return wide(values) - tensor.zero_point


def bit_length(values: ArrayLike) -> Array:
    """Of values that are not negative, and below 2**53."""
    return wide(np.frexp(wide(values))[1])


def quotient(a: ArrayLike, b: ArrayLike) -> Array:
    """Toward zero."""
    floor, rest = np.divmod(wide(a), wide(b))
    return wide(floor + ((rest != 0) & (floor < 0)))


def nearest(values: ArrayLike) -> Array:
    """Halves go away from zero. The result is still a float, of the same type."""
    real = np.asarray(values)
    whole = np.trunc(real)
    return np.asarray(np.where(np.abs(real - whole) >= 0.5, whole + np.sign(real), whole))


def high_product(a: ArrayLike, b: ArrayLike) -> Array:
    """SaturatingRoundingDoublingHighMul."""
    return fit((wide(a) * wide(b) + 2**30) >> 31, np.int32)


def halve(values: ArrayLike, times: ArrayLike) -> Array:
    """RoundingDivideByPOT."""
    x, divisor = wide(values), 1 << wide(times)
    return wide(x // divisor + (2 * (x % divisor) >= divisor + (x < 0)))


def split(factor: ArrayLike) -> tuple[Array, Array]:
    """QuantizeMultiplier: a Q0.31 mantissa and an exponent, for each factor."""
    fraction, exponent = np.frexp(np.asarray(factor, np.float64))
    mantissa = wide(nearest(fraction * 2**31))
    carry = wide(mantissa == 2**31)
    is_kept = exponent + carry >= -31
    return (mantissa >> carry) * is_kept, (exponent + carry) * is_kept


def multiply(values: ArrayLike, mantissa: ArrayLike, exponent: ArrayLike) -> Array:
    """MultiplyByQuantizedMultiplier, which rounds twice."""
    up = wide(exponent).clip(0)
    return halve(high_product(int32(int32(values) << up), mantissa), up - wide(exponent))


def scale(values: ArrayLike, factor: ArrayLike) -> Array:
    return multiply(values, *split(factor))


def scale_long(values: ArrayLike, factor: ArrayLike) -> Array:
    """For int64 values: by 16 bits of the mantissa, rounded once."""
    mantissa, exponent = split(factor)
    short = np.where(mantissa < 0x7FFF0000, (mantissa + 0x8000) >> 16, 0x7FFF)
    return int32(((wide(values) * short >> (14 - exponent)) + 1) >> 1)


def level(real: float, tensor: Tensor) -> int:
    """The stored value nearest to a real one. A tensor with no scale stores real values."""
    if not tensor.scale:
        return int(fit(int(real), tensor.dtype))
    stored = float(nearest(np.float32(real) / np.float32(tensor.scale))) + tensor.zero_point
    return int(np.clip(stored, *ends(tensor.dtype)))


def allowed(activation: str, tensor: Tensor) -> tuple[int, int]:
    (low, high), (least, greatest) = RANGES[activation], ends(tensor.dtype)
    return least if low is None else level(low, tensor), greatest if high is None else level(high, tensor)


def activation_of(op: Operator) -> str:
    return str(op.options.get("fused_activation_function", "NONE"))


def output(op: Operator, result: Array) -> Array:
    """From steps of the output's scale to what is stored, through the fused activation."""
    return wide(int32(result + op.output.zero_point).clip(*allowed(activation_of(op), op.output)))
