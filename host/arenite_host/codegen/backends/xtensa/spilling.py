"""Chooses the values that live on the stack, so that no point needs more registers than there are."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from arenite_host.codegen.backends.xtensa import flow
from arenite_host.codegen.backends.xtensa.encoding import File, Unit
from arenite_host.codegen.backends.xtensa.machine import STACK_POINTER, Code, Instruction, Register, Routine
from arenite_host.program.memory import WORD, round_up

_REGISTERS = len(File.GENERAL.usable)
_SAVE_AREA = 32
"""At the top of a frame, where the system puts register windows that overflow."""
_STACK_ALIGNMENT = 16
_LOADS_AHEAD = 2
"""A hot loop is left this many registers to load into early, if values that it does not use can make way."""
_CODE_COST = 0.25
"""Of an instruction's being there at all, against its running once."""


@dataclass
class _Held:
    """A spilled value that is in a register too, as of a point of the code."""

    register: Register
    point: int
    store: Instruction | None = None


class Spiller:
    """Instruction i reads its operands at point 2i, and has written its results at point 2i + 1."""

    def __init__(self, routine: Routine) -> None:
        self._routine, code = routine, routine.code
        once = flow.definitions(code)
        self._constants = {
            each.writes[0]: each.operands[1]
            for each in code
            if each.name == "constant" and once[each.writes[0]] == 1
        }
        self.costs: dict[Register, float] = defaultdict(float)
        self._idle: list[set[Register]] = []
        """At each point, the values that are live and could be on the stack."""
        self._needed: list[int] = []
        """And how many must be in registers."""
        heat: list[float] = []
        for this, live, frequency in zip(code, flow.live_after(code), flow.frequencies(code), strict=True):
            live = {each for each in live if each.file is File.GENERAL}
            for alive, operands in ((live.difference(this.writes), this.reads), (live, this.writes)):
                used = {each for each in operands if each.file is File.GENERAL}
                self._idle.append({each for each in alive - used if not each.is_physical})
                self._needed.append(len(alive | used) - len(self._idle[-1]))
                heat.append(frequency)
                for register in used:
                    is_remade = register in self._constants
                    if not register.is_physical and not (is_remade and operands is this.writes):
                        self.costs[register] += (frequency + _CODE_COST) * (0.8 if is_remade else 1)
        self._crowded = sorted(
            (i for i in range(len(heat)) if self._spare(i, set()) < 0), key=lambda i: -heat[i]
        )
        self._loads = [
            (2 * at + 1, heat[2 * at])
            for head, span in flow.loops(code).items()
            for at in span
            if head.is_hot and code[at].unit is Unit.LOAD and code[at].writes[0].file is File.GENERAL
        ]
        self._forced: set[Register] = set()
        self._spilled: set[Register] = set()
        self._slots: dict[Register, int] = {}

    @property
    def frame_bytes(self) -> int:
        return round_up(_SAVE_AREA + WORD * len(self._slots), _STACK_ALIGNMENT)

    def give_up_one_of(self, registers: set[Register]) -> None:
        """For when there are registers enough at every point, and still no colouring."""
        candidates = (registers & self.costs.keys()) - self._spilled or self.costs.keys() - self._spilled
        lengths = Counter(register for idle in self._idle for register in idle & candidates)
        self._forced.add(min(sorted(candidates), key=lambda each: self.costs[each] / (lengths[each] + 1e-9)))

    def _spare(self, point: int, spilled: set[Register]) -> int:
        return _REGISTERS - self._needed[point] - len(self._idle[point] - spilled)

    def _choose(self) -> set[Register]:
        """The hottest points choose first. A value is the cheaper for each crowded point that it relieves."""
        relief = Counter(register for point in self._crowded for register in self._idle[point])
        spilled = set(self._forced)
        for point in self._crowded:
            while self._spare(point, spilled) < 0:
                spilled.add(min(sorted(self._idle[point] - spilled), key=lambda r: self.costs[r] / relief[r]))
        for register in sorted(sorted(spilled - self._forced), key=lambda each: -self.costs[each]):
            if all(
                self._spare(point, spilled) > 0 for point in self._crowded if register in self._idle[point]
            ):
                spilled.remove(register)
        for point, heat in self._loads:
            cheap = sorted((self.costs[each], each) for each in self._idle[point] - spilled)
            room = max(_LOADS_AHEAD - self._spare(point, spilled), 0)
            spilled.update(each for cost, each in cheap[:room] if cost < heat / 2)
        return spilled

    def _slot(self, register: Register) -> tuple[Register, int]:
        return STACK_POINTER, self._slots.setdefault(register, WORD * len(self._slots))

    def rewritten(self) -> Code:
        """A loaded value stays in its register until its next use, if there is room all the way."""
        self._spilled, self._slots = self._choose(), {}
        spare = [self._spare(point, self._spilled) for point in range(len(self._idle))]
        held: dict[Register, _Held] = {}
        overwritten: set[Instruction | None] = set()
        code: Code = []
        for at, this in enumerate(self._routine.code):
            if this.name == "label":
                held = {}
            if (
                this.name == "constant"
                and this.writes[0] in self._spilled
                and this.writes[0] in self._constants
            ):
                continue
            for register in sorted(self._spilled.intersection(this.reads)):
                between = range(held[register].point + 1, 2 * at) if register in held else None
                if between is not None and all(spare[point] > 0 for point in between):
                    held[register].point = 2 * at
                    for point in between:
                        spare[point] -= 1
                else:
                    held[register] = _Held(self._routine.new_register(), 2 * at)
                    code.append(self._load(held[register].register, register))
            sources = {each: held[each].register for each in this.reads if each in self._spilled}
            stores = []
            for register in sorted(self._spilled.intersection(this.writes)):
                overwritten.add(held[register].store if register in sources else None)
                result = sources.get(register) or self._routine.new_register()
                stores.append(Instruction("s32i", result, *self._slot(register)))
                held[register] = _Held(result, 2 * at + 1, stores[-1])
            names = {
                each: held[each].register for each in (*this.reads, *this.writes) if each in self._spilled
            }
            code += [this.renamed(names) if names else this, *stores]
            if this.unit in (Unit.BRANCH, Unit.CALL):  # What was stored may be needed where it goes.
                held = {each: _Held(it.register, it.point) for each, it in held.items() if this.jumps}
        return [each for each in code if each not in overwritten]

    def _load(self, into: Register, register: Register) -> Instruction:
        if register in self._constants:
            return Instruction("constant", into, self._constants[register])
        return Instruction("l32i", into, *self._slot(register))
