"""Lets several models use one arena: each one's state is put by while another has it."""

from arenite import part
from arenite.engine import ANSWERED, BUSY, HALF_FED, IDLE, NEW, WHOLE, Engine, spend, walk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_arenas: "dict[int, Any]" = {}
"""By an arena's address: its turn, and how many open models were given it."""


def state_of(engine: Engine) -> "list[memoryview]":
    """Views of what a model remembers from one inference to the next."""
    spans = engine.facts.get("state", ())
    return [engine.memory[spans[at] : spans[at] + spans[at + 1]] for at in range(0, len(spans), 2)]


class _Tenant:
    """All that an arena holds of a model, so that one which is dropped without `close` is still freed."""

    def __init__(self, state: "list[memoryview]") -> None:
        self.state, self.is_saved, self.has_lost_frame = state, False, False
        self.spares: list[bytearray] = []

    def make_spares(self) -> None:
        self.spares = self.spares or [bytearray(len(view)) for view in self.state]


_NOBODY = _Tenant([])


class _Turn:
    def __init__(self, holder: _Tenant) -> None:
        self.phase, self.holder = NEW, holder


def _copy(sources: "list[Any]", targets: "list[Any]") -> None:
    for at in range(len(sources)):
        targets[at][WHOLE] = sources[at]


class SharedEngine(Engine):
    """An engine whose arena is the program's, and so may be given to other models too."""

    def __init__(self, address: int, *parts: "Any") -> None:
        super().__init__(*parts)
        self._address, self.tenant = address, _Tenant(state_of(self))
        self.turn, count = _arenas.get(address) or (_Turn(self.tenant), 0)
        if count:  # A model that has an arena to itself never moves out, and pays for no spares.
            self.tenant.make_spares()
            self.turn.holder.make_spares()
            # Its model may have been dropped, and would then block the arena for ever.
            if self.turn.phase == HALF_FED:
                self.turn.phase, self.turn.holder.has_lost_frame = IDLE, True
        _arenas[address] = self.turn, count + 1

    def take(self, allowed: int = ANSWERED) -> int:
        if self.tenant.has_lost_frame:
            raise part("faults").lost_frame()
        phase = Engine.take(self, allowed)  # `super()` would make the frame too large.
        try:
            return phase if self.turn.holder is self.tenant else self._move_in(phase)
        except:
            self.turn.phase = phase
            raise

    def _move_in(self, phase: int) -> int:
        """Puts the other model's state by, and brings this one's back. If cut short, it can be done again."""
        if phase > ANSWERED:  # The half frame is another's.
            raise part("faults").out_of_turn(self, phase)
        turn, other = self.turn, self.turn.holder
        _copy(other.state, other.spares)
        other.is_saved = True
        turn.holder, self.is_lent = _NOBODY, False
        spend(self, BUSY)
        if self.steps < len(self.places):
            walk(self, self.steps, len(self.places))
        if self.tenant.is_saved:
            _copy(self.tenant.spares, self.tenant.state)
        turn.holder = self.tenant
        return min(phase, IDLE)

    def output(self, index: int) -> memoryview:
        if self.turn.holder is not self.tenant:
            raise part("faults").no_answer(self, self.turn.phase)
        return super().output(index)

    def reset(self) -> None:
        self.tenant.has_lost_frame = False
        if self.turn.holder is self.tenant:
            super().reset()
        else:
            self.resets += 1
            self.is_torn = self.tenant.is_saved = False

    def close(self) -> None:
        self.resets += 1
        if self.turn.holder is self.tenant:
            self.turn.phase, self.turn.holder = IDLE, _NOBODY
        if count := _arenas.pop(self._address)[1] - 1:
            _arenas[self._address] = self.turn, count
