"""Kernels as the text of LLVM IR, which llvmlite's builder is slower to make than LLVM is to compile."""

import functools
import itertools
import re
from collections.abc import Sequence

from arenite.kernels.intrinsics.vectors import Lanes
from arenite_host.chips.description import InstructionSet
from arenite_host.codegen import ir
from arenite_host.codegen.backend import kernel_names
from arenite_host.codegen.backends.llvm import helium, instructions
from arenite_host.codegen.backends.llvm.instructions import OPERATIONS, PREDICATES
from arenite_host.codegen.ir import Op

_OWN_INTRINSICS = {
    "thumbv7em": instructions.ARM_DSP,
    "thumbv8.1m.main": instructions.ARM_DSP | helium.INTRINSICS,
}
"""By the start of a triple, those that only some instruction sets have."""
INTRINSICS = instructions.INTRINSICS | instructions.ARM_DSP | helium.INTRINSICS
_TYPES: dict[ir.Type, str] = {ir.Scalar.WORD: "i32", ir.Scalar.ADDRESS: "ptr", Lanes: helium.WORDS}
# The code is not linked: it may use no library and no table.
_ATTRIBUTES = 'nounwind noinline "no-builtins" "no-jump-tables"="true"'

# LLVM takes every loop to be long, so the deepest would get the registers: a convolution's padding, say.
_HOT_ODDS, _COLD_ODDS = 16, 3
_PRODUCTS_IN_A_HOT_LOOP = 4


def intrinsics_of(instruction_set: InstructionSet) -> set[str]:
    return {*instructions.INTRINSICS, *_OWN_INTRINSICS.get(instruction_set.triple.partition("-")[0], ())}


def _count_products(expression: ir.Expression) -> int:
    if not isinstance(expression, ir.Operation):
        return 0
    is_product = expression.op is Op.MULTIPLY or expression.op.name == "smlad"
    return is_product + sum(map(_count_products, expression.operands))


def _is_hot(loop: ir.Loop) -> bool:
    """It is an innermost loop that sums products."""
    inside = list(ir.walk(loop.body))
    products = sum(_count_products(each.value) for each in inside if isinstance(each, ir.Assign))
    return products >= _PRODUCTS_IN_A_HOT_LOOP and not any(isinstance(each, ir.Loop) for each in inside)


@functools.cache
def _numbered(template: str) -> str:
    """With a place after each name for the number that makes it unique."""
    return re.sub(r"%([a-z])\b", r"%\1{n}", template).replace(";", "\n")


