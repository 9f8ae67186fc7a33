"""What a target is: an instruction set, a CPU, and the back end that writes its code."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType


@dataclass(frozen=True)
class Timings:
    """In cycles, with no wait states."""

    arithmetic: int = 1
    load: int = 1
    store: int = 1
    multiply: int = 1
    divide: int = 1
    indexed_store: int = 0
    """Extra, for a store whose address is the sum of two registers."""
    load_use: int = 0
    """Extra, for an instruction that needs what the one before it loaded."""
    multiply_use: int = 0
    address_use: int = 0
    """Extra, for an access whose address the instruction before it worked out."""
    branch: int = 1
    """Extra, for a branch that is taken. The next three replace it for their kinds."""
    call: int = 1
    branch_to_register: int = 1
    branch_from_memory: int = 1
    split_target: int = 0
    """Extra, for a branch to an instruction that lies across two words."""
    pipelines_loads: bool = False
    """An access straight after a load takes one cycle."""
    predicts_loops: bool = False
    """It expects the last backward branch taken to be taken again, and only a wrong guess costs `branch`."""


@dataclass(frozen=True)
class Cpu:
    """All that a lowering may ask of a target."""

    name: str
    registers: int
    """The words that a loop can compute with, its pointers and counters included."""
    intrinsics: frozenset[str] = frozenset()
    """Those that it has instructions for. The rest are inlined from their plain definitions."""
    timings: Timings = Timings()
    clock_mhz: float | None = None
    """Of the commonest chip, for estimates."""
    has_signed_loads: bool = True
    """A signed byte or half is loaded as cheaply as an unsigned one."""
    largest_offset: int = 255
    """In elements, for a load or a store whose offset is in the instruction."""
    instruction_bytes: float = 3.5
    """On average, in a kernel."""
    code_budget: float = math.inf
    """Where code has a small memory of its own, no more than this is spent on speed."""
    has_multiply_add: bool = False
    has_select: bool = False
    """It picks one of two values with no branch."""
    has_post_increment: bool = False
    """A load or a store can move its pointer on for nothing."""
    vector_bytes: int = 0
    """0 if it has no vectors."""
    vector_alignment: int = 1
    """What the address of a vector must be a multiple of."""

    def has(self, *intrinsics: Callable[..., object]) -> bool:
        return all(each.__name__ in self.intrinsics for each in intrinsics)


@dataclass(frozen=True)
class InstructionSet:
    encoding: str
    """Which emulator runs it on the host, and which decoder reads it."""
    march: str | None = None
    """The architecture that mpy-cross stamps on the module."""
    loaded_by: range = range(16)
    """MicroPython's numbers for the architectures that can run it."""
    triple: str = ""
    features: str = ""
    """These two are LLVM's."""
    pointer_bits: int = 32


@dataclass(frozen=True)
class Target:
    name: str
    backend: str
    """A folder of codegen/backends."""
    instruction_set: InstructionSet
    cpu: Cpu
    cores: int = 1
    """How many of the chip's cores a model is to use."""


def intrinsics_in(module: ModuleType) -> frozenset[str]:
    return frozenset(name for name, value in vars(module).items() if hasattr(value, "is_intrinsic"))


MIN_MAX = frozenset({"minimum", "maximum"})
LONG_ARITHMETIC = frozenset({"multiply_high", "multiply_high_unsigned", "divide_unsigned"})
