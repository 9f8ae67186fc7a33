"""Machine code for the ESP32 family, which LLVM here has no back end for. docs/esp32.md has the passes."""

from collections.abc import Sequence

from arenite_host.codegen import ir
from arenite_host.codegen.backend import Backend, KernelModule
from arenite_host.codegen.backends.xtensa.passes import machine_code
from arenite_host.codegen.backends.xtensa.simulator import Simulator
from arenite_host.codegen.machine import Machine
from arenite_host.codegen.mpy_cross import native_module
from arenite_host.program.target import Target


class _Xtensa(Backend):
    def build(self, dispatcher: ir.Function, kernels: Sequence[ir.Function], target: Target) -> KernelModule:
        assert target.instruction_set.march
        code = machine_code(dispatcher, kernels, target)
        module = native_module(code, target.instruction_set.march)
        return KernelModule(module, ".mpy", len(module), code)

    def can_emulate(self, target: Target) -> bool:
        return True

    def machine(self, target: Target, code: bytes, image: bytes, arena_bytes: int) -> Machine:
        return Simulator(target, code, image, arena_bytes)


BACKEND = _Xtensa()
