"""How a convolution's kernel finds each pixel's window: where it lies, or copied into a row."""

import math

import numpy as np

from arenite.kernels.linear.windows import Windows
from arenite_host.ops.linear.geometry import Window
from arenite_host.ops.linear.product import Product
from arenite_host.program.memory import WORD
from arenite_host.program.operations import Operations, loop

_LONGEST_UNROLL = 12
_SHORT_UNROLL = 4


def row_step(window: Window) -> int | None:
    """How many values apart the pixels' windows are, if each is one piece of the input, evenly spaced."""
    if window.overhangs:
        return None
    if window.height == window.width == window.stride_y == window.stride_x == 1:
        return window.in_channels
    is_whole_rows = window.width == window.in_width and (window.dilation_y == 1 or window.height == 1)
    return window.stride_y * window.in_width * window.in_channels if is_whole_rows else None


def _unroll(count: int, most: int) -> int:
    """Negative if it is the whole count. Round counts share their code."""
    unroll = max(each for each in range(1, most + 1) if count % each == 0)
    return -count if unroll == count and count % _SHORT_UNROLL else unroll


def word_of(value: int, size: int) -> int:
    """Filled with values of this many bytes."""
    return int(np.full(WORD // size, value).astype(f"<i{size}").view("<i4")[0])


def windows_of(layer: Product, row_bytes: int, in_rows: int = 0, top: int = 0) -> Windows:
    """For gathering into rows of this length."""
    window, tap_bytes = layer.window, layer.group_inputs * layer.dtype.itemsize
    unit = math.gcd(tap_bytes, row_bytes, WORD)
    units_a_tap = tap_bytes // unit
    is_compact = layer.cpu.keeps_variables_in_memory  # Its code is large, so layers share all that they can.
    is_spaced = (window.dilation_x > 1 or layer.groups > 1) and window.width > 1
    row_unroll = _unroll(window.width * units_a_tap, _SHORT_UNROLL if is_compact else _LONGEST_UNROLL)
    return Windows(
        height=in_rows,
        width=window.in_width,
        pixel_bytes=window.in_channels * layer.dtype.itemsize,
        tap_bytes=tap_bytes,
        top=top,
        left=-window.left,
        last_x=(window.out_width - 1) * window.stride_x - window.left,
        stride_y=window.stride_y,
        stride_x=window.stride_x,
        down=window.height,
        across=window.width,
        dilation_y=window.dilation_y,
        dilation_x=window.dilation_x,
        padding=word_of(layer.zero_point, layer.dtype.itemsize),
        unit=unit,
        row_unroll=0 if is_spaced else row_unroll,
        tap_unroll=_unroll(units_a_tap, _SHORT_UNROLL) if window.overhangs or is_spaced or is_compact else 0,
    )


def gathering(layer: Product, row_bytes: int) -> Operations:
    """Of one window, by the slowest way that any of the layer's takes."""
    windows = windows_of(layer, row_bytes)
    runs = windows.down * (windows.across if windows.tap_unroll else 1)
    moves = windows.down * windows.across * windows.tap_bytes // windows.unit
    unroll = windows.tap_unroll or windows.row_unroll
    turns = runs + windows.down + 4 + (moves // unroll if unroll > 0 else 0)
    operations = Operations(loads=1, stores=1, stalls=1) * moves + loop(3) * turns
    if layer.cpu.has_few_registers and not layer.cpu.keeps_variables_in_memory:
        # At a border each tap is tested against bounds for which no registers are left.
        operations += Operations(alu=4) * (runs * layer.window.border_share)
    return operations
