"""How a filter slides over a feature map, and which rows a band of its output touches."""

import functools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from arenite_host.graph.graph import Operator, Shape, Tensor
from arenite_host.program.memory import Access, Buffer
from arenite_host.program.program import Rows


def operands(op: Operator) -> tuple[Tensor, Tensor, Tensor | None]:
    """The input, weights and bias of an operator that multiplies."""
    if op.kind == "TRANSPOSE_CONV":
        return op.input(2), op.input(1), op.optional_input(3)
    return op.input(0), op.input(1), op.optional_input(2)


def positions(size: int, reach: int, stride: int, padding: str) -> int:
    """How many places a filter that spans `reach` elements takes along an axis."""
    return max(-(-(size if padding == "SAME" else size - reach + 1) // stride), 0)


def _padding_before(size: int, reach: int, stride: int, padding: str) -> int:
    return max((positions(size, reach, stride, padding) - 1) * stride + reach - size, 0) // 2


@dataclass(frozen=True)
class Window:
    """Tap (i, j) of output (y, x) is at input row `y * stride_y + i * dilation_y - top`, and so for columns.

    In a transposed convolution, input and output change places in that sentence.
    """

    batches: int
    in_height: int
    in_width: int
    in_channels: int
    out_height: int
    out_width: int
    out_channels: int
    height: int
    width: int
    stride_y: int
    stride_x: int
    dilation_y: int
    dilation_x: int
    top: int
    left: int

    @classmethod
    def of(cls, op: Operator) -> Self:
        """For a convolution of any kind, or a pool."""
        options = op.options
        if op.kind.endswith("POOL_2D"):
            x = op.input(0)
            size, channels = (options["filter_height"], options["filter_width"]), x.shape[3]
        else:
            x, weights, _ = operands(op)
            size = weights.shape[1], weights.shape[2]
            channels = weights.shape[3 if op.kind == "DEPTHWISE_CONV_2D" else 0]
        strides = options["stride_h"], options["stride_w"]
        dilations = options.get("dilation_h_factor", 1), options.get("dilation_w_factor", 1)
        is_transposed = op.kind == "TRANSPOSE_CONV"
        padded = op.output if is_transposed else x
        y_axis, x_axis = (
            (padded.shape[1 + i], (size[i] - 1) * dilations[i] + 1, strides[i], options["padding"])
            for i in range(2)
        )
        top, left = options.get("explicit_padding") or (_padding_before(*y_axis), _padding_before(*x_axis))
        out_size = positions(*y_axis), positions(*x_axis)
        if is_transposed or "explicit_padding" in options:
            out_size = op.output.shape[1], op.output.shape[2]
        batches, height, width, depth = x.shape
        return cls(batches, height, width, depth, *out_size, channels, *size, *strides, *dilations, top, left)

    @property
    def is_one_row(self) -> bool:
        """If so, its transpose describes the same bytes."""
        return (self.in_height, self.out_height, self.height, self.top) == (1, 1, 1, 0)

    def transposed(self) -> "Window":
        return Window(
            self.batches, self.in_width, self.in_height, self.in_channels,
            self.out_width, self.out_height, self.out_channels, self.width, self.height,
            self.stride_x, self.stride_y, self.dilation_x, self.dilation_y, self.left, self.top,
        )  # fmt: skip

    @property
    def overhangs(self) -> bool:
        """Whether any tap falls in the padding."""
        return self.border_share > 0

    @functools.cached_property
    def border_share(self) -> float:
        """The share of the output's pixels that have a tap in the padding."""
        last_y = self.in_height - 1 - (self.height - 1) * self.dilation_y
        last_x = self.in_width - 1 - (self.width - 1) * self.dilation_x
        rows = sum(0 <= y * self.stride_y - self.top <= last_y for y in range(self.out_height))
        columns = sum(0 <= x * self.stride_x - self.left <= last_x for x in range(self.out_width))
        pixels = self.out_height * self.out_width
        return 1 - rows * columns / pixels if pixels else 0

    @property
    def out_shape(self) -> Shape:
        return self.batches, self.out_height, self.out_width, self.out_channels


def matrix_sizes(op: Operator) -> tuple[int, int, int, int]:
    """Rows and columns of a BATCH_MATMUL's left matrices and then its right ones, after any adjoint."""
    left, right = (
        tensor.shape[-2:][:: -1 if op.options.get(adjoint) else 1]
        for tensor, adjoint in ((op.input(0), "adjoint_lhs"), (op.input(1), "adjoint_rhs"))
    )
    return left[0], left[1], right[0], right[1]


def share(whole: Access, index: int, count: int, length: int = 1) -> Access:
    """One of `count` equal parts, such as an item of a batch; or `length` of them, from that one on."""
    size = whole.size // count
    return whole.part(index * size, length * size)


def paired_matrices(op: Operator) -> list[tuple[int, int]]:
    """For each matrix of a BATCH_MATMUL's output, the numbers of the two that make it."""
    lefts, rights = (np.arange(math.prod(t.shape[:-2])).reshape(t.shape[:-2]) for t in op.present_inputs)
    return [(int(i), int(j)) for i, j in np.broadcast(lefts, rights)]


@dataclass(frozen=True)
class Bands:
    """One image's output rows, in the bands that the planner counts as rows."""

    window: Window
    src: Access
    dst: Access
    height: int
    least: int = 1
    """A last band with fewer rows than this joins the one before."""

    @property
    def count(self) -> int:
        return max((self.window.out_height + self.height - self.least) // self.height, 1)

    def out_rows(self, bands: range) -> range:
        stop = self.window.out_height if bands.stop == self.count else bands.stop * self.height
        return range(bands.start * self.height, stop)

    def reach(self, out_rows: range) -> range:
        """The input rows under these, those in the padding too."""
        window = self.window
        last = (out_rows.stop - 1) * window.stride_y + (window.height - 1) * window.dilation_y
        return range(out_rows.start * window.stride_y - window.top, last + 1 - window.top)

    def in_rows(self, out_rows: range) -> range:
        reach = self.reach(out_rows)
        return range(*(min(max(end, 0), self.window.in_height) for end in (reach.start, reach.stop)))

    def read(self, out_rows: range) -> Access:
        rows, row_bytes = self.in_rows(out_rows), self.src.size // self.window.in_height
        return self.src.part(rows.start * row_bytes, len(rows) * row_bytes)

    def written(self, out_rows: range) -> Access:
        row_bytes = self.dst.size // self.window.out_height
        return self.dst.part(out_rows.start * row_bytes, len(out_rows) * row_bytes)

    def inputs(self) -> list[Rows]:
        if not isinstance(self.src.memory, Buffer):
            return []
        return [Rows(self.src.memory, lambda bands: _span(self.read(self.out_rows(bands))))]

    def output(self) -> Rows:
        assert isinstance(self.dst.memory, Buffer)
        return Rows(self.dst.memory, lambda bands: _span(self.written(self.out_rows(bands))))


def _span(access: Access) -> range:
    return range(access.start, access.stop)


def of_channels(pixels: Access, pixel_bytes: int, start: int, stop: int) -> Access:
    """These bytes of each pixel."""
    if stop - start == pixel_bytes or not pixels.size:
        return pixels
    return pixels.part(start, stop - start, pixels.size // pixel_bytes, pixel_bytes)
