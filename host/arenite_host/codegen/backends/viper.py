"""Viper, for a core that only MicroPython's own compiler knows."""

from collections.abc import Sequence

from arenite_host.chips import Target
from arenite_host.codegen import ir
from arenite_host.codegen.backend import Backend, KernelModule
from arenite_host.codegen.ir import Op
from arenite_host.codegen.mpy_cross import BUFFER_FUNCTIONS, cross_compile
from arenite_host.codegen.printer import Printer, module_source

_FUNCTION_BYTES = 64


class Viper(Printer):
    def head(self) -> list[str]:
        arena, record = self.text(self.function.arena), self.text(self.function.record)
        # The parameters are the first locals, so they are named for the two busiest slots.
        return [
            "(v0: int, v1: int) -> int:",
            "    v2 = 0",
            "    first = v0 << 2",
            f"    {record} = v1 << 2",
            f"    {arena} = first",
        ]

    def number(self, value: int) -> str:
        if abs(value) < 1 << 30:
            return super().number(value)
        # A larger literal would be an object. The cast stops the parser from folding this back into one.
        return f"((int({value >> 16}) << 16) | {value & 0xFFFF})"

    def _place(self, load: ir.Load) -> str:
        address, index = load.address, load.index
        if isinstance(index, int) and not 0 <= index < 32:  # Not every core has longer offsets.
            address, index = ir.binary(Op.OFFSET, address, index * load.type.width), 0
        return f"ptr{8 * load.type.width}({self.text(address)})[{self.text(index)}]"

    def load(self, load: ir.Load) -> str:
        spare_bits = 32 - 8 * load.type.width
        if load.type.is_signed and spare_bits:
            return f"(({self._place(load)} << {spare_bits}) >> {spare_bits})"
        return self._place(load)

    def store(self, place: ir.Load, value: str) -> str:
        return f"{self._place(place)} = {value}"

    def call(self, kernel: str, arena: str, record: str) -> str:
        return f"int({kernel}(int(uint({arena}) >> 2), int(uint({record}) >> 2)))"

    def operation(self, op: Op, a: str, b: str) -> str:
        if op is Op.IS_BELOW:
            return f"(uint({a}) < uint({b}))"
        if op is Op.SHIFT_RIGHT_UNSIGNED:
            return f"int(uint({a}) >> {b})"
        return super().operation(op, a, b)


class _Backend(Backend[str]):
    def compile(self, kernel: ir.Function, target: Target) -> str:
        return Viper(kernel).source()

    def link(self, dispatcher: ir.Function, kernels: Sequence[str], target: Target) -> KernelModule:
        run = self.compile(dispatcher, target)
        source = module_source(BUFFER_FUNCTIONS, "@micropython.viper\ndef", run, kernels)
        module = cross_compile(source, "kernels", target.instruction_set.march)
        return KernelModule(module, ".mpy", len(module) + _FUNCTION_BYTES * len(kernels))


BACKEND = _Backend()
