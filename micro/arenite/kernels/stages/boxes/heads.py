"""What each kind of detector proposes."""

from arenite.kernels.fixed_point import clamp
from arenite.kernels.intrinsics import divide_unsigned, multiply_high
from arenite.kernels.lang import Int32Ptr, Record, Static, UInt16Ptr
from arenite.kernels.operands import Bounds
from arenite.kernels.stages.boxes.candidates import (
    WHOLE_BITS,
    Candidates,
    Values,
    as_score,
    passes,
    propose,
    real,
)
from arenite.kernels.stages.octaves import exp2, interpolate

SIGMOIDS, SOFTMAX, CHANCES = range(3)
"""What the fields of a head on a grid need: sigmoids, those and a softmax of its classes, or nothing."""
CENTRES, CORNERS, RANKED = range(3)
"""What a decoded head's row starts with. A ranked one has corners, a score, and the number of its class."""
SIGMOID_REACH = 12 << 16
SIGMOID_STEP_BITS = 13
_ONE = 1 << 16
TO_EDGE = 16 - WHOLE_BITS
_QUARTER_LOG2_E = 1549082005
"""With 32 bits of fraction."""


class Grid(Record):
    """Each step is 2**29 over the cells that way."""

    rows: int
    columns: int
    row_step: int
    column_step: int


class Anchors(Record):
    """`sizes` has the logarithms of half of each one's width and height. The others are tables."""

    sizes: Int32Ptr
    count: int
    tail: UInt16Ptr
    exp_correction: UInt16Ptr


class Units(Record):
    """What makes a share of each kind of value, with 32 bits of fraction; or 0, where it is one already."""

    across: Static
    down: Static
    score: Static


class Rows(Record):
    """A decoded head. `first` is the number of the first that a call is given."""

    first: int
    count: int
    classes: int
    box_stride: int
    stride: int
    layout: Static
    has_object: Static


class Level(Record):
    """Boxes of a MediaPipe detector that lie on one grid. `first` is the number of the first."""

    grid: Grid
    per_cell: int
    first: int
    fields: int


class Best(Record):
    value: int
    place: int


def best_of(values: Values, first: int, count: int, stride: int) -> Best:
    """The greatest of some values, and the first place that has it."""
    most, place = -(1 << 31), 0
    for i in range(count):
        value = real(values, first + i * stride)
        if value > most:
            most, place = value, i
    return Best(most, place)


def sigmoid(x: int, tail: UInt16Ptr) -> int:
    small = interpolate(tail, min(abs(x), SIGMOID_REACH - 1), SIGMOID_STEP_BITS)
    return small if x < 0 else _ONE - small


def _both(a: int, b: int) -> int:
    return as_score((as_score(a) * as_score(b)) >> 14)


def cell_edge(cell: int, within: int, step: int) -> int:
    return multiply_high((cell << 16) + within, step)


def heat_map(
    values: Values,
    found: Candidates,
    grid: Grid,
    first: int,
    classes: int,
    marks: UInt16Ptr,
    stack: UInt16Ptr,
) -> None:
    """FOMO: cells that touch, and share a best class, make a box. Channels before `first` are background."""
    for cell in range(grid.rows * grid.columns):
        best = best_of(values, cell * (first + classes) + first, classes, 1)
        marks[2 * cell] = best.place + 1 if passes(found, as_score(best.value)) else 0
        marks[2 * cell + 1] = as_score(best.value)
    for row in range(grid.rows):
        for column in range(grid.columns):
            if marks[2 * (row * grid.columns + column)]:
                _flood(found, grid, marks, stack, row, column)


def _flood(found: Candidates, grid: Grid, marks: UInt16Ptr, stack: UInt16Ptr, top: int, left: int) -> None:
    start = marks + 2 * (top * grid.columns + left)
    mark, score, right, bottom = start[0], start[1], left, top
    start[0] = 0
    stack[0] = (top << 8) | left
    depth = 1
    while depth:
        depth -= 1
        row, column = stack[depth] >> 8, stack[depth] & 0xFF
        left, right, bottom = min(left, column), max(right, column), max(bottom, row)
        for y in range(max(row - 1, 0), min(row + 2, grid.rows)):
            for x in range(max(column - 1, 0), min(column + 2, grid.columns)):
                cell = marks + 2 * (y * grid.columns + x)
                if cell[0] == mark:
                    cell[0] = 0
                    score = max(score, cell[1])
                    stack[depth] = (y << 8) | x
                    depth += 1
    across = Bounds(cell_edge(left, 0, grid.column_step), cell_edge(right + 1, 0, grid.column_step))
    down = Bounds(cell_edge(top, 0, grid.row_step), cell_edge(bottom + 1, 0, grid.row_step))
    propose(found, score, mark - 1, across, down, 0)


def _octaves(logarithm: int) -> int:
    return multiply_high(clamp(logarithm, -32 * _ONE, 32 * _ONE) << 2, _QUARTER_LOG2_E)


def _chance(value: int, anchors: Anchors, activation: Static) -> int:
    return value if activation == CHANCES else sigmoid(value, anchors.tail)


