"""Depthwise convolutions, and others of one input channel, with eight output channels to a vector.

The input rows under a row of outputs are copied to lines, which widens and aligns them, with the padding in
place. Those that the next row of outputs needs too are kept.
"""

from arenite.kernels import eights
from arenite.kernels.intrinsics import pie
from arenite.kernels.lang import Record, Static, UInt8Ptr, UInt16Ptr, VectorPtr, is_below, unrolled

FIRST_SUM_VECTORS = 2


class Filter(Record):
    down: Static
    across: Static
    dilation_y: int
    dilation_x: Static
    stride_y: int
    stride_x: int
    fresh_lines: int
    """For each row of outputs but the first."""
    channel_step: Static
    """1, or 0 if all channels have the same input."""
    keeps_negatives: Static


class Maps(Record):
    in_rows: int
    top: int
    in_columns: int
    """Those that some window covers."""
    row_bytes: int
    out_rows: int
    out_width: int
    pixel_bytes: int
    """Of the output, and of an input that has as many channels."""
    left: int
    columns: int
    """A line's: those of padding before the input, and all."""
    padding: int
    """A byte of it."""


class Weights(Record):
    groups: VectorPtr
    """For each: its scaling, whose PLACE is its offset in a pixel; its first sums' digits; and its taps."""
    vectors: int


def _pad(to: VectorPtr, count: int, maps: Maps) -> None:
    padding = eights.repeated_byte(maps.padding)
    for _ in range(count):
        to = pie.store_vector(padding, to)


def _fill(to: VectorPtr, src: UInt8Ptr, y: int, maps: Maps, channel_step: int) -> None:
    if not is_below(y, maps.in_rows):
        _pad(to, maps.in_columns, maps)
    elif channel_step:
        eights.widen_column(to, src + y * maps.row_bytes, maps.in_columns, maps.pixel_bytes)
    else:
        row = src + y * maps.row_bytes
        for i in range(maps.in_columns):
            to = pie.store_vector(eights.repeated_byte(row[i]), to)


def _sums(
    windows: list[VectorPtr], first: VectorPtr, one: pie.Vector, negated_base: pie.Vector, filter_: Filter
) -> pie.LaneSums:
    """Moves the windows on. Each load of weights follows a multiply, and so becomes part of it."""
    rest, sums = [first], pie.zero_lane_sums()
    values, weights = one, eights.next_vector(rest)
    sums = pie.add_lane_products(sums, values, weights)
    values, weights = negated_base, eights.next_vector(rest)
    onward = filter_.stride_x - (filter_.across - 1) * filter_.dilation_x
    for row in unrolled(filter_.down):
        for column in unrolled(filter_.across):
            step = filter_.dilation_x if column < filter_.across - 1 else onward
            coming, windows[row] = pie.load_vector(windows[row], pie.BYTES * step)
            sums = pie.add_lane_products(sums, values, weights)
            values, weights = coming, eights.next_vector(rest)
    return pie.add_lane_products(sums, values, weights)


def _filter_row(
    lines: list[VectorPtr], out: UInt8Ptr, group: VectorPtr, spare: VectorPtr, maps: Maps, filter_: Filter
) -> None:
    scaling, negated_base = eights.held(group), eights.shared(group, eights.NEGATED_BASE)
    windows, left = [lines[i] for i in unrolled(filter_.down)], maps.out_width
    while True:
        sums = _sums(windows, group + eights.SCALING_VECTORS, scaling.one, negated_base, filter_)
        digits = eights.digits_of_sums(sums, negated_base, spare)
        eights.store_requantised(out, digits, scaling, filter_.keeps_negatives)
        out += maps.pixel_bytes
        left -= 1
        if left == 0:
            break


def _filter_group(
    src: UInt8Ptr, out: UInt8Ptr, scratch: VectorPtr, group: VectorPtr, maps: Maps, filter_: Filter
) -> None:
    lines = [scratch + (pie.STORED_SUM_VECTORS + i * maps.columns) for i in unrolled(filter_.down)]
    top, rows, missing = maps.top, maps.out_rows, filter_.down
    while True:
        while True:
            oldest = lines[0]
            for i in unrolled(filter_.down):
                lines[i] = lines[i + 1] if i + 1 < filter_.down else oldest
            y = top + (filter_.down - missing) * filter_.dilation_y
            _fill(oldest + maps.left, src, y, maps, filter_.channel_step)
            missing -= 1
            if missing == 0:
                break
        _filter_row(lines, out, group, scratch, maps, filter_)
        out += maps.out_width * maps.pixel_bytes
        top, rows, missing = top + filter_.stride_y, rows - 1, filter_.fresh_lines
        if rows == 0:
            break


def filter_strips(
    src: UInt8Ptr, dst: UInt8Ptr, scratch: VectorPtr, weights: Weights, maps: Maps, filter_: Filter
) -> None:
    _pad(scratch + pie.STORED_SUM_VECTORS, filter_.down * maps.columns, maps)
    group, end = weights.groups, weights.groups + weights.vectors
    while True:
        place = UInt16Ptr(group)[eights.PLACE]
        _filter_group(src + place * filter_.channel_step, dst + place, scratch, group, maps, filter_)
        group += eights.SCALING_VECTORS + FIRST_SUM_VECTORS + filter_.down * filter_.across
        if group == end:
            break
