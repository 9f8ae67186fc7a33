"""What a target is, which code is written for; and what a chip is, which runs it."""

import math
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from types import ModuleType
from typing import NamedTuple, Self

LARGEST_INTERNAL_HEAP = 1 << 20
_FEW_REGISTERS = 8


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
class Calibration:
    """From what kernels declare to what their code really is. `make bench TABLES=estimates` checks it."""

    code_bytes: float = 2.5
    """For each instruction that a kernel declares."""
    counted: float = 1
    """A factor for the time of a kernel whose operations are counted."""
    bounded: float = 0.6
    """The same for one that declares only the most instructions that it could take on any CPU."""


@dataclass(frozen=True)
class Cpu:
    """All that a lowering may ask of a target."""

    name: str
    registers: int
    """The words that a loop can compute with, its pointers and counters included."""
    intrinsics: frozenset[str] = frozenset()
    """Those that it has instructions for. The rest are inlined from their plain definitions."""
    timings: Timings = Timings()
    """Those that its code is tuned for. A chip may have others."""
    keeps_variables_in_memory: bool = False
    """As MicroPython's own compilers do. Each operation is then several instructions, and code is large."""
    allocates_words: bool = False
    """As bytecode does: a value that needs all 32 bits is an object on the heap."""
    has_signed_loads: bool = True
    """A signed byte or half is loaded as cheaply as an unsigned one."""
    largest_offset: int = 255
    """In elements, for a load or a store whose offset is in the instruction."""
    instruction_bytes: float = 3.5
    """On average, in a kernel."""
    calibration: Calibration = Calibration()
    code_budget: float = math.inf
    """Where code has a small memory of its own, no more than this is spent on speed."""
    has_multiply_add: bool = False
    has_select: bool = False
    """It picks one of two values with no branch."""

    @property
    def has_few_registers(self) -> bool:
        """A loop's pointers and counters take nearly all of them, so its other values are spilled."""
        return self.registers <= _FEW_REGISTERS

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
    reported_as: Container[int] = range(16)
    """The numbers of those for which it is the best choice."""
    triple: str = ""
    features: str = ""
    """These two are LLVM's."""
    pointer_bits: int = 32


@dataclass(frozen=True)
class Target:
    """An instruction set, the CPU that its code is tuned for, and the back end that writes that code."""

    name: str
    backend: str
    """A folder of codegen/backends."""
    instruction_set: InstructionSet
    cpu: Cpu
    cores: int = 1
    """How many of the chip's cores a model is to use."""


class Cache(NamedTuple):
    """What stands between a CPU and its external RAM."""

    size: int
    cycles_a_byte: float
    """For a byte that it does not hold."""


@dataclass(frozen=True)
class Chip:
    """A row of the table of chips."""

    name: str
    pattern: str
    """Matches the start of the name that its firmware gives it, in capitals and without hyphens."""
    target: Target
    timings: Timings
    clock_mhz: float | None = None
    """As stock firmware starts it. Without one, no time is estimated."""
    top_mhz: float | None = None
    """What `machine.freq` may raise that to, within the chip's rating."""
    fallbacks: tuple[Target, ...] = ()
    """What to try, in order, if code for `target` proves not to run."""
    probe: tuple[int, int] | None = None
    """The address of a register, and bits of which one is set only on this chip."""
    cores: int = 1
    """The most that threads can use."""
    pace: float = 1
    """A factor for what the timings leave out: below 1 for dual issue, and above for a slow bus."""
    paging_cycles_a_byte: float = 19
    pages_directly: bool = False
    """Its port shows the flash under its littlefs, from which pages can be read a block at a time."""
    cache: Cache | None = None
    """If it can have external RAM."""
    has_external_heap: bool = False
    shares_heap: bool = False
    """What the heap takes is lost to Wi-Fi and TLS."""
    heap_with_wifi: int | None = None
    """How much of a shared heap can be taken with Wi-Fi and TLS in use, where that is known."""

    @property
    def cpu(self) -> Cpu:
        """Its target's, with its own timings."""
        return replace(self.target.cpu, timings=self.timings)

    def running(self, target: Target) -> Self:
        """The chip, given code for another target. MicroPython's own compilers have no known speed."""
        if target.cpu.keeps_variables_in_memory:
            return replace(self, target=target, timings=target.cpu.timings, clock_mhz=None)
        return replace(self, target=target)

    def with_heap(self, free_heap: int) -> Self:
        """The chip on a board that has this much. No internal RAM is as large as an external one."""
        if self.cache and free_heap > LARGEST_INTERNAL_HEAP:
            return replace(self, has_external_heap=True, shares_heap=False, heap_with_wifi=None)
        return self


def intrinsics_in(module: ModuleType) -> frozenset[str]:
    return frozenset(name for name, value in vars(module).items() if hasattr(value, "is_intrinsic"))
