"""An output's values, in their own type."""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LAYOUTS = {
    "bool": "<B", "int8": "<b", "uint8": "<B", "int16": "<h", "uint16": "<H", "int32": "<i", "uint32": "<I",
    "int64": "<q", "uint64": "<Q", "float16": "<e", "float32": "<f", "float64": "<d",
}  # fmt: skip


def limits(layout: str) -> "tuple[int, int] | None":
    """None for floats."""
    if layout[1] in "efd":
        return None
    bits = 8 * struct.calcsize(layout)
    low = -(1 << bits - 1) if layout.islower() else 0
    return low, low + (1 << bits) - 1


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