class _Writer:
    """Variables are slots in memory, which LLVM's first pass turns into registers."""

    def __init__(self, kernels: Sequence[str] = ()) -> None:
        self._kernels = kernels
        self._numbers = itertools.count()
        self._blocks: dict[str, list[str]] = {}
        self._slots: dict[ir.Variable, str] = {}
        self._loops: list[tuple[str, int]] = []
        """For each enclosing loop, the block after it and its odds of going round again."""
        self._entry = self._at = self._new_block()
        self._is_open = True

    def _new_block(self) -> str:
        name = f"block{len(self._blocks)}"
        self._blocks[name] = []
        return name

    def _emit(self, template: str, *operands: object) -> str:
        number = next(self._numbers)
        self._blocks[self._at].append(_numbered(template).format(*operands, n=number))
        return f"%r{number}"

    def _end(self, terminator: str) -> None:
        if self._is_open:
            self._blocks[self._at].append(terminator)
        self._is_open = False

    def _start(self, block: str) -> None:
        self._at, self._is_open = block, True

    def _branch(self, condition: ir.Expression, yes: str, no: str, odds: tuple[int, int] | None) -> None:
        weights = f', !prof !{{!"branch_weights", i32 {odds[0]}, i32 {odds[1]}}}' if odds else ""
        self._end(f"br i1 {self._test(condition)}, label %{yes}, label %{no}{weights}")

    def _head(self) -> tuple[str, list[str]]:
        """Its parameters, and the addresses of the arena and the record."""
        return "(ptr %arena, ptr %record)", ["%arena", "%record"]

    def _return(self, status: str) -> None:
        self._end(f"ret i32 {status}")

    def text(self, function: ir.Function) -> str:
        """The function's definition, from just after its name."""
        head, arguments = self._head()
        for variable, argument in zip((function.arena, function.record), arguments, strict=True):
            self._assign(variable, argument)
        self._statements(function.body)
        self._end("unreachable")
        slots = [f"{slot} = alloca {_TYPES[variable.type]}" for variable, slot in self._slots.items()]
        self._blocks[self._entry][:0] = slots
        lines = (line for name, block in self._blocks.items() for line in (f"{name}:", *block))
        return "\n".join([f"{head} {_ATTRIBUTES} {{", *lines, "}"])

    def _slot(self, variable: ir.Variable) -> str:
        return self._slots.get(variable) or self._slots.setdefault(variable, f"%slot{len(self._slots)}")

    def _assign(self, variable: ir.Variable, value: str) -> None:
        self._emit("store {0} {1}, ptr {2}", _TYPES[variable.type], value, self._slot(variable))

    def _test(self, condition: ir.Expression) -> str:
        if not isinstance(condition, ir.Operation) or condition.op not in PREDICATES:
            return self._emit("%r = icmp ne i32 {0}, 0", self._value(condition))
        predicate, kind = PREDICATES[Op(condition.op)], _TYPES[ir.type_of(condition.operands[0])]
        return self._emit(
            "%r = icmp {0} {1} {2}, {3}", predicate, kind, *map(self._value, condition.operands)
        )

    def _value(self, expression: ir.Expression) -> str:
        match expression:
            case int():
                return str(int(expression))
            case ir.Variable():
                return self._emit("%r = load {0}, ptr {1}", _TYPES[expression.type], self._slot(expression))
            case ir.Load(kind):
                address, bits = self._value(ir.address_of(expression)), 8 * kind.width
                value = self._emit("%r = load volatile i{0}, ptr {1}, align {2}", bits, address, kind.width)
                extend = "sext" if kind.is_signed else "zext"
                return value if bits == 32 else self._emit("%r = {0} i{1} {2} to i32", extend, bits, value)
        op = expression.op
        if op in PREDICATES:
            return self._emit("%r = zext i1 {0} to i32", self._test(expression))
        operands = [self._value(operand) for operand in expression.operands]
        if op is Op.CALL_KERNEL:
            return self._call_kernel(*operands)
        return self._emit(OPERATIONS[op] if isinstance(op, Op) else INTRINSICS[op.name], *operands)

    def _call_kernel(self, number: str, *addresses: str) -> str:
        unknown, returned, status = self._new_block(), self._new_block(), ir.Variable("status")
        calls = [self._new_block() for _ in self._kernels]
        cases = " ".join(f"i32 {position}, label %{block}" for position, block in enumerate(calls, 1))
        self._end(f"switch i32 {number}, label %{unknown} [{cases}]")
        self._blocks[unknown].append("unreachable")
        for kernel, block in zip(self._kernels, calls, strict=True):
            self._start(block)
            self._assign(status, self._emit("%r = call i32 @{0}(ptr {1}, ptr {2})", kernel, *addresses))
            self._end(f"br label %{returned}")
        self._start(returned)
        return self._value(status)

    def _statements(self, statements: Sequence[ir.Statement]) -> None:
        for statement in statements:
            match statement:
                case ir.Assign(variable, value):
                    self._assign(variable, self._value(value))
                case ir.Perform(results, intrinsic, operands):
                    first = self._emit(INTRINSICS[intrinsic.name], *map(self._value, operands))
                    for variable, result in zip(results, (first, first.replace("r", "s")), strict=False):
                        self._assign(variable, result)
                case ir.Store(place, value):
                    word, width = self._value(value), place.type.width
                    address = self._value(ir.address_of(place))
                    word = word if width == 4 else self._emit("%r = trunc i32 {0} to i{1}", word, 8 * width)
                    self._emit("store volatile i{0} {1}, ptr {2}, align {3}", 8 * width, word, address, width)
                case ir.If():
                    self._if(statement)
                case ir.Loop():
                    self._loop(statement)
                case ir.Break():
                    self._end(f"br label %{self._loops[-1][0]}")
                case ir.Return(value):
                    self._return(self._value(value))
            if not self._is_open:
                return

    def _if(self, choice: ir.If) -> None:
        yes, no, after = self._new_block(), self._new_block(), self._new_block()
        odds = (1, self._loops[-1][1]) if choice.then[-1:] == [ir.Break()] else None
        self._branch(choice.condition, yes, no, odds)
        for block, statements in ((yes, choice.then), (no, choice.otherwise)):
            self._start(block)
            self._statements(statements)
            self._end(f"br label %{after}")
        self._start(after)

    def _loop(self, loop: ir.Loop) -> None:
        head, after = self._new_block(), self._new_block()
        self._end(f"br label %{head}")
        self._start(head)
        self._loops.append((after, _HOT_ODDS if _is_hot(loop) else _COLD_ODDS))
        self._statements(loop.body)
        _, odds = self._loops.pop()
        if self._is_open:
            self._branch(loop.condition, head, after, (odds, 1))
        self._start(after)


class _CalledByMicroPython(_Writer):
    """The arguments come in an array, and they and the result are small ints."""

    def __init__(self, kernels: Sequence[str], pointer_bits: int) -> None:
        super().__init__(kernels)
        self._size = f"i{pointer_bits}"

    def _head(self) -> tuple[str, list[str]]:
        size = self._size
        address = (
            "%a = getelementptr {0}, ptr %arguments, i32 {1}; %b = load {0}, ptr %a;"
            "%c = lshr {0} %b, 1; %d = shl {0} %c, 2; %r = inttoptr {0} %d to ptr"
        )
        head = f"({size} %self, {size} %count, {size} %keywords, ptr %arguments)"
        return head, [self._emit(address, size, position) for position in range(2)]

    def _return(self, status: str) -> None:
        wide = status if self._size == "i32" else self._emit("%r = sext i32 {1} to {0}", self._size, status)
        self._end(
            f"ret {self._size} {self._emit('%a = shl {0} {1}, 1; %r = or {0} %a, 1', self._size, wide)}"
        )


def kernel_text(kernel: ir.Function) -> str:
    return _Writer().text(kernel)


def module_text(dispatcher: ir.Function, kernels: Sequence[str], pointer_bits: int) -> str:
    """The dispatcher is first, so that it is where the machine code starts."""
    names = kernel_names(len(kernels))
    first = f"define i{pointer_bits} @run{_CalledByMicroPython(names, pointer_bits).text(dispatcher)}"
    others = (f"define internal i32 @{name}{text}" for name, text in zip(names, kernels, strict=True))
    return "\n".join([first, *others])
