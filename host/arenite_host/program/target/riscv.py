"""RISC-V. The timings are from the manual of Hazard3, the core of a Pico 2."""

from arenite_host.program.target.description import (
    LONG_ARITHMETIC,
    MIN_MAX,
    Cpu,
    InstructionSet,
    Target,
    Timings,
)

_IMC = InstructionSet("riscv", "rv32imc", range(11, 12), "riscv32-none-elf", "+m,+c,-relax")
_HAZARD3 = Cpu(
    "generic-rv32",
    registers=28,
    intrinsics=MIN_MAX | LONG_ARITHMETIC,
    timings=Timings(divide=18, load_use=1, split_target=1, predicts_loops=True),
    clock_mhz=160,
    largest_offset=511,
    instruction_bytes=3.3,
)

TARGETS = (Target("rv32imc", "llvm", _IMC, _HAZARD3),)
