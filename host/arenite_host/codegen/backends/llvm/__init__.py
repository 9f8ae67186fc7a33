"""LLVM, for Arm, RISC-V, x64 and the simulator. It is slow to import, and a cached model does without it."""

from collections.abc import Sequence
from types import ModuleType

from arenite_host.codegen import ir
from arenite_host.codegen.backend import Backend, KernelModule
from arenite_host.codegen.machine import Machine
from arenite_host.codegen.mpy_cross import native_module
from arenite_host.program.target import HOST, Target


class _Llvm(Backend):
    def build(self, dispatcher: ir.Function, kernels: Sequence[ir.Function], target: Target) -> KernelModule:
        from arenite_host.codegen.backends.llvm import machine_code, writer

        text = writer.module_text(dispatcher, kernels, target.instruction_set.pointer_bits)
        compiled = machine_code.object_file(text, target)
        if target.instruction_set.march is None:
            return KernelModule(compiled, ".o", len(compiled))
        code = machine_code.text_section(compiled)
        module = native_module(code, target.instruction_set.march)
        return KernelModule(module, ".mpy", len(module), code)

    def load(self, name: str, content: bytes, target: Target) -> ModuleType:
        from arenite_host.codegen.backends.llvm.host import HostKernels

        return HostKernels(name, content) if target.name == HOST.name else super().load(name, content, target)

    def can_emulate(self, target: Target) -> bool:
        return target.instruction_set.encoding in ("thumb", "riscv") and not target.cpu.vector_bytes

    def machine(self, target: Target, code: bytes, image: bytes, arena_bytes: int) -> Machine:
        from arenite_host.codegen.core import Core

        return Core(target, code, image, arena_bytes)


BACKEND = _Llvm()
