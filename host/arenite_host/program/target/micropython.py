"""Code that MicroPython itself compiles, whose variables are nearly all in memory."""

from dataclasses import replace

from arenite_host.program.target.description import Cpu, InstructionSet, Target, Timings

# What is an instruction elsewhere is here several, which fetch its operands and put its result back.
_VIPER = Cpu(
    "viper",
    registers=3,
    timings=Timings(arithmetic=4, load=4, store=4, multiply=4),
    has_signed_loads=False,
    largest_offset=31,
    instruction_bytes=10,
)
_XTENSAWIN = Target("xtensawin", "viper", InstructionSet("xtensa", "xtensawin", range(10, 11)), _VIPER)

TARGETS = (
    _XTENSAWIN,
    Target("portable", "portable", InstructionSet("bytecode"), replace(_VIPER, name="bytecode", registers=0)),
)


def viper_for(target: Target) -> Target:
    """The kernels of `xtensawin`, compiled for another core."""
    return replace(_XTENSAWIN, name=f"{target.name}-viper", instruction_set=target.instruction_set)
