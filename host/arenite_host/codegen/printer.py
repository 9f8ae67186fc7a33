"""Kernels as Python again, for the back ends that leave the rest to MicroPython."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from arenite_host.codegen import ir
from arenite_host.codegen.backend import kernel_names
from arenite_host.codegen.ir import Op


def _with(expression: ir.Expression, variable: ir.Variable, value: ir.Expression) -> ir.Expression:
    match expression:
        case ir.Operation(op, operands):
            return ir.Operation(op, tuple(_with(each, variable, value) for each in operands))
        case ir.Load(kind, address, index):
            return ir.Load(kind, _with(address, variable, value), _with(index, variable, value))
    return value if expression is variable else expression


def forward_copies(function: ir.Function) -> None:
    statements = list(ir.walk(function.body))
    blocks = [function.body, *(block for each in statements for block in ir.blocks_of(each))]
    pairs = [
        (first, second)
        for block in blocks
        for first, second in pairwise(block)
        if isinstance(first, ir.Assign) and isinstance(second, ir.Assign)
        if isinstance(first.value, ir.Load | ir.Variable) and ir.read_by(second).count(first.variable) == 1
    ]
    other_reads = Counter(variable for each in statements for variable in ir.read_by(each))
    other_reads.subtract(first.variable for first, _ in pairs)
    for first, second in pairs:
        if not other_reads[first.variable]:
            second.value = _with(second.value, first.variable, first.value)
    ir.remove_dead_assignments(function.body)


_LOOP_WEIGHT = 8


def assign_slots(function: ir.Function) -> dict[ir.Variable, int]:
    """The busiest variables get the lowest numbers. Those that are never live together may share one."""
    lives: dict[ir.Variable, tuple[int, int]] = {function.arena: (0, 0), function.record: (0, 0)}
    uses: Counter[ir.Variable] = Counter()
    now = 0

    def touch(variables: Sequence[ir.Variable], weight: int) -> None:
        nonlocal now
        now += 1
        for variable in variables:
            lives[variable] = lives.get(variable, (now, now))[0], now
            uses[variable] += weight

    def visit(block: Sequence[ir.Statement], weight: int) -> None:
        for statement in block:
            if isinstance(statement, ir.Loop):
                start = now
                visit(statement.body, weight * _LOOP_WEIGHT)
                touch(ir.read_by(statement), weight * _LOOP_WEIGHT)
                touch([variable for variable, (first, last) in lives.items() if first <= start < last], 0)
                continue
            touch(ir.read_by(statement), weight)
            touch([statement.variable] if isinstance(statement, ir.Assign) else [], weight)
            for inner in ir.blocks_of(statement):
                visit(inner, weight)

    visit(function.body, 1)
    slots: dict[ir.Variable, int] = {}
    taken: list[int] = []
    for variable in sorted(lives, key=lambda each: -uses[each]):
        first, last = lives[variable]
        moments = (2 << last) - (1 << first)
        slot = next((i for i, busy in enumerate(taken) if not busy & moments), len(taken))
        taken[slot : slot + 1] = [moments | sum(taken[slot : slot + 1])]
        slots[variable] = slot
    return slots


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
        """The function's definition, from just after its name."""
        return "\n".join([*self.head(), *self.indented(self.function.body), ""])


def module_source(prelude: str, keyword: str, dispatcher: str, kernels: Sequence[str]) -> str:
    """Names the functions, each of which starts with `keyword`, and lists the kernels for the dispatcher."""
    names = kernel_names(len(kernels))
    functions = zip(("run", *names), (dispatcher, *kernels), strict=True)
    table = f"KERNELS = ({''.join(name + ', ' for name in names)})\n"
    return "\n".join([prelude, *(f"{keyword} {name}{source}" for name, source in functions), table])
