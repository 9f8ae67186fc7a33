"""Our own back end for Xtensa. docs/internals/kernels.md lists its passes."""

from collections.abc import Sequence

from arenite_host.chips import Target
from arenite_host.codegen import ir
from arenite_host.codegen.backend import Backend, KernelModule
from arenite_host.codegen.backends.xtensa.machine import Code
from arenite_host.codegen.backends.xtensa.passes import kernel_code, machine_code
from arenite_host.codegen.mpy_cross import native_module


class _Xtensa(Backend[Code]):
    def compile(self, kernel: ir.Function, target: Target) -> Code:
        return kernel_code(kernel, target)

    def link(self, dispatcher: ir.Function, kernels: Sequence[Code], target: Target) -> KernelModule:
        assert target.instruction_set.march
        code = machine_code(dispatcher, kernels, target)
        module = native_module(code, target.instruction_set.march)
        return KernelModule(module, ".mpy", len(module), code)


BACKEND = _Xtensa()
