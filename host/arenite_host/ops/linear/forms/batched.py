"""The forms that are a micro-kernel for kernels/batches.py, which takes a channel down a batch of pixels."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import ClassVar, Self

import numpy as np

from arenite.kernels.linear import batches, matmul
from arenite_host.ops.linear.forms.form import Form, Part
from arenite_host.ops.linear.gathering import gathering, row_step, windows_of
from arenite_host.ops.linear.product import Product
from arenite_host.program.memory import WORD, round_up
from arenite_host.program.operations import Operations, loop
from arenite_host.program.program import Argument, Kernel

_FEW_PIXELS = 4


def can_scale_sums(layer: Product, gain: int) -> bool:
    """A word holds 2**gain times every sum that any input can give."""
    reach = layer.sums.reach - layer.rounding.origin[:, None]
    return bool(np.abs(reach).max() < 1 << 31 - gain)


@dataclass(frozen=True)
class Batched(Form):
    pixels: int

    batch_bytes: ClassVar[tuple[int, ...]] = 768, 1280
    """The sizes of batch that are priced. Deep layers may also have a few pixels, in twice the last."""
    sum_bytes: ClassVar[int] = 0
    """The scratch that a pixel takes besides its row."""

    @classmethod
    @abstractmethod
    def is_possible(cls, layer: Product) -> bool: ...

    @property
    @abstractmethod
    def micro(self) -> ModuleType: ...

    @property
    @abstractmethod
    def shape(self) -> batches.Shape: ...

    @property
    @abstractmethod
    def row_bytes(self) -> int: ...

    @property
    @abstractmethod
    def packing(self) -> Operations:
        """Of a pixel."""

    @property
    @abstractmethod
    def each_channel(self) -> Operations:
        """Once for a batch."""

    @property
    @abstractmethod
    def each_sum(self) -> Operations: ...

    @classmethod
    def candidates(cls, layer: Product) -> Iterator[Self]:
        if cls.is_possible(layer):
            width, row_bytes = layer.window.out_width, cls(layer, _FEW_PIXELS).row_bytes + cls.sum_bytes
            fitting = [size // row_bytes for size in cls.batch_bytes]
            fitting.append(min(2 * cls.batch_bytes[-1] // row_bytes, _FEW_PIXELS))
            counts = [min(max(count, 1), layer.window.out_height * width) for count in fitting]
            # Whole rows, or equal parts of one, since a call has whole rows.
            even = [n - n % width if n >= width else -(-width // -(-width // n)) for n in counts]
            yield from (cls(layer, pixels) for pixels in dict.fromkeys(even))

    @property
    def words(self) -> int:
        return round_up(self.layer.depth) // WORD

    @property
    def gathers(self) -> bool:
        step = row_step(self.layer.window)
        return step is None or step % WORD != 0 or self.layer.depth % WORD != 0

    @property
    def band_height(self) -> int:
        return max(self.pixels // self.layer.window.out_width, 1)

    @property
    def each_output(self) -> Operations:
        return self.each_sum + self.layer.rounding.operations + Operations(stores=1, alu=1)

    def operations(self, rows: int, channels: int) -> Operations:
        pixels = rows * self.layer.window.out_width
        pixel = self.each_output * channels + loop(3)
        if self.gathers:
            pixel += gathering(self.layer, WORD * self.words)
        if not (self.gathers and self.shape.is_raw):
            pixel += self.packing
        batch = (self.each_channel + Operations(loads=8, alu=4) + loop()) * channels + loop(4) * 4
        return pixel * pixels + batch * -(-pixels // self.pixels) + loop(8) * 8

    @property
    def code(self) -> float:
        return 150 + 100 * self.gathers

    @property
    def kernel(self) -> Kernel:
        return batches.convolve_batches if self.gathers else batches.multiply_batches

    def arguments(self, part: Part) -> dict[str, Argument]:
        layer, window, row_words = self.layer, self.layer.window, self.row_bytes // WORD
        arguments: dict[str, Argument] = {
            "src": part.src,
            "dst": part.dst,
            "batch": {
                "rows": part.scratch,
                "row_words": row_words,
                "most_pixels": self.pixels,
                "spare": row_words * self.pixels,
            },
            "weights": {"channels": part.weights, "count": len(part.channels)},
            "micro": self.micro,
            "shape": self.shape,
            "output": matmul.Output(
                pixels=len(part.rows) * window.out_width,
                pixel_bytes=window.out_channels * layer.output_bytes,
                value_bytes=layer.output_bytes,
                rounding=layer.rounding.record(),
            ),
        }
        if self.gathers:
            return arguments | {"windows": windows_of(layer, WORD * self.words, part.in_rows, part.top)}
        return arguments | {"row_step": row_step(window) or 0}
