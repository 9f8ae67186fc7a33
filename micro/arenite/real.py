"""Real numbers into a model, a piece at a time. This allocates, and is imported only when it is used."""

from array import array

from arenite.values import reals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arenite.model import Model

_PIECE = 256
_TYPES = {"f": 0, "d": 1, "b": 2, "B": 3, "h": 4, "H": 5, "i": 6, "I": 7}
"""The kernel's number for each type of array."""
_WIDTHS = b"\4\x08\1\1\2\2\4\4"


def _type_of(values: "Any") -> "int | None":
    """Of a buffer that the kernel can read where it lies."""
    kind = type(values)
    if kind is bytes or kind is bytearray:
        return 3
    if kind is array:
        return _TYPES.get(repr(values[:0])[7])
    return None


def _write(model: "Model", index: int, values: "Any", at: int, room: int) -> int:
    """Writes from position `at`, unless that would pass `room`. Gives the position after."""
    entries = model._facts.get("write")
    entry = entries and entries[index]
    if not entry:
        return _write_slowly(model, index, values, at, room)
    code = _type_of(values)
    if code is None:
        first, each, depth = values, 1, 0
        while type(first) in (list, tuple) and first:
            each *= len(first) if depth else 1
            first, depth = first[0], depth + 1
        if not depth:
            return _write_slowly(model, index, values, at, room)
        if each > _PIECE or type(first) not in (int, float, bool):
            for part in values:
                at = _write(model, index, part, at, room)
            return at
        each = _PIECE // each
        for start in range(0, len(values), each):
            piece = flat = values[start : start + each]
            try:
                for _ in range(depth - 1):
                    rows, flat = flat, []
                    any(map(flat.extend, rows))
                flat = array("f", flat)
            except (TypeError, OverflowError):  # It is ragged, or holds what is no number.
                at = _write_slowly(model, index, piece, at, room)
            else:
                at = write_array(model, entry, flat, 0, at, room)
        return at
    return write_array(model, entry, values, code, at, room)


def write_array(model: "Model", entry: int, values: "Any", code: int, at: int, room: int) -> int:
    end = at + len(values)
    if end <= room:
        clipped = model._call(entry, values, len(values) * _WIDTHS[code], 8 * at + code)
        if clipped < 0:
            raise ValueError("the input holds NaN, which cannot be quantised")
        model.clipped += clipped
    return end


def _write_slowly(model: "Model", index: int, values: "Any", at: int, room: int) -> int:
    from arenite.any_values import write

    return write(model, index, values, at, room)


def predict(model: "Model", inputs: "tuple[Any, ...]") -> "Any":
    if len(inputs) != len(model._inputs):
        raise ValueError("the model has %d inputs, not %d" % (len(model._inputs), len(inputs)))
    model.clipped = 0
    for index in range(len(inputs)):
        room = 1
        for size in model.input_shape[index]:
            room *= size
        count = _write(model, index, inputs[index], 0, room)
        if count != room:
            raise ValueError("input %d has %d values, not %d" % (index, room, count))
    model.invoke()
    if len(model._outputs) == 1:
        return reals(model, 0)
    return [reals(model, index) for index in range(len(model._outputs))]
