"""Feeds sound or readings to a stage that works in memory of its own, and so may be fed at any time."""

from arenite import part
from arenite.engine import WHOLE, Engine, spend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Stream:
    """A stage, with an inference due after the fact `first`'s bytes and then every `period`.

    That inference's input waits in `window` until the next falls due.
    """

    def __init__(self, engine: Engine, block: "Any") -> None:
        kernels, facts = engine.code[0], engine.facts
        memory = memoryview(bytearray(facts["stream_bytes"][0]))
        code = kernels, memory, block, kernels.run, kernels.address(memory) if kernels.address else memory
        self.block, self._call = block, Engine(code, (0, (), None), ((), (), ()), facts).call
        (self.unit,), (self.period,), (start, size) = facts["unit"], facts["period"], facts["window"]
        self.window, self._engine, self._writer = memory[start : start + size], engine, self._deliver
        self._remembers = "remembers" in facts
        self.restart()

    def restart(self) -> None:
        """Forgets what was fed."""
        facts = self._engine.facts
        self._is_feeding, self._is_unseen = True, False
        self._resets, self._writes = self._engine.resets, -1
        """The engine's counts now, and when an inference last fell due."""
        self._progress, self._changes = self.period - facts["first"][0], 0
        self._call(facts["restart"][0], b"", 0)
        self._is_feeding = False

    def feed(self, buffer: "Any", size: int) -> bool:
        engine = self._engine
        if self._resets != engine.resets:  # It waits until now, as `reset` may have interrupted a feed.
            self.restart()
        if self._is_feeding:
            raise part("faults").feed_cut_short()
        dues = (self._progress + size) // self.period
        if dues > 0:
            if self._remembers and (dues > 1 or self._is_waiting()):
                raise part("faults").missed_frame(self._is_waiting(), size, self.period)
            self._progress -= dues * self.period
            self._changes += 1  # It is odd while the window changes.
        self._is_feeding = True
        self._progress += size
        self._call(engine.facts["feed"][0], buffer, size)
        self._is_feeding = False
        if dues > 0:
            self._changes, self._writes, self._is_unseen = self._changes + 1 & 0xFFFF, engine.writes, True
        return dues > 0 and self._resets == engine.resets

    def begin(self) -> None:
        """Starts an inference: on the window, unless the program has written the input since."""
        engine = self._engine
        is_due = self._writes == engine.writes and self._resets == engine.resets
        engine.begin(is_due)
        try:
            if is_due:
                self._deliver(engine, 0, None)
            if self._remembers:  # It must not see a window twice.
                self._writes = -1
            self._is_unseen = False
            return
        except:
            spend(engine)
            raise

    def lend(self, index: int) -> memoryview:
        """The input, with the window in it if no inference has had that."""
        engine = self._engine
        if self._is_unseen and self._writes == engine.writes and self._resets == engine.resets:
            engine.write(0, self._writer, None)
        view = engine.lend(index)
        self._writes = -1
        return view

    def _is_waiting(self) -> bool:
        """An inference is due, and `invoke` would run it."""
        return self._is_unseen and (self._writes == self._engine.writes or not self._engine.unset)

    def _deliver(self, engine: Engine, index: int, data: None) -> None:
        changes = -1
        while changes != self._changes:  # An interrupt, or another core, may feed during the copy.
            changes = self._changes
            if changes & 1:
                raise part("faults").feed_cut_short()
            engine.inputs[index][WHOLE] = self.window
