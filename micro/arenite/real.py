"""Real numbers into and out of a model. This allocates, and is imported only when it is used."""

from array import array
from struct import calcsize, unpack, unpack_from

from arenite.values import LAYOUTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arenite.model import Model

_TYPES = {"f": 0x40, "B": 0x11, "H": 0x21, "I": 0x41, "b": 0x12, "h": 0x22, "i": 0x42, "d": 0x83}
"""For each type of array: its width, and the kernel's number for it."""
_CODES = {ord(letter): code for letter, code in _TYPES.items()}
_OBJECTS = 4
_KEPT_FLOATS = 128
_HAS_DOUBLES = 1 + 2.0**-30 > 1
# A built-in name takes some 700 instructions to find.
_len, _type, _id, _list, _tuple, _bytes, _bytearray = len, type, id, list, tuple, bytes, bytearray


def write_array(model: "Model", entry: int, values: "Any", code: int, at: int) -> None:
    clipped = model._call(entry, values, len(values), at << 8 | code)
    if clipped < 0:
        raise ValueError("the input holds NaN, which cannot be quantised")
    model.clipped += clipped


def code_of(values: "Any") -> "int | None":
    """Of a buffer that the kernel can read where it lies."""
    kind = type(values)
    return _TYPES.get(repr(values[:0])[7]) if kind is array else 0x11 if kind in (bytes, bytearray) else None


def _read(view: memoryview, layout: str, scale: float, zero_point: int) -> "list[Any]":
    values = unpack("<%d%s" % (len(view) // calcsize(layout), layout[1]), view)
    return list(array("f", [(each - zero_point) * scale for each in values]) if scale else values)


def _write(model: "Model", index: int, values: "Any", room: int) -> None:
    from arenite.any_values import write

    if (count := write(model, index, values, 0, room)) != room:
        raise ValueError("input %d has %d values, not %d" % (index, room, count))


def _entry(model: "Model", name: str, index: int) -> int:
    return model._facts[name][index] if name in model._facts else 0


class _Output:
    def __init__(self, model: "Model", index: int) -> None:
        view, layout = model._outputs[index], LAYOUTS[model.output_dtype[index]]
        self.width = calcsize(layout)
        self.count = len(view) // self.width
        self.scaling = (
            view,
            layout,
            layout[1] not in "efd" and model.output_scale[index],
            model.output_zero_point[index],
        )
        self.read, self.rank = _entry(model, "read", index), _entry(model, "rank", index)
        self.floats = self.count <= _KEPT_FLOATS and self.read and array("f", bytes(4 * self.count))


class Reals:
    """What `predict` and `top` need of a model, worked out once: each step of bytecode costs hundreds."""

    def __init__(self, model: "Model") -> None:
        self.walk = self.words = None
        if model._lend:
            from arenite.lists import walk_for

            self.walk, self.words = walk_for(model._kernels.address)
        self.inputs = [
            (i, _entry(model, "write", i), len(view) // calcsize(LAYOUTS[model.input_dtype[i]]))
            for i, view in enumerate(model._inputs)
        ]
        self.outputs = [_Output(model, i) for i in range(len(model._outputs))]
        self.rankings = [each.scaling + (each.rank, each.count, each.width) for each in self.outputs]
        self.call, self.best = model._call, array("i", [0])
        model._reals = self

    def predict(self, model: "Model", given: "tuple[Any, ...]") -> "Any":
        if _len(given) != _len(self.inputs):
            raise ValueError("the model has %d inputs, not %d" % (len(self.inputs), len(given)))
        model.clipped = 0
        for index, entry, room in self.inputs:
            values = given[index]
            kind = _type(values) if entry else None
            clipped = -1
            if kind is _list or kind is _tuple:
                if walk := self.walk:
                    walk[4] = 0
                    walk[5] = _id(values)
                    walk[6] = walk[0] + 20
                    walk[7] = 1
                    clipped = self.call(entry, walk, room, _OBJECTS)
            elif kind is array or kind is _bytes or kind is _bytearray:
                code: Any = 0x11
                if kind is array:
                    code = _CODES.get(self.words[_id(values) + 4] & 255) if self.words else code_of(values)
                if code and _len(values) == room:
                    clipped = self.call(entry, values, room, code)
            if clipped < 0:
                _write(model, index, values, room)
            elif clipped:
                model.clipped += clipped
        model.invoke()
        found = []
        for output in self.outputs:
            if output.read:
                values = output.floats or array("f", bytes(4 * output.count))
                self.call(output.read, values, 4 * output.count)
                found.append(_list(values))
            else:
                found.append(_read(*output.scaling))
        return found[0] if _len(found) == 1 else found

    def top(self, labels: "list[str]", k: int, index: int) -> "list[tuple[Any, float]]":
        view, layout, scale, zero_point, rank, count, width = self.rankings[index]
        if rank and k > 0:
            size = 4 if k == 1 else 4 * min(k, count)
            best: Any = self.best if k == 1 else array("i", _bytes(size))
            self.call(rank, best, size)
        else:
            best = _best_first(_read(view, layout, scale, zero_point))[:k]
        found = []
        for i in best:
            score = (view[i] ^ 128) - 128 if layout == "<b" else unpack_from(layout, view, i * width)[0]
            if scale:
                score = (score - zero_point) * scale
                if _HAS_DOUBLES:  # So that it is the number that `predict` gave.
                    score = array("f", (score,))[0]
            found += [(labels[i] if labels and _len(labels) == count else i, score)]
        return found


def _best_first(scores: "list[Any]") -> "list[int]":
    return sorted(range(len(scores)), key=lambda i: (-scores[i], i))
