"""The most recent samples of a sensor, as a model's input."""

import struct

from arenite.any_values import limits
from arenite.values import LAYOUTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arenite.model import Model


class SlidingWindow:
    """The input's first axis longer than 1 is time, and the rest of it is one sample.

    Neither `push` nor `copy_to_input` allocates.
    """

    def __init__(self, model: "Model", input: int = 0) -> None:
        self._input = model.input(input)
        self._layout = LAYOUTS[model.input_dtype[input]]
        self._width = struct.calcsize(self._layout)
        self._limits = limits(self._layout)
        self._length = 1
        for size in model.input_shape[input]:
            if self._length == 1:
                self._length = size
        self._sample_bytes = len(self._input) // self._length
        # The model may overwrite its input, so the samples are kept apart from it.
        self._samples = [bytearray(self._sample_bytes) for _ in range(self._length)]
        self._sample_layout = "%ds" % self._sample_bytes
        self._oldest = 0
        self.is_full = False

    def push(self, sample: "Any") -> None:
        """Adds one sample: a sequence of numbers of the input's type, which are clipped to its range."""
        count = self._sample_bytes // self._width
        if len(sample) != count:
            raise ValueError("a sample has %d values, not %d" % (count, len(sample)))
        for i in range(count):
            value = min(max(sample[i], self._limits[0]), self._limits[1]) if self._limits else sample[i]
            struct.pack_into(self._layout, self._samples[self._oldest], i * self._width, value)
        self._oldest = (self._oldest + 1) % self._length
        self.is_full = self.is_full or self._oldest == 0

    def copy_to_input(self) -> None:
        """Oldest first."""
        for i in range(self._length):
            sample = self._samples[(self._oldest + i) % self._length]
            struct.pack_into(self._sample_layout, self._input, i * self._sample_bytes, sample)
