"""float32 as TFLite's C++ has it on x86, and the tables that it samples from float functions."""

import ctypes
import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from arenite_host.graph.graph import Array, Operator, Tensor
from arenite_host.reference.integers import RANGES, ends, fit, int32, nearest, steps, wide

Curve = Callable[[Array], Array]
f32 = np.float32
_LARGEST = np.finfo(f32).max


@functools.cache
def _from_libm(name: str) -> Any:
    function = getattr(ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None), name + "f")
    function.restype, function.argtypes = ctypes.c_float, [ctypes.c_float]
    return function


def libm(name: str, x: Array) -> Array:
    """NumPy's own functions differ from the C library's in the last bit."""
    return np.array(list(map(_from_libm(name), x.ravel().tolist())), f32).reshape(x.shape)


def limit(x: Array, activation: str) -> Array:
    """NaN and the sign of a zero pass through."""
    low, high = RANGES[activation]
    floor, ceiling = f32(-_LARGEST if low is None else low), f32(_LARGEST if high is None else high)
    return np.select([x < floor, x > ceiling], [floor, ceiling], x)


def to_stored(whole: Array, tensor: Tensor) -> Array:
    """x86 converts NaN, and whatever is too large, to the least int32."""
    converted = wide(np.where((whole > -(2.0**31)) & (whole < 2.0**31), whole, -(2.0**31)))
    return fit(int32(converted + tensor.zero_point), tensor.dtype)


def table_s16(curve: Curve, source: tuple[float, int], result: tuple[float, int]) -> Array:
    """LUTPopulate: 513 entries, between tensors of these scales and zero points."""
    (first, last), (least, greatest) = (
        f32(scale) * (np.array([-32768, 32767]) - zero_point).astype(f32)
        for scale, zero_point in (source, result)
    )
    gap, gain = (last - first) / 512, 65536 / (greatest - least)
    places = first + gap * np.arange(513, dtype=f32)
    heights = curve(places) * gain
    samples = nearest(heights[:512])
    overshoot = nearest((heights[1:] + samples) / 2) - nearest(curve(places[:512] + gap / 2) * gain)
    entries = np.concatenate([samples - nearest(overshoot / 2), nearest(curve(np.array([last])) * gain)])
    return wide(np.nan_to_num(entries).clip(-32768, 32767))


def look_up_s16(table: Array, x: Array) -> Array:
    place, past = 256 + (wide(x) >> 7), wide(x) & 127
    between = table[place] + ((table[place + 1] - table[place]).astype(np.int16) * past + 64 >> 7)
    return wide(between.astype(np.int16))


def through_table(op: Operator, curve: Curve, x: Array) -> Array:
    source, y = op.input(0), op.output
    if y.is_float:
        return curve(x)
    if y.dtype.itemsize == 2:
        return look_up_s16(table_s16(curve, (source.scale, source.zero_point), (y.scale, y.zero_point)), x)
    distinct, places = np.unique(x, return_inverse=True)
    real = curve(f32(source.scale) * steps(distinct, source).astype(f32))
    entries = (nearest(real * (f32(1) / f32(y.scale))) + y.zero_point).clip(*ends(y.dtype))
    return np.asarray(entries.astype(y.dtype)[places])
