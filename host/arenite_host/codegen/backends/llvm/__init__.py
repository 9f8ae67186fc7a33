"""LLVM, for Arm, RISC-V, x64 and the simulator. It is slow to import, and a cached model does without it."""

from collections.abc import Sequence
from types import ModuleType

from arenite_host.chips import HOST, Target
from arenite_host.codegen import ir
from arenite_host.codegen.backend import Backend, KernelModule
from arenite_host.codegen.mpy_cross import native_module


class _Llvm(Backend[str]):
    def compile(self, kernel: ir.Function, target: Target) -> str:
        from arenite_host.codegen.backends.llvm.writer import kernel_text

        return kernel_text(kernel)

    def link(self, dispatcher: ir.Function, kernels: Sequence[str], target: Target) -> KernelModule:
        from arenite_host.codegen.backends.llvm import machine_code, writer

        text = writer.module_text(dispatcher, kernels, target.instruction_set.pointer_bits)
        compiled = machine_code.object_file(text, target)
        if target.instruction_set.march is None:
            return KernelModule(compiled, ".o", len(compiled))
        code = machine_code.text_section(compiled)
        module = native_module(code, target.instruction_set.march)
        return KernelModule(module, ".mpy", len(module), code)

    def load(self, name: str, content: bytes, target: Target) -> ModuleType:
        from arenite_host.codegen.backends.llvm.machine_code import HostKernels

        return HostKernels(name, content) if target.name == HOST.name else super().load(name, content, target)

    def intrinsics(self, target: Target) -> frozenset[str]:
        from arenite_host.codegen.backends.llvm.writer import intrinsics_of

        return target.cpu.intrinsics.intersection(intrinsics_of(target.instruction_set))


BACKEND = _Llvm()
