"""Runs Xtensa machine code on the host, as strictly as the chip that it is for."""

import functools
import struct
from collections.abc import Callable
from typing import Any

from arenite_host.codegen import ir
from arenite_host.codegen.backends.xtensa.semantics import HELPERS, ChipFault
from arenite_host.codegen.backends.xtensa.translation import Translation
from arenite_host.codegen.machine import Count, Machine
from arenite_host.program.memory import WORD, round_up
from arenite_host.program.target import Target

_GAP = 0x1000
"""Between the parts of memory, so that a stray access is in none of them. The stack is as large."""


class _Stopped(Exception):
    pass


class Simulator(Machine):
    """While it is watched, it also refuses misaligned accesses, and all but loads of words from code."""

    def __init__(self, target: Target, code: bytes, image: bytes, arena_bytes: int) -> None:
        self._target = target
        self.stack = range(_GAP, 2 * _GAP)
        self.code = range(3 * _GAP, 3 * _GAP + len(code))
        self.image = round_up(self.code.stop, _GAP) + _GAP
        self.arena = round_up(self.image + len(image), _GAP) + _GAP
        self._memory = bytearray(round_up(self.arena + arena_bytes, _GAP) + _GAP)
        self.write(self.code.start, code)
        self.write(self.image, image)
        self._totals = [0, 0]
        self._is_counting = False
        self._allows: Callable[[bool, int, int], bool] | None = None
        self._routine = functools.cache(self._translate)

    def _translate(self, entry: int) -> Callable[..., int]:
        options = self._target.instruction_set.features.split(",")
        translation = Translation(self._memory, entry, options, self._target.cpu.timings)
        view = memoryview(self._memory)
        names: dict[str, Any] = {
            "memory8": self._memory,
            "memory16": view.cast("H"),
            "memory32": view.cast("I"),
        }
        names |= {"routine": self._routine, "totals": self._totals, "watch": self._watch, **HELPERS}
        exec(translation.source(is_watched=self._allows is not None), names)
        run: Callable[..., int] = names["run"]
        return run

    def _watch(self, is_write: bool, address: int, size: int) -> None:
        if self._allows and not self._allows(is_write, address, size):
            raise _Stopped
        if address % size:
            raise ChipFault(f"an access of {size} bytes at {address:#x} is misaligned")
        if address in self.code and (is_write or size != WORD):
            raise ChipFault(f"code memory takes only loads of words, and not this access at {address:#x}")

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._memory[address : address + size])

    def write(self, address: int, data: bytes) -> None:
        self._memory[address : address + len(data)] = data

    def run(self, record: int) -> int:
        frame = self.stack.stop - 16
        self.write(frame, struct.pack("<2I", self.arena // 2 | 1, (self.image + record) // 2 | 1))
        try:
            return ir.wrap(self._routine(self.code.start)(frame, 0, 2, 0, frame)) >> 1
        except _Stopped:
            return 0

    def count(self) -> Count:
        if not self._is_counting:
            self._is_counting, self._totals[:] = True, [0, 0]
        return Count(*self._totals)

    def watch(self, allows: Callable[[bool, int, int], bool]) -> None:
        self._allows = allows
        self._routine.cache_clear()
