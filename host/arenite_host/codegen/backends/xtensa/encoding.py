"""What a row of the table of opcodes is made of, and how it turns operands into bits and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property


class File(Enum):
    """A set of registers: the prefix of their names, and the numbers that kernels may use."""

    GENERAL = "a", range(2, 16)  # a0 is the return address, and a1 the stack pointer.
    SHIFT = "sar", range(1)
    HALVES = "m", range(4)
    ACCUMULATOR = "acc", range(1)
    VECTOR = "q", range(8)
    VECTOR_SUM = "accx", range(1)
    LANE_SUMS = "qacc", range(1)

    def __init__(self, prefix: str, usable: range) -> None:
        self.prefix = prefix
        self.usable = usable


class Unit(Enum):
    ARITHMETIC = auto()
    MULTIPLY = auto()
    """Its result comes late, as an accumulator's does when it is read."""
    DIVIDE = auto()
    LOAD = auto()
    STORE = auto()
    BRANCH = auto()
    """It goes to its last operand, or on to the next instruction."""
    JUMP = auto()
    CALL = auto()
    RETURN = auto()
    MARK = auto()
    """It holds its place in the code: a label, or the start of a routine or of a loop."""


@dataclass(frozen=True)
class Operand:
    values: Sequence[int]
    """A range is stored in two's complement, in units of its step. Of a tuple, the position is stored."""
    file: File | None = None
    reads: bool = False
    writes: bool = False

    def code_of(self, value: int) -> int:
        return value // self.values.step if isinstance(self.values, range) else self.values.index(value)

    def value_of(self, code: int, bits: int) -> int:
        if not isinstance(self.values, range):
            return self.values[code]
        start, step = self.values.start, self.values.step
        return start + (code * step - start) % (step << bits)


@dataclass(frozen=True, eq=False)
class Opcode:
    name: str
    pattern: str
    """Its bits, the highest first. `a` is a bit of the first operand, `b` of the second, and so on.

    An operand's bits in capitals are above its others. One with no bits is implied by the opcode.
    """
    operands: tuple[Operand, ...]
    unit: Unit = Unit.ARITHMETIC
    option: str = ""
    """What a chip must have to run it, beyond what all three do."""

    @cached_property
    def _bits(self) -> str:
        return self.pattern.replace(" ", "")[::-1]

    @cached_property
    def size(self) -> int:
        return len(self._bits) // 8

    @cached_property
    def places(self) -> list[list[int]]:
        """Where each operand's bits go, its lowest first."""
        return [
            [
                place
                for case in (letter, letter.upper())
                for place, bit in enumerate(self._bits)
                if bit == case
            ]
            for letter in "abcdefgh"[: len(self.operands)]
        ]

    @cached_property
    def _ones(self) -> int:
        return sum(1 << place for place, bit in enumerate(self._bits) if bit == "1")

    @cached_property
    def _fixed(self) -> int:
        return sum(1 << place for place, bit in enumerate(self._bits) if bit in "01")

    @cached_property
    def read(self) -> list[int]:
        return [i for i, operand in enumerate(self.operands) if operand.reads]

    @cached_property
    def written(self) -> list[int]:
        return [i for i, operand in enumerate(self.operands) if operand.writes]

    def takes(self, values: Sequence[int]) -> bool:
        return all(value in operand.values for operand, value in zip(self.operands, values, strict=True))

    def encode(self, values: Sequence[int]) -> bytes:
        if not self.takes(values):
            raise ValueError(f"{self.name} cannot take the operands {list(values)}")
        word = self._ones
        for operand, places, value in zip(self.operands, self.places, values, strict=True):
            code = operand.code_of(value)
            word |= sum((code >> bit & 1) << place for bit, place in enumerate(places))
        return word.to_bytes(self.size, "little")

    def decode(self, word: int) -> list[int] | None:
        """Its operands, if the low bytes of this word are this opcode."""
        if word & self._fixed != self._ones:
            return None
        return [
            operand.value_of(sum((word >> place & 1) << bit for bit, place in enumerate(places)), len(places))
            for operand, places in zip(self.operands, self.places, strict=True)
        ]

    def origin(self, address: int) -> int:
        """What its distance to a label counts from, when it lies at this address."""
        if self.unit is Unit.LOAD:
            return address + 3 & ~3
        return (address & ~3 if self.unit is Unit.CALL else address) + 4
