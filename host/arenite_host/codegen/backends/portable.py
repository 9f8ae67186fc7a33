"""Plain Python with explicit wrapping, for anything at all."""

from collections.abc import Sequence
from types import ModuleType

from arenite_host.chips import Target
from arenite_host.codegen import ir
from arenite_host.codegen.backend import Backend, KernelModule
from arenite_host.codegen.ir import Op
from arenite_host.codegen.mpy_cross import cross_compile
from arenite_host.codegen.printer import Printer, module_source

_MODULE_BYTES, _FUNCTION_BYTES = 800, 64

# With no addresses to be had, memory is the arena alone: `address` says that nothing else can be reached.
_PRELUDE = """
from struct import pack_into, unpack_from

address = None

def flip_signs(values, count):
    for i in range(count):
        values[i] ^= 128
"""


class _Portable(Printer):
    def head(self) -> list[str]:
        return [
            "(m, record):",
            f"    {self.text(self.function.record)} = 4 * record",
            f"    {self.text(self.function.arena)} = 0",
        ]

    def _address(self, load: ir.Load) -> str:
        return self.text(ir.address_of(load))

    def load(self, load: ir.Load) -> str:
        if load.type.width == 1:
            byte = f"m[{self._address(load)}]"
            return f"(({byte} ^ 128) - 128)" if load.type.is_signed else byte
        code = "i" if load.type.width == 4 else "h" if load.type.is_signed else "H"
        return f"unpack_from('<{code}', m, {self._address(load)})[0]"

    def store(self, place: ir.Load, value: str) -> str:
        if place.type.width == 1:
            return f"m[{self._address(place)}] = {value} & 255"
        if place.type.width == 2:
            return f"pack_into('<H', m, {self._address(place)}, {value} & 65535)"
        return f"pack_into('<i', m, {self._address(place)}, {value})"

    def call(self, kernel: str, arena: str, record: str) -> str:
        return f"{kernel}(m, {record} >> 2)"

    def operation(self, op: Op, a: str, b: str) -> str:
        if op is Op.IS_BELOW:
            return f"({a} & 0xFFFFFFFF < {b} & 0xFFFFFFFF)"
        if op is Op.SHIFT_RIGHT_UNSIGNED:
            return self._wrapped(f"({a} & 0xFFFFFFFF) >> {b}")
        if op in (Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.SHIFT_LEFT):
            return self._wrapped(f"{a} {op.value} {b}")
        return super().operation(op, a, b)

    def _wrapped(self, value: str) -> str:
        return f"((({value}) + 0x80000000 & 0xFFFFFFFF) - 0x80000000)"


class _Backend(Backend[str]):
    is_interpreted = True

    def compile(self, kernel: ir.Function, target: Target) -> str:
        return _Portable(kernel).source()

    def link(self, dispatcher: ir.Function, kernels: Sequence[str], target: Target) -> KernelModule:
        source = module_source(_PRELUDE, "def", self.compile(dispatcher, target), kernels)
        bytecode = cross_compile(source, "kernels")  # A board compiles the source as it imports it.
        return KernelModule(
            source.encode(), ".py", len(bytecode) + _MODULE_BYTES + _FUNCTION_BYTES * len(kernels)
        )

    def load(self, name: str, content: bytes, target: Target) -> ModuleType:
        module = ModuleType(name)
        exec(compile(content, f"{name}.py", "exec"), vars(module))
        return module


BACKEND = _Backend()
