"""Counts the instructions and cycles of a compiled model's entry points without a board."""

import struct
from dataclasses import replace

from arenite.kernels import caller
from arenite_host.codegen.machine import Count
from arenite_host.compiler.compiled import CompiledModel
from arenite_host.compiler.estimate import Stopwatch
from arenite_host.program.memory import WORD, round_up

# What the runtime's bytecode takes, in cycles, roughly: for the call, and each time that a kernel returns.
_A_CALL = 15_000
_A_JUMP = 4_000


class EntryStopwatch:
    """`room` is the size of the largest buffer that a call is given."""

    def __init__(self, model: CompiledModel, room: int) -> None:
        listing = model.listing
        self._starts, self._block = listing.entry_starts, round_up(len(listing.body), 16)
        self._buffer = round_up(self._block + len(listing.entries))
        body = (listing.body.ljust(self._block, b"\0") + listing.entries).ljust(self._buffer + room, b"\0")
        self.machine = Stopwatch(replace(model, listing=replace(listing, body=body))).machine

    def call(self, name: str, data: bytes) -> tuple[int, Count]:
        """Its result, and its cost. The cycles include the runtime's."""
        machine, words = self.machine, self.machine.image + self._block
        machine.write(machine.image + self._buffer, data)
        machine.write(words, struct.pack("<4i", self._buffer - self._block, len(data), 0, 0))
        before, runtime, status = machine.count(), _A_CALL, self._starts[name] + 1
        while status > 0:
            status = machine.run(self._block + WORD * (status - 1))
            runtime += _A_JUMP
        after, (result,) = (
            machine.count(),
            struct.unpack("<i", machine.read(words + WORD * caller.RESULT, WORD)),
        )
        return result, Count(after.instructions - before.instructions, after.cycles - before.cycles + runtime)
