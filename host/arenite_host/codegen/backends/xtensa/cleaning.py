"""Passes that leave the code as simple as the next pass expects."""

import itertools

from arenite_host.codegen.backends.xtensa import flow
from arenite_host.codegen.backends.xtensa.encoding import Unit
from arenite_host.codegen.backends.xtensa.machine import Code, Instruction, Register, Routine
from arenite_host.codegen.backends.xtensa.opcodes import OPPOSITE_BRANCH

_REMOVABLE = Unit.ARITHMETIC, Unit.MULTIPLY, Unit.DIVIDE, Unit.LOAD


class Sets:
    """Disjoint sets of registers, each named by one of its members."""

    def __init__(self) -> None:
        self._parents: dict[Register, Register] = {}

    def name(self, register: Register) -> Register:
        root = register
        while root in self._parents:
            root = self._parents[root]
        if root is not register:
            self._parents[register] = root
        return root

    def join(self, kept: Register, other: Register) -> None:
        kept, other = self.name(kept), self.name(other)
        if kept != other:
            self._parents[other] = kept


def separate_values(routine: Routine) -> Code:
    """A register of its own for each set of assignments that reach a common use."""
    code = routine.code
    graph = flow.blocks(code)
    entering = {
        start: {each: routine.new_register(each.file) for each in live if not each.is_physical}
        for start, live in flow.live_into_blocks(code, graph).items()
    }
    same, operands = Sets(), []
    for block, followers in graph.items():
        names = dict(entering[block.start])
        for at in block:
            this, renamed = code[at], list(code[at].operands)
            for i in this.opcode.read:
                renamed[i] = names.get(renamed[i], renamed[i])
            for i in this.opcode.written:
                if i not in this.opcode.read and not renamed[i].is_physical:
                    names[this.operands[i]] = renamed[i] = routine.new_register(renamed[i].file)
            operands.append(renamed)
        for follower in followers:
            for register, name in entering[follower].items():
                same.join(names[register], name)
    return [
        Instruction(this.name, *(same.name(each) if isinstance(each, Register) else each for each in renamed))
        for this, renamed in zip(code, operands, strict=True)
    ]


def without_dead_code(code: Code) -> Code:
    """Drops what never reaches memory, a branch or the result, even if it feeds itself round a loop."""
    graph = flow.blocks(code)
    wanted: dict[int, set[Register]] = {block.start: set() for block in graph}
    needed = [each.unit not in _REMOVABLE for each in code]
    has_grown = True
    while has_grown:
        has_grown = False
        for block, followers in reversed(graph.items()):
            live: set[Register] = set().union(*(wanted[each] for each in followers))
            for at in reversed(block):
                if needed[at] or not live.isdisjoint(code[at].writes):
                    needed[at] = True
                    live.difference_update(code[at].writes)
                    live.update(code[at].reads)
            has_grown |= live != wanted[block.start]
            wanted[block.start] = live
    return list(itertools.compress(code, needed))


def without_needless_jumps(code: Code) -> Code:
    """Drops unused labels and jumps to the next instruction, and turns a branch over a jump round."""
    while True:
        used = {each.label for each in code if each.jumps} | {code[0].label}
        kept: Code = []
        for at, this in enumerate(code):
            if this.name == "label":
                kept += [this] if this.label in used else []
            elif not kept[-1].falls_through or (this.jumps and this.label in flow.labels_at(code, at + 1)):
                continue
            elif (
                this.name == "j"
                and kept[-1].name in OPPOSITE_BRANCH
                and kept[-1].label in flow.labels_at(code, at + 1)
            ):
                kept[-1] = Instruction(OPPOSITE_BRANCH[kept[-1].name], *kept[-1].operands[:-1], this.label)
            else:
                kept.append(this)
        if len(kept) == len(code):
            return kept
        code = kept
