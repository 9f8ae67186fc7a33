"""A model that is loaded on a serial board."""

import hashlib
import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from arenite_host.boards.board import OutOfRam, Session
from arenite_host.boards.link.channel import Channel, RemoteError
from arenite_host.codegen.backend import backend_of
from arenite_host.compiler.compiled import CompiledModel, Trace
from arenite_host.errors import BoardError, InputError, UsageError
from arenite_host.graph.graph import Array

# Nothing shows that a board is alive during `invoke()`, so a model that might keep a slow board silent for
# seconds is run step by step. This is a generous cost for one multiply-accumulate or byte of output.
_OPERATIONS_PER_UNIT = 10
_LONGEST_INVOKE_INSTRUCTIONS = 300_000_000
_PROMPTLY_LOADED_BYTES = 1 << 20
"""Loading is silent too, and reads the image twice. Each so many bytes of it may take the usual time-out."""
_PIECE_BYTES = 2048
_PERIOD = 251  # a prime, so that it lines up with no row or pixel


def repeating(value: Array) -> Array:
    """The first few elements over and over: an input of any size that is sent in a frame or two."""
    return np.resize(value.ravel()[:_PERIOD], value.shape)


class SerialSession(Session):
    def __init__(self, channel: Channel, model: CompiledModel, has_watchdog: bool) -> None:
        self._channel = channel
        self._model = model
        self._locks_heap = not backend_of(model.target).is_interpreted
        self._is_stepped = has_watchdog or _may_be_slow(model)

    def load(self, image: str, library: str, precedence: int) -> None:
        """`library` joins sys.path at index `precedence`."""
        self.heap_used()  # so that the request to load is not left in the middle of the free heap
        slowness = math.ceil(len(self._model.image) / _PROMPTLY_LOADED_BYTES)
        try:
            self.heap_held = self._channel.call("load", image, library, precedence, slowness=slowness)
        except RemoteError as error:
            if error.kind == "MemoryError":
                raise OutOfRam(self._model) from None
            raise BoardError(f"the board could not load the model: {error.kind}: {error.detail}") from None

    def heap_used(self) -> int:
        """`gc.mem_alloc()` after a collection."""
        return int(self._channel.call("heap")[0])

    def run(self, inputs: Sequence[Array] | None) -> list[Array]:
        if inputs is not None:
            self._send(inputs)
        self.elapsed_us = self._compute("advance", True, None) if self._is_stepped else self._compute("timed")
        return [
            info.from_bytes(self._channel.fetch("peek", index, 0, info.nbytes))
            for index, info in enumerate(self._model.outputs)
        ]

    def trace(self, inputs: Sequence[Array]) -> dict[int, Array]:
        trace = self._start_stepping(inputs)
        pieces = []
        for step, taps in groupby(trace.taps, lambda tap: tap.step):
            self._compute("advance", False, step + 1)
            pieces += [self._channel.fetch("peek", None, tap.address, tap.size) for tap in taps]
        self._compute("advance", False, None)
        return trace.assemble(pieces)

    def profile(self, inputs: Sequence[Array]) -> list[float]:
        trace = self._start_stepping(inputs)
        elapsed_us = [0.0] * len(self._model.layers)
        stop = 0
        for layer, steps in groupby(trace.step_layers):
            stop += len(list(steps))
            elapsed_us[layer] += self._compute("advance", False, stop)
        return elapsed_us

    def feed(self, data: bytes, unit: int) -> bool:
        size, is_due = max(_PIECE_BYTES // unit, 1) * unit, False
        for start in range(0, len(data), size):
            self._channel.lend(data[start : start + size])
            is_due = self._channel.call("ask", "feed")
        return is_due

    def was_fed(self, expected: Array) -> bool:
        return bool(self._channel.call("digest", None) == hashlib.sha256(expected.tobytes()).digest())

    def forget_fed(self) -> None:
        self._channel.call("ask", "restart")

    def decode(self, name: str, *arguments: int) -> Any:
        return self._channel.call("ask", name, *arguments)

    def self_test(self) -> bool:
        return bool(self._channel.call("ask", "self_test"))

    def reset(self) -> None:
        self._channel.call("ask", "reset")

    def _start_stepping(self, inputs: Sequence[Array]) -> Trace:
        if self._model.trace is None:
            raise UsageError("only a model that was compiled for it can be watched layer by layer.")
        self._send(inputs)
        self._compute("advance", True, 0)
        return self._model.trace

    def _send(self, inputs: Sequence[Array]) -> None:
        found = [(value.dtype.name, value.size) for value in inputs]
        wanted = [(info.dtype, int(np.prod(info.shape))) for info in self._model.inputs]
        if found != wanted:
            raise InputError(f"the inputs' types and sizes are {found}, but the model takes {wanted}.")
        for index, value in enumerate(inputs):
            self._channel.call("select_input", index)
            data = value.tobytes()
            if value.size > _PERIOD and data == repeating(value).tobytes():
                self._channel.send(data[: _PERIOD * value.itemsize])
                self._channel.call("repeat")
            else:
                self._channel.send(data)

    def _compute(self, method: str, *arguments: object) -> int:
        try:
            return int(self._channel.call(method, self._locks_heap, *arguments))
        except RemoteError as error:
            if error.kind == "ValueError":
                raise InputError(error.detail) from None
            raise


def _may_be_slow(model: CompiledModel) -> bool:
    if backend_of(model.target).is_interpreted or any(layer.kind == "WHILE" for layer in model.layers):
        return True
    units = model.macs + sum(int(np.prod(layer.output_shape)) for layer in model.layers)
    return units * _OPERATIONS_PER_UNIT * model.target.cpu.timings.arithmetic > _LONGEST_INVOKE_INSTRUCTIONS
