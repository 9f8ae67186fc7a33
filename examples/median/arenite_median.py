"""A running median over time, which takes spikes out of sensor readings. It keeps their scale."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arenite.kernels.lang import Int8Ptr
from arenite_host import CustomOperator


def reference(op: Any, x: Any) -> Any:
    return np.median(sliding_window_view(x, op.options["window"], axis=1), axis=-1)


def running_median(
    src: Int8Ptr, dst: Int8Ptr, ranked: Int8Ptr, count: int, channels: int, window: int
) -> None:
    for i in range(count):
        for taken in range(window):
            value = src[i + taken * channels]
            place = taken
            while place > 0 and ranked[place - 1] > value:
                ranked[place] = ranked[place - 1]
                place -= 1
            ranked[place] = value
        dst[i] = ranked[window >> 1]


def arguments(op: Any) -> dict[str, object]:
    (x,), (y,), window = op.inputs, op.outputs, op.options["window"]
    return {
        "src": x,
        "dst": y,
        "ranked": bytearray(window),
        "count": y.size,
        "channels": x.shape[2],
        "window": window,
    }


def is_one_recording(op: Any) -> bool:
    return len(op.inputs[0].shape) == 3 and op.inputs[0].shape[0] == 1


def window_fits(op: Any) -> bool:
    return is_one_recording(op) and op.options.get("window") in range(1, op.inputs[0].shape[1] + 1, 2)


MEDIAN = CustomOperator(
    kind="CUSTOM:RunningMedian",
    types=["int8 -> int8"],
    rules={
        "the input is [1, readings, channels]": is_one_recording,
        "window is odd, and no longer than the input": window_fits,
    },
    reference=reference,
    kernel=running_median,
    arguments=arguments,
)
