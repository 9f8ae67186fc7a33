"""From the kernels that a plan calls to the module that holds them."""

from collections.abc import Sequence

from arenite_host.codegen import frontend
from arenite_host.codegen.backend import KernelModule, backend_of
from arenite_host.codegen.specialise import Specialisation
from arenite_host.program.target import Target

__all__ = ["KernelModule", "build_module"]


def build_module(kernels: Sequence[Specialisation], target: Target) -> KernelModule:
    # The names are short, since in some modules each costs RAM.
    functions = [frontend.translate(each, f"k{i}", target.cpu.intrinsics) for i, each in enumerate(kernels)]
    return backend_of(target).build(frontend.dispatcher(), functions, target)
