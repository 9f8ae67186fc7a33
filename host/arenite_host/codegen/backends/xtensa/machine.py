"""Machine code before it has addresses: a list of instructions on as many registers as they like."""

import functools
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from arenite_host.codegen.backends.xtensa.encoding import File, Unit
from arenite_host.codegen.backends.xtensa.opcodes import OPCODES, STAND_INS

_OPCODES = OPCODES | STAND_INS
_NUMBERS_A_FILE = 16
_FIRST_VIRTUAL = _NUMBERS_A_FILE * len(File)


class Register(int):
    """An int, so that sets of them are quick, and have the same order in every run."""

    file: File

    @property
    def is_physical(self) -> bool:
        return self < _FIRST_VIRTUAL

    @property
    def number(self) -> int:
        """Of a physical register, in its file."""
        return self % _NUMBERS_A_FILE

    def __repr__(self) -> str:
        return f"{self.file.prefix}{self.number}" if self.is_physical else f"%{self.file.prefix}{int(self)}"


def _register(identity: int, file: File) -> Register:
    register = Register(identity)
    register.file = file
    return register


@functools.cache
def physical(number: int, file: File = File.GENERAL) -> Register:
    return _register(_NUMBERS_A_FILE * list(File).index(file) + number, file)


STACK_POINTER = physical(1)
SHIFT_AMOUNT = physical(0, File.SHIFT)


@dataclass(eq=False)
class Label:
    is_head: bool = False
    """Of a loop."""
    is_hot: bool = False
    """That loop is an innermost one, and sums products."""


class Instruction:
    """Its operands are registers, integers and labels, in the order of its opcode's."""

    __slots__ = ("name", "opcode", "operands", "reads", "unit", "writes")

    def __init__(self, name: str, *operands: Any) -> None:
        self.name = name
        self.opcode = opcode = _OPCODES[name]
        self.unit = opcode.unit
        self.operands = operands
        self.reads: list[Register] = [operands[i] for i in opcode.read]
        self.writes: list[Register] = [operands[i] for i in opcode.written]

    @property
    def label(self) -> Label:
        """The one that it is, or goes to."""
        label: Label = self.operands[-1]
        return label

    @property
    def is_pure(self) -> bool:
        """It gives one result from its operands alone, and cannot fault."""
        return self.unit in (Unit.ARITHMETIC, Unit.MULTIPLY) and 0 not in self.opcode.read

    @property
    def jumps(self) -> bool:
        return self.unit in (Unit.BRANCH, Unit.JUMP)

    @property
    def falls_through(self) -> bool:
        return self.unit not in (Unit.JUMP, Unit.RETURN)

    def with_registers(
        self, read: Callable[[Register], Register], written: Callable[[Register], Register]
    ) -> "Instruction":
        """An operand that is both read and written counts as written."""
        operands = list(self.operands)
        for i in self.opcode.read:
            operands[i] = read(self.operands[i])
        for i in self.opcode.written:
            operands[i] = written(self.operands[i])
        return Instruction(self.name, *operands)

    def renamed(self, names: Mapping[Register, Register]) -> "Instruction":
        def rename(register: Register) -> Register:
            return names.get(register, register)

        return self.with_registers(rename, rename)

    def __repr__(self) -> str:
        shown = (f"L{id(each) % 9973}" if isinstance(each, Label) else repr(each) for each in self.operands)
        return f"{self.name} {', '.join(shown)}"


Code = list[Instruction]


class Routine:
    """A loop is the code from a label to the last branch back to it, and is entered only from above."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.code: Code = []
        self._identities = itertools.count(_FIRST_VIRTUAL)

    def new_register(self, file: File = File.GENERAL) -> Register:
        return _register(next(self._identities), file)

    def emit(self, name: str, *operands: Any) -> None:
        self.code.append(Instruction(name, *operands))

    def compute(self, name: str, *operands: Any) -> Register:
        """Emits an instruction whose first operand is a new register, and gives that."""
        result = self.new_register()
        self.emit(name, result, *operands)
        return result
