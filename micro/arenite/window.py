"""The most recent samples of a sensor, as a model's input."""

import io
import struct
from array import array

from arenite.interpreter import IS_MICROPYTHON
from arenite.values import LAYOUTS, limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arenite.model import Model

_ONE_FLOAT = 0x40
"""As `arenite.real` tells the kernel of an array of them."""


class SlidingWindow:
    """The input's first axis longer than 1 is time, and the rest of it is one sample.

    Neither `push` nor `copy_to_input` allocates.
    """

    def __init__(self, model: "Model", input: int = 0) -> None:
        self._model, self._index, self._input = model, input, model.input(input)
        self._layout = LAYOUTS[model.input_dtype[input]]
        self._width = struct.calcsize(self._layout)
        self._limits = limits(self._layout)
        length = 1
        for size in model.input_shape[input]:
            if length == 1:
                length = size
        self._sample = bytearray(len(self._input) // length)
        self._real = array("f", [0])
        self._entry = model._facts["write"][input] if "write" in model._facts else 0
        # The model may overwrite its input, so the samples are kept apart from it. Each is there twice,
        # so that every window lies in one piece.
        self._ring = io.BytesIO()
        self._ring.write(bytes(2 * len(self._input)))
        self._oldest = 0
        self.is_full = False

    def _stored(self, real: float) -> int:
        """By the kernel of `predict`, which writes to the input; what was there is put back."""
        model, view, last = self._model, self._input, self._width - 1
        if real != real:
            raise ValueError("the sample holds NaN, which cannot be quantised")
        if not self._entry:
            steps = min(max(real / (model.input_scale[self._index] or 1), -1e19), 1e19)
            return int(steps + (0.5 if steps >= 0 else -0.5)) + model.input_zero_point[self._index]
        self._real[0] = real
        low, high = view[0], view[last]
        model._call(self._entry, self._real, 1, _ONE_FLOAT)
        sign = 128 if self._layout != "<B" else 0
        value = (view[last] ^ sign) - sign << 8 * last | (view[0] if last else 0)
        view[0], view[last] = low, high
        return value

    def push(self, sample: "Any") -> None:
        """Adds one sample. A float is a real value, and an integer a stored one. Both are clipped."""
        count = len(self._sample) // self._width
        if len(sample) != count:
            raise ValueError("a sample has %d values, not %d" % (count, len(sample)))
        for i in range(count):
            value = sample[i]
            if self._limits:
                if isinstance(value, float) or not (IS_MICROPYTHON or hasattr(value, "__index__")):
                    value = self._stored(value)
                value = min(max(value, self._limits[0]), self._limits[1])
            struct.pack_into(self._layout, self._sample, i * self._width, value)
        for lap in range(2):
            self._ring.seek(self._oldest + lap * len(self._input))
            self._ring.write(self._sample)
        self._oldest = (self._oldest + len(self._sample)) % len(self._input)
        self.is_full = self.is_full or self._oldest == 0

    def copy_to_input(self) -> None:
        """Oldest first."""
        self._ring.seek(self._oldest)
        self._ring.readinto(self._input)
