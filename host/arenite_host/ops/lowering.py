"""What an operator's `lower` function builds its part of a program with."""

import operator
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from arenite.kernels import basic
from arenite.kernels.history import make_room
from arenite_host.chips import Target
from arenite_host.graph.graph import Array, Graph, Operator, Shape, Tensor
from arenite_host.program.memory import WORD, Access, Buffer, constant
from arenite_host.program.program import Argument, Call, Fault, Item, Kernel, Label, RowLayer, Rows

_Found = TypeVar("_Found")
_FLAT_ROW = 256
"""Elements in a row of a tensor that is not a feature map."""


def array_constant(values: Array) -> Access:
    return constant(np.ascontiguousarray(values).tobytes())


def copy_call(src: Access, dst: Access) -> Call:
    """Copy one run of bytes, at any alignment, to another that it does not overlap."""
    return Call(basic.copy_bytes, {"src": src, "dst": dst, "count": src.size}, work=src.size + 50)


def even_rows(whole: Access, row_bytes: int, stride: int = 1, window: int = 1, top: int = 0) -> list[Rows]:
    """Output row r touches `window` rows of `whole`, from row `r * stride - top`. A constant has no Rows."""
    if not isinstance(whole.memory, Buffer):
        return []

    def span(rows: range) -> range:
        ends = rows.start * stride - top, (rows.stop - 1) * stride - top + window
        return range(*(whole.start + min(max(end * row_bytes, 0), whole.size) for end in ends))

    return [Rows(whole.memory, span)]


class Once(Protocol):
    """Calls a function with an operator, and may remember what it gave."""

    def __call__(self, function: Callable[[Operator], _Found], op: Operator, /) -> _Found: ...


