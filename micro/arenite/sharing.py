"""Lets several models use one arena: each one's state is put by while another has it."""

from arenite import part
from arenite.engine import ANSWERED, BUSY, HALF_FED, IDLE, WHOLE, Engine, spend, walk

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


def _copy(sources: "list[Any]", targets: "list[Any]") -> None:
    for at in range(len(sources)):
        targets[at][WHOLE] = sources[at]


class SharedEngine(Engine):
    """An engine whose arena is the program's, and so may be given to other models too."""

    def __init__(self, address: int, *parts: "Any") -> None:
        super().__init__(*parts)
        self._address, self.tenant = address, _Tenant(state_of(self))
        self.turn, count = _arenas.get(address) or (self.turn, 0)
        if count:  # A model that has an arena to itself never moves out, and pays for no spares.
            self.tenant.make_spares()
            self.turn[1].make_spares()
            # Its model may have been dropped, and would then block the arena for ever.
            if self.turn[0] == HALF_FED:
                self.turn[0], self.turn[1].has_lost_frame = IDLE, True
        else:
            self.turn[1] = self.tenant
        _arenas[address] = self.turn, count + 1

    def take(self, allowed: int = ANSWERED) -> int:
        if self.tenant.has_lost_frame:
            raise part("faults").lost_frame()
        phase, turn = super().take(allowed), self.turn
        try:
            if turn[1] is not self.tenant:
                if phase > ANSWERED:  # The half frame is another's.
                    raise part("faults").out_of_turn(self, phase)
                phase = min(phase, IDLE)
                self._move_in()
            return phase
        except:
            turn[0] = phase
            raise

    def _move_in(self) -> None:
        """Puts the other model's state by, and brings this one's back. If cut short, it can be done again."""
        turn, other = self.turn, self.turn[1]
        _copy(other.state, other.spares)
        other.is_saved = True
        turn[1], self.is_lent = _NOBODY, False
        spend(self, BUSY)
        if self.steps < len(self.places):
            walk(self, self.steps, len(self.places))
        if self.tenant.is_saved:
            _copy(self.tenant.spares, self.tenant.state)
        turn[1] = self.tenant

    def output(self, index: int) -> memoryview:
        if self.turn[1] is not self.tenant:
            raise part("faults").no_answer(self, self.turn[0])
        return super().output(index)

    def reset(self) -> None:
        self.tenant.has_lost_frame = False
        if self.turn[1] is self.tenant:
            super().reset()
        else:
            self.resets += 1
            self.is_torn = self.tenant.is_saved = False

    def close(self) -> None:
        self.resets += 1
        if self.turn[1] is self.tenant:
            self.turn[:] = IDLE, _NOBODY
        if count := _arenas.pop(self._address)[1] - 1:
            _arenas[self._address] = self.turn, count
