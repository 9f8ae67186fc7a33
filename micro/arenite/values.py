"""An output's values, and the best of them."""

import struct
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arenite.model import Model

LAYOUTS = {
    "bool": "<B", "int8": "<b", "uint8": "<B", "int16": "<h", "uint16": "<H", "int32": "<i", "uint32": "<I",
    "int64": "<q", "uint64": "<Q", "float16": "<e", "float32": "<f", "float64": "<d",
}  # fmt: skip


class Values:
    """MicroPython cannot cast a memoryview."""

    def __init__(self, view: memoryview, dtype: str) -> None:
        self._view, self._layout = view, LAYOUTS[dtype]
        self._width = struct.calcsize(self._layout)

    def __len__(self) -> int:
        return len(self._view) // self._width

    def __getitem__(self, index: "Any") -> "Any":
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        if not -len(self) <= index < len(self):
            raise IndexError("the output has %d values, and none at %d" % (len(self), index))
        return struct.unpack_from(self._layout, self._view, index * self._width)[0]

    def __iter__(self) -> "Any":
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return repr(self[:])


def reals(model: "Model", index: int) -> "list[float]":
    view = model._outputs[index]
    layout, scale = LAYOUTS[model.output_dtype[index]], model.output_scale[index]
    count = len(view) // struct.calcsize(layout)
    entries = model._facts.get("read")
    if entries and entries[index]:
        floats = array("f", bytes(4 * count))
        model._call(entries[index], floats, 4 * count)
        return list(floats)
    values = struct.unpack("<%d%s" % (count, layout[1]), view)
    zero_point = model.output_zero_point[index]
    return (
        [(each - zero_point) * scale for each in values] if scale and layout[1] not in "efd" else list(values)
    )


def top(model: "Model", k: int, output: int) -> "list[tuple[Any, float]]":
    view, layout = model._outputs[output], LAYOUTS[model.output_dtype[output]]
    width = struct.calcsize(layout)
    count = len(view) // width
    entries = model._facts.get("rank")
    if entries and entries[output] and k > 0:
        best: Any = array("i", bytes(4 * min(k, count)))
        model._call(entries[output], best, 4 * len(best))
    else:
        scores = reals(model, output)
        best = sorted(range(count), key=lambda i: (-scores[i], i))[:k]
    scale, zero_point = layout[1] not in "efd" and model.output_scale[output], model.output_zero_point[output]
    labels = model.labels if len(model.labels) == count else None
    found = []
    for i in best:
        score = struct.unpack_from(layout, view, i * width)[0]
        if scale:
            # Through a float32, so that it is the number that `predict` gave where floats are wider.
            score = array("f", ((score - zero_point) * scale,))[0]
        found.append((labels[i] if labels else i, score))
    return found
