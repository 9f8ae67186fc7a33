"""Real numbers into and out of a model. This allocates, and is imported only when it is used."""

from array import array
from struct import calcsize, unpack, unpack_from

from arenite.values import LAYOUTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arenite.model import Model

_PIECE = 256
"""The most values of a list that are converted at once."""
_TYPES = {"f": 0, "d": 1, "b": 2, "B": 3, "h": 4, "H": 5, "i": 6, "I": 7}
"""The kernel's number for each type of array."""
_WIDTHS = 4, 8, 1, 1, 2, 2, 4, 4
_HAS_DOUBLES = 1 + 2.0**-30 > 1


def write_array(model: "Model", entry: int, values: "Any", code: int, at: int) -> None:
    clipped = model._call(entry, values, len(values) * _WIDTHS[code], 8 * at + code)
    if clipped < 0:
        raise ValueError("the input holds NaN, which cannot be quantised")
    model.clipped += clipped


def _write_slowly(model: "Model", index: int, values: "Any", at: int, room: int) -> int:
    from arenite.any_values import write

    return write(model, index, values, at, room)


def _write_lists(model: "Model", index: int, entry: int, values: "Any", at: int, room: int) -> int:
    """Writes from position `at`, but not past `room`. Gives the position after."""
    first, each, depth = values[0], 1, 0
    while (kind := type(first)) is list or kind is tuple:
        if not first:
            break
        first, each, depth = first[0], each * len(first), depth + 1
    if each > _PIECE or (kind is not float and kind is not int):
        for part in values:
            at = _write(model, index, entry, part, at, room)
        return at
    each = _PIECE // each
    for start in range(0, len(values), each):
        piece = flat = values[start : start + each]
        try:
            for _ in range(depth):
                rows, flat = flat, []
                any(map(flat.extend, rows))
            flat = array("f", flat)
        except (TypeError, OverflowError):  # It is ragged, or holds what is no number.
            at = _write_slowly(model, index, piece, at, room)
        else:
            if at + len(flat) <= room:
                write_array(model, entry, flat, 0, at)
            at += len(flat)
    return at


def _write(model: "Model", index: int, entry: int, values: "Any", at: int, room: int) -> int:
    kind = type(values)
    if (kind is list or kind is tuple) and values:
        return _write_lists(model, index, entry, values, at, room)
    code = _TYPES.get(repr(values[:0])[7]) if kind is array else 3 if kind in (bytes, bytearray) else None
    if code is None:
        return _write_slowly(model, index, values, at, room)
    if at + len(values) <= room:
        write_array(model, entry, values, code, at)
    return at + len(values)


class Reals:
    """What `predict` and `top` need of a model, worked out once: bytecode is slow."""

    def __init__(self, model: "Model") -> None:
        def entry(name: str, index: int) -> int:
            return model._facts[name][index] if name in model._facts else 0

        self.inputs, self.outputs = [], []
        for i, view in enumerate(model._inputs):
            self.inputs.append((i, entry("write", i), len(view) // calcsize(LAYOUTS[model.input_dtype[i]])))
        for i, view in enumerate(model._outputs):
            layout = LAYOUTS[model.output_dtype[i]]
            scale = layout[1] not in "efd" and model.output_scale[i]
            count, width = len(view) // calcsize(layout), calcsize(layout)
            scaling = view, layout, width, scale, model.output_zero_point[i]
            self.outputs.append((count, entry("read", i), entry("rank", i), scaling))
        model._reals = self

    def predict(self, model: "Model", inputs: "tuple[Any, ...]") -> "Any":
        if len(inputs) != len(self.inputs):
            raise ValueError("the model has %d inputs, not %d" % (len(self.inputs), len(inputs)))
        model.clipped = 0
        for index, entry, room in self.inputs:
            values = inputs[index]
            if entry:
                count = _write(model, index, entry, values, 0, room)
            else:
                count = _write_slowly(model, index, values, 0, room)
            if count != room:
                raise ValueError("input %d has %d values, not %d" % (index, room, count))
        model.invoke()
        outputs = []
        for count, entry, _, scaling in self.outputs:
            if entry:
                floats = array("f", bytearray(4 * count))
                model._call(entry, floats, 4 * count)
                outputs.append(list(floats))
            else:
                outputs.append(_read(count, scaling))
        return outputs[0] if len(outputs) == 1 else outputs

    def top(self, model: "Model", k: int, output: int) -> "list[tuple[Any, float]]":
        count, _, entry, scaling = self.outputs[output]
        if entry and k > 0:
            size = 4 * (k if k < count else count)
            best: Any = array("i", bytearray(size))
            model._call(entry, best, size)
        else:
            scores = _read(count, scaling)
            best = sorted(range(count), key=lambda i: (-scores[i], i))[:k]
        view, layout, width, scale, zero_point = scaling
        labels = model.labels
        is_named = len(labels) == count
        found = []
        for i in best:
            score = unpack_from(layout, view, i * width)[0]
            if scale:
                score = (score - zero_point) * scale
                if _HAS_DOUBLES:  # So that it is the number that `predict` gave.
                    score = array("f", (score,))[0]
            found.append((labels[i] if is_named else i, score))
        return found


def _read(count: int, scaling: "Any") -> "list[Any]":
    view, layout, _, scale, zero_point = scaling
    values = unpack("<%d%s" % (count, layout[1]), view)
    return list(array("f", [(each - zero_point) * scale for each in values]) if scale else values)
