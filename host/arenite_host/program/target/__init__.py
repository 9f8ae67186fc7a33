"""What kernels are compiled for. Each instruction set has a file here, with a description of each CPU."""

from arenite_host.errors import UsageError
from arenite_host.program.target import arm, desktop, micropython, riscv, xtensa
from arenite_host.program.target.description import Cpu, Target, Timings
from arenite_host.program.target.desktop import HOST
from arenite_host.program.target.micropython import viper_for

__all__ = ["HOST", "TARGETS", "Cpu", "Target", "Timings", "find_target", "viper_for"]

TARGETS = {
    each.name: each
    for each in (*arm.TARGETS, *riscv.TARGETS, *xtensa.TARGETS, *desktop.TARGETS, *micropython.TARGETS)
}


def find_target(name: str) -> Target:
    if name.lower() not in TARGETS:
        raise UsageError(f"there is no target {name!r}. Choose one of: {', '.join(TARGETS)}.")
    return TARGETS[name.lower()]
