"""Writes an input where `arenite.real` cannot: from any iterable, or to a type that has no kernel."""

import struct
from array import array

from arenite.values import LAYOUTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from arenite.model import Model

_PIECE = 128


def limits(layout: str) -> "tuple[int, int] | None":
    """None for floats."""
    if layout[1] in "efd":
        return None
    bits = 8 * struct.calcsize(layout)
    low = -(1 << bits - 1) if layout.islower() else 0
    return low, low + (1 << bits) - 1


def _flatten(values: "Any") -> "Iterator[Any]":
    if hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, (int, float)):
        yield values
        return
    if isinstance(values, str):  # Its items are strings again, without end.
        raise ValueError("the input holds the text %r, not a number" % values[:20])
    for value in values:
        if isinstance(value, (int, float)):
            yield value
        else:
            yield from _flatten(value)


def _write_piece(model: "Model", index: int, piece: "list[Any]", at: int) -> None:
    entries = model._facts.get("write")
    if entries and entries[index]:
        from arenite.real import write_array

        write_array(model, entries[index], array("f", piece), 0, at)
        return
    layout = LAYOUTS[model.input_dtype[index]]
    scale, zero_point = model.input_scale[index] or 1, model.input_zero_point[index]
    if bounds := limits(layout):
        for i, value in enumerate(piece):
            if scale != 1 or isinstance(value, float):
                value = int(min(max(value / scale, -1e19), 1e19) + (0.5 if value >= 0 else -0.5))
            piece[i] = min(max(value + zero_point, bounds[0]), bounds[1])
            model.clipped += piece[i] != value + zero_point
    struct.pack_into(
        "<%d%s" % (len(piece), layout[1]), model.input(index), at * struct.calcsize(layout), *piece
    )


def _copy_whole_numbers(model: "Model", index: int, values: "Any", at: int) -> bool:
    """The quick way for tokens and the like. False if they are anything but integers that fit."""
    if model.input_dtype[index] != "int32" or model.input_scale[index] or model.input_zero_point[index]:
        return False
    for start in range(0, len(values), _PIECE):
        piece = list(values[start : start + _PIECE])
        try:
            packed = array("i", piece)
        except (TypeError, OverflowError):
            return False
        if list(packed) != piece:
            return False
        struct.pack_into("%ds" % (4 * len(piece)), model.input(index), 4 * (at + start), bytes(packed))
    return True


def write(model: "Model", index: int, values: "Any", at: int, room: int) -> int:
    """Writes from position `at`, but not past `room`. Gives the position after."""
    while isinstance(values, (list, tuple)) and len(values) == 1:
        values = values[0]
    is_short = isinstance(values, (list, tuple, array)) and at + len(values) <= room
    if is_short and _copy_whole_numbers(model, index, values, at):
        return at + len(values)
    piece = []
    for value in _flatten(values):
        at += 1
        if at <= room:
            piece.append(value)
            if len(piece) == _PIECE or at == room:
                _write_piece(model, index, piece, at - len(piece))
                piece = []
    if piece:
        _write_piece(model, index, piece, at - len(piece))
    return at