class Lowering:
    """Every tensor starts on a word boundary. Sizes and offsets are in bytes unless they say otherwise."""

    def __init__(
        self,
        target: Target,
        lower_operator: Callable[[Operator, "Lowering"], None],
        fresh_operators: Container[Operator] = (),
        once: Once = operator.call,
    ) -> None:
        self.target = target
        self.once = once
        """For read-only results that do not depend on the target, so that a job's targets share them."""
        self.items: list[Item] = []
        self.reset_items: list[Item] = []
        self.fresh_items: list[Item] = []
        """What starts the state of `fresh_operators`. It is to run before them, in every inference."""
        self.starting_items = self.reset_items
        """Whichever of the two starts the state of the operator in hand."""
        self.places: dict[Tensor, Access] = {}
        self.fault_value: Access | None = None
        self.shared: dict[Hashable, Any] = {}
        """For operators that must find each other, such as those on one resource variable."""
        self.uses = Counter[bytes]()
        """How many of the model's operators take each constant."""
        self._lower_operator, self._fresh_operators = lower_operator, fresh_operators

    def apart(self) -> "Lowering":
        """A lowering for work that is done in other memory."""
        return Lowering(self.target, self._lower_operator)

    def _place(self, tensor: Tensor) -> Access:
        if tensor not in self.places:
            is_state = tensor.is_variable and self.starting_items is self.reset_items
            self.places[tensor] = Access(Buffer(tensor.name, tensor.nbytes, is_state), 0, tensor.nbytes)
            if tensor.is_variable:
                # TFLite Micro starts int8 variables at their zero point, and all others at zero.
                with self.on_reset():
                    self.fill(self.write(tensor), tensor.zero_point if tensor.dtype == np.int8 else 0)
        return self.places[tensor]

    def read(self, tensor: Tensor) -> Access:
        """All of a tensor, constant or not; `.part()` narrows it."""
        if tensor.data is not None:
            return array_constant(tensor.data)
        return replace(self._place(tensor), reads=True)

    def write(self, tensor: Tensor) -> Access:
        """The kernel may read back what it has written, but nothing older."""
        return replace(self._place(tensor), writes=True)

    def update(self, tensor: Tensor) -> Access:
        return replace(self._place(tensor), reads=True, writes=True)

    def scratch(self, size: int, alignment: int = WORD) -> Access:
        """Room for one call, or one row layer, to work in."""
        return Access(Buffer("scratch", size, alignment=alignment), 0, size, writes=True)

    def temporary(self, shape: Shape, dtype: DTypeLike) -> Tensor:
        """A tensor to pass from one call to another."""
        return Tensor("temporary", np.dtype(dtype), shape)

    def state(self, shape: Shape, dtype: DTypeLike) -> Tensor:
        """A tensor that lasts between inferences. `reset()` zeroes it, then runs what `on_reset` adds."""
        return Tensor("state", np.dtype(dtype), shape, is_variable=True)

    def call(self, kernel: Kernel, work: int = 0, **arguments: Argument) -> None:
        """Add a call. Split work of more than STEP_WORK instructions, since nothing interrupts a call."""
        self.add(Call(kernel, arguments, work))

    def add(self, item: Item) -> None:
        self.items.append(item)

    def copy(self, src: Access, dst: Access) -> None:
        """Where a whole buffer is copied into part of another, the planner may build it there instead."""
        if src.size:
            self.add(copy_call(src, dst))

    def fill(self, dst: Access, byte: int) -> None:
        if dst.size:
            self.call(basic.fill_bytes, dst.size + 50, dst=dst, count=dst.size, byte=byte & 0xFF)

    def view(self, output: Tensor, source: Tensor, start: int = 0) -> None:
        """`output` is the bytes of `source` from `start` on. It shares them where that is safe."""
        if source.is_constant or source.is_variable or start % WORD or output in self.places:
            self.copy(self.read(source).part(start, output.nbytes), self.write(output))
        else:
            self.places[output] = self._place(source).part(start, output.nbytes)

    def pointwise(
        self,
        kernel: Kernel,
        dst: Tensor,
        sources: Mapping[str, Tensor],
        work_each: int,
        **arguments: Argument,
    ) -> None:
        """Add `kernel(dst=, count=, **sources, **arguments)` over tensors of `count` elements each.

        The kernel must go forwards, and read element i of each source before it writes element i, since it
        may run in place. It is called on parts of the tensors, which are aligned only to their elements.
        """
        if not dst.size:
            return
        row = dst.size // dst.shape[1] if dst.is_feature_map and dst.shape[1] > 1 else _FLAT_ROW
        wholes = {name: (self.read(tensor), tensor.dtype.itemsize) for name, tensor in sources.items()}
        inputs = [rows for whole, width in wholes.values() for rows in even_rows(whole, row * width)]
        in_place = all(width == dst.dtype.itemsize for _, width in wholes.values())
        wholes["dst"] = self.write(dst), dst.dtype.itemsize

        def emit(rows: range, _channels: range) -> list[Call]:
            first = rows.start * row
            count = min(rows.stop * row, dst.size) - first
            parts = {
                name: whole.part(first * width, count * width) for name, (whole, width) in wholes.items()
            }
            return [Call(kernel, {**parts, "count": count, **arguments}, count * work_each + 50, in_place)]

        (output,) = even_rows(self.write(dst), row * dst.dtype.itemsize)
        self.add(RowLayer(inputs, output, -(-dst.size // row), emit, dst.size * work_each, in_place=in_place))

    def fault(self, message: str) -> dict[str, Argument]:
        """The arguments `report` and `fault` of a kernel that checks values as it runs.

        To raise ValueError(message), with the value in place of `{}`, the kernel stores that value
        in `report[0]` and returns `fault`. Otherwise it returns 0.
        """
        with self._starting_in(self.reset_items):  # It is read after the inference has ended.
            self.fault_value = self.fault_value or self.write(self.state((1,), np.int32))
        return {"report": self.fault_value, "fault": Fault(message)}

    def jump(self, label: Label) -> None:
        """`add(label)` marks the place."""
        self.call(basic.jump, label=label)

    def jump_if_zero(self, byte: Access, label: Label) -> None:
        self.call(basic.jump_if_zero, flag=byte, label=label)

    def lower_graph(self, graph: Graph) -> None:
        """Add a subgraph's operators. Write its inputs before, and read its outputs after."""
        for op in graph.operators:
            for tensor in op.outputs:
                self.places.pop(tensor, None)  # A subgraph may be lowered more than once.
            self.lower_operator(op)

    def lower_operator(self, op: Operator) -> None:
        with self._starting_in(self.fresh_items if op in self._fresh_operators else self.reset_items):
            self._lower_operator(op, self)

    @contextmanager
    def _starting_in(self, items: list[Item]) -> Iterator[None]:
        outer, self.starting_items = self.starting_items, items
        try:
            yield
        finally:
            self.starting_items = outer

    @contextmanager
    def on_reset(self) -> Iterator[None]:
        """What is added inside starts state: on loading and reset, or before a fresh operator."""
        outer, self.items = self.items, self.starting_items
        try:
            yield
        finally:
            self.items = outer


def element_kind(dtype: DTypeLike) -> int:
    """One of the constants in `arenite.kernels.element_types`."""
    dtype = np.dtype(dtype)
    return -dtype.itemsize if dtype.kind == "u" else dtype.itemsize


def next_row(ctx: Lowering, history: Tensor, rows: int = 1) -> Access:
    """Drop the oldest row or rows of a history. The caller writes the newest."""
    step = history.nbytes // history.shape[0] * rows
    if step < history.nbytes:
        moving = {"data": ctx.update(history), "size": history.nbytes, "step": step}
        ctx.call(make_room, history.nbytes + 50, history=moving)
    return ctx.write(history).part(history.nbytes - step, step)
