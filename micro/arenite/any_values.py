"""Writes an input where `arenite.real` cannot: from any iterable, or to a type that has no kernel."""

import struct
from array import array

from arenite.real import code_of, write_array
from arenite.values import LAYOUTS, limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from arenite.model import Model

_PIECE = 512
_DEEPEST = 4
_NUMBERS = int, float, bool
_FLOATS = code_of(array("f")) or 0


def _flatten(values: "Any") -> "Iterator[Any]":
    if hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, _NUMBERS):
        yield values
        return
    if isinstance(values, str):  # Its items are strings again, without end.
        raise ValueError("the input holds the text %r, not a number" % values[:20])
    for value in values:
        if isinstance(value, _NUMBERS):
            yield value
        else:
            yield from _flatten(value)


def _write_piece(model: "Model", index: int, piece: "list[Any]", at: int) -> None:
    entries = model._facts.get("write")
    if entries and entries[index]:
        write_array(model, entries[index], array("f", piece), _FLOATS, at)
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
    for _ in range(_DEEPEST):
        if isinstance(values, (list, tuple)) and len(values) == 1:
            values = values[0]
    is_short = isinstance(values, (list, tuple, array, bytes, bytearray)) and at + len(values) <= room
    if is_short and _copy_whole_numbers(model, index, values, at):
        return at + len(values)
    entries = model._facts.get("write")
    if entries and entries[index] and is_short and len(values):
        if code := code_of(values):
            write_array(model, entries[index], values, code, at)
            return at + len(values)
        if not isinstance(values[0], _NUMBERS):
            for part in values:
                at = write(model, index, part, at, room)
            return at
        try:
            for start in range(0, len(values), _PIECE):
                _write_piece(model, index, values[start : start + _PIECE], at + start)
            return at + len(values)
        except TypeError:  # It is ragged, or holds what is no number.
            pass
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
