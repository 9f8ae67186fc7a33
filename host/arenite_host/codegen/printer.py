"""Kernels as Python again, for the back ends that leave the rest to MicroPython."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from arenite_host.codegen import ir
from arenite_host.codegen.forwarding import forward_copies
from arenite_host.codegen.ir import Op
from arenite_host.codegen.slots import assign_slots


class Printer(ABC):
    def __init__(self, function: ir.Function) -> None:
        forward_copies(function)
        self.function = function
        self.slots = assign_slots(function)

    @abstractmethod
    def head(self) -> list[str]: ...

    @abstractmethod
    def load(self, load: ir.Load) -> str: ...

    @abstractmethod
    def store(self, place: ir.Load, value: str) -> str: ...

    @abstractmethod
    def call(self, kernel: str, arena: str, record: str) -> str: ...

    def operation(self, op: Op, a: str, b: str) -> str:
        return f"({a} {'+' if op is Op.OFFSET else op.value} {b})"

    def number(self, value: int) -> str:
        return f"({value})" if value < 0 else str(value)

    def text(self, expression: ir.Expression) -> str:
        match expression:
            case int():
                return self.number(expression)
            case ir.Variable():
                return f"v{self.slots[expression]}"
            case ir.Load():
                return self.load(expression)
            case ir.Operation(Op.OPAQUE, (value,)):
                return self.text(value)
            case ir.Operation(Op.MISALIGNMENT, (address,)):
                return f"({self.text(address)} & 3)"
            case ir.Operation(Op.CALL_KERNEL, (number, arena, record)):
                return self.call(f"KERNELS[{self.text(number)} - 1]", self.text(arena), self.text(record))
            case ir.Operation(op) if op in ir.COMPARISONS:
                return f"int({self.test(expression)})"
        return self.operation(Op(expression.op), *map(self.text, expression.operands))

    def test(self, condition: ir.Expression) -> str:
        if isinstance(condition, ir.Operation) and condition.op in ir.COMPARISONS:
            return self.operation(Op(condition.op), *map(self.text, condition.operands))
        return self.operation(Op.NOT_EQUAL, self.text(condition), "0")

    def lines(self, block: Sequence[ir.Statement]) -> Iterator[str]:
        for statement in block:
            match statement:
                case ir.Assign(variable, value) if self.text(variable) != self.text(value):
                    yield f"{self.text(variable)} = {self.text(value)}"
                case ir.Store(place, value):
                    yield self.store(place, self.text(value))
                case ir.If(condition, then, otherwise):
                    yield f"if {self.test(condition)}:"
                    yield from self.indented(then)
                    if otherwise:
                        yield "else:"
                        yield from self.indented(otherwise)
                case ir.Loop(body, condition):
                    yield "while True:"
                    yield from self.indented(body)
                    yield f"    if not {self.test(condition)}: break"
                case ir.Break():
                    yield "break"
                case ir.Return(value):
                    yield f"return {self.text(value)}"

    def indented(self, block: Sequence[ir.Statement]) -> list[str]:
        return [f"    {line}" for line in list(self.lines(block)) or ["pass"]]

    def source(self) -> str:
        return "\n".join([*self.head(), *self.indented(self.function.body), ""])


def kernel_table(kernels: Sequence[ir.Function]) -> str:
    return f"KERNELS = ({''.join(kernel.name + ', ' for kernel in kernels)})\n"
