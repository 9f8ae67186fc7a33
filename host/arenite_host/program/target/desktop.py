"""Desktop CPUs: MicroPython's unix port, and the simulator."""

from arenite_host.program.target.description import LONG_ARITHMETIC, MIN_MAX, Cpu, InstructionSet, Target

_X64 = InstructionSet("x64", "x64", range(2, 3), "x86_64-none-elf", "+soft-float,-sse,-mmx,-x87", 64)
_DESKTOP = Cpu("x86-64", registers=15, intrinsics=MIN_MAX | LONG_ARITHMETIC, has_select=True)

TARGETS = (Target("x64", "llvm", _X64, _DESKTOP),)
HOST = Target("host", "llvm", InstructionSet("host", pointer_bits=64), _DESKTOP)
"""This computer's own CPU."""