def _softmax(values: Values, first: int, classes: int, greatest: int, anchors: Anchors) -> int:
    """The chance of the best class."""
    total = 0
    for i in range(classes):
        total += exp2((15 << 16) + _octaves(real(values, first + i) - greatest), anchors.exp_correction)
    return divide_unsigned(0x7FFFFFFF, total)


def anchored_head(
    values: Values,
    found: Candidates,
    grid: Grid,
    anchors: Anchors,
    classes: int,
    fields: int,
    first_row: int,
    stop_row: int,
    activation: Static,
) -> None:
    """YOLO v2 to v4, and YOLOX: for each cell and anchor, x, y, width, height, an object and each class."""
    at = 0
    for row in range(first_row, stop_row):
        for column in range(grid.columns):
            for anchor in range(anchors.count):
                objectness = _chance(real(values, at + 4), anchors, activation)
                if passes(found, as_score(objectness)):
                    best = best_of(values, at + 5, classes, 1)
                    if activation == SOFTMAX:
                        chance = _softmax(values, at + 5, classes, best.value, anchors)
                    else:
                        chance = _chance(best.value, anchors, activation)
                    score = _both(objectness, chance) if classes else as_score(objectness)
                    if passes(found, score):
                        sizes = anchors.sizes + 2 * anchor
                        across = _span(values, at, anchors, sizes[0], column, grid.column_step, activation)
                        down = _span(values, at + 1, anchors, sizes[1], row, grid.row_step, activation)
                        propose(found, score, best.place, across, down, 0)
                at += fields


def _span(
    values: Values, at: int, anchors: Anchors, size: int, cell: int, step: int, activation: Static
) -> Bounds:
    centre = cell_edge(cell, _chance(real(values, at), anchors, activation), step)
    half = exp2(size + _octaves(real(values, at + 2)), anchors.exp_correction)
    return Bounds(centre - half, centre + half)


def decoded_head(values: Values, found: Candidates, rows: Rows, units: Units) -> None:
    """YOLO v5 and later: a box, and then scores."""
    for box in range(rows.count):
        at, stride = box * rows.box_stride, rows.stride
        objectness = share(real(values, at + 4 * stride), units.score) if rows.has_object else _ONE
        if passes(found, as_score(objectness)):  # Few do, and no class can raise a score.
            if rows.layout == RANKED:
                number = (real(values, at + 5 * stride) + (_ONE >> 1)) >> 16
                best = Best(real(values, at + 4 * stride), clamp(number, 0, rows.classes - 1))
            else:
                best = best_of(values, at + (4 + rows.has_object) * stride, rows.classes, stride)
            chance = share(best.value, units.score)
            score = _both(objectness, chance) if rows.has_object else as_score(chance)
            if passes(found, score):
                across = _bounds(values, at, 2 * stride, units.across, rows.layout, 0)
                down = _bounds(values, at + stride, 2 * stride, units.down, rows.layout, 0)
                propose(found, score, best.place, across, down, rows.first + box)


def cell_centre(cell: int, step: int) -> int:
    """As a share of the input."""
    return cell_edge(cell, _ONE >> 1, step) << TO_EDGE


def offset_head(
    logits: Values, offsets: Values, found: Candidates, level: Level, units: Units, tail: UInt16Ptr
) -> None:
    """MediaPipe: a logit for each anchor, and a box and keypoints in pixels from the centre of its cell."""
    box = 0
    for row in range(level.grid.rows):
        for column in range(level.grid.columns):
            for _ in range(level.per_cell):
                score = as_score(sigmoid(real(logits, box), tail))
                if passes(found, score):
                    x, y = cell_centre(column, level.grid.column_step), cell_centre(row, level.grid.row_step)
                    across = _bounds(offsets, box * level.fields, 2, units.across, CENTRES, x)
                    down = _bounds(offsets, box * level.fields + 1, 2, units.down, CENTRES, y)
                    propose(found, score, 0, across, down, level.first + box)
                box += 1


def share(value: int, unit: Static) -> int:
    return multiply_high(value, unit) if unit else value


def _bounds(values: Values, at: int, to_second: int, unit: Static, layout: Static, origin: int) -> Bounds:
    first, second = origin + share(real(values, at), unit), share(real(values, at + to_second), unit)
    if layout == CENTRES:
        first, second = first - (second >> 1), first + (second >> 1)
    return Bounds(first >> TO_EDGE, second >> TO_EDGE)


def detections(
    corners: Values, classes: Values, scores: Values, count: Values, found: Candidates, most: int
) -> None:
    """SSD: the four outputs of TFLite_Detection_PostProcess. Corners are top, left, bottom and right."""
    for box in range(min((real(count, 0) + (_ONE >> 1)) >> 16, most)):
        score = as_score(real(scores, box))
        if passes(found, score):
            label = (real(classes, box) + (_ONE >> 1)) >> 16
            across = _bounds(corners, 4 * box + 1, 2, 0, CORNERS, 0)
            propose(found, score, label, across, _bounds(corners, 4 * box, 2, 0, CORNERS, 0), 0)
