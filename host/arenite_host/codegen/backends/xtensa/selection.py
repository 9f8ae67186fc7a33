"""From the IR to instructions, naively: every operand is in a register. `peephole` finds better ones."""

from collections.abc import Container, Sequence

from arenite_host.codegen import ir
from arenite_host.codegen.backends.xtensa import intrinsics
from arenite_host.codegen.backends.xtensa.encoding import File
from arenite_host.codegen.backends.xtensa.machine import Label, Register, Routine, physical
from arenite_host.codegen.backends.xtensa.opcodes import OPPOSITE_BRANCH
from arenite_host.codegen.backends.xtensa.trips import counted, with_tests_in_place
from arenite_host.codegen.ir import Op

ARITHMETIC = {
    Op.ADD: "add", Op.OFFSET: "add", Op.SUBTRACT: "sub", Op.MULTIPLY: "mull",
    Op.AND: "and", Op.OR: "or", Op.XOR: "xor",
    Op.SHIFT_LEFT: "shift_left", Op.SHIFT_RIGHT: "shift_right",
    Op.SHIFT_RIGHT_UNSIGNED: "shift_right_unsigned",
}  # fmt: skip
_BRANCHES = {
    Op.EQUAL: "beq", Op.NOT_EQUAL: "bne", Op.LESS: "blt", Op.GREATER_OR_EQUAL: "bge", Op.IS_BELOW: "bltu",
    Op.GREATER: "blt", Op.LESS_OR_EQUAL: "bge",
}  # fmt: skip
_SWAPPED = Op.GREATER, Op.LESS_OR_EQUAL
_LOADS = {1: "l8ui", 2: "l16ui", 4: "l32i"}
_STORES = {1: "s8i", 2: "s16i", 4: "s32i"}

_FIRST_ARGUMENT = 2
_WINDOW = 8
"""CALL8 turns the registers by this many, so its callee has a8 to a15 and the caller keeps the rest."""

_PRODUCTS_IN_A_HOT_LOOP = 4


def _split(expression: ir.Expression) -> tuple[ir.Expression, int]:
    """As a sum whose second term is a constant, which an access can take as its offset."""
    match expression:
        case int():
            return 0, expression
        case ir.Operation(Op.ADD | Op.OFFSET | Op.SUBTRACT as op, (a, b)):
            (a, first), (b, second) = _split(a), _split(b)
            return ir.binary(op, a, b), ir.wrap(first - second if op is Op.SUBTRACT else first + second)
        case ir.Operation(Op.SHIFT_LEFT | Op.MULTIPLY as op, (a, int() as b)):
            a, constant = _split(a)
            return ir.binary(op, a, b), ir.wrap(ir.FOLDS[op](constant, b))
    return expression, 0


class Selector:
    def __init__(self, function: ir.Function, ordinary_loops: Container[int] | None) -> None:
        """`ordinary_loops` has the numbers of those that must end in a branch. None is all of them."""
        self.routine = Routine(function.name)
        self.loop_heads: list[Label] = []
        self._function = function
        self._ordinary_loops = ordinary_loops
        self._registers: dict[ir.Variable, Register] = {}
        self._exits: list[Label] = []
        self._emit = self.routine.emit
        self._emit("label", Label())

    def select(self) -> Routine:
        self._take_arguments()
        self._block(self._function.body)
        return self.routine

    def _take_arguments(self) -> None:
        arguments = physical(_FIRST_ARGUMENT), physical(_FIRST_ARGUMENT + 1)
        for register in arguments:
            self._emit("gives", register)
        for variable, register in zip((self._function.arena, self._function.record), arguments, strict=True):
            self._emit("copy", self._register(variable), register)

    def _return(self, value: ir.Expression) -> None:
        self._value(value, physical(_FIRST_ARGUMENT))
        self._emit("takes", physical(_FIRST_ARGUMENT))
        self._emit("retw.n")

    def _call_kernel(self, into: Register, number: Register, arguments: Sequence[Register]) -> None:
        raise NotImplementedError("only the dispatcher calls kernels")

    def _register(self, variable: ir.Variable) -> Register:
        if variable not in self._registers:
            kind = variable.type
            file = File.GENERAL if isinstance(kind, ir.Scalar) else intrinsics.FILES[kind.__name__]
            self._registers[variable] = self.routine.new_register(file)
        return self._registers[variable]

    def _address(self, place: ir.Load) -> Register:
        return self._value(ir.binary(Op.OFFSET, *_split(ir.address_of(place))))

    def _value(self, expression: ir.Expression, into: Register | None = None) -> Register:
        if into is None and isinstance(expression, ir.Variable):
            return self._register(expression)
        into = into or self.routine.new_register()
        match expression:
            case int():
                self._emit("constant", into, int(expression))
            case ir.Variable():
                self._emit("copy", into, self._register(expression))
            case ir.Load(kind) if kind.is_signed and kind.width == 1:
                self._emit("sext", into, self.routine.compute("l8ui", self._address(expression), 0), 7)
            case ir.Load(kind):
                name = "l16si" if kind.is_signed and kind.width == 2 else _LOADS[kind.width]
                self._emit(name, into, self._address(expression), 0)
            case ir.Operation(op) if op in _BRANCHES:
                self._truth(expression, into)
            case ir.Operation(op, operands):
                self._operate(op, into, [self._value(each) for each in operands])
        return into

    def _operate(self, op: Op | ir.Intrinsic, into: Register, operands: list[Register]) -> None:
        match op:
            case ir.Intrinsic(name):
                intrinsics.perform(self.routine, name, [into], operands)
            case Op.MISALIGNMENT:
                self._emit("extui", into, *operands, 0, 2)
            case Op.OPAQUE:
                self._emit("copy", into, *operands)
            case Op.CALL_KERNEL:
                self._call_kernel(into, operands[0], operands[1:])
            case _:
                self._emit(ARITHMETIC[op], into, *operands)

    def _test(self, condition: ir.Expression) -> tuple[str, list[Register]]:
        """The branch that is taken if it holds, and that branch's registers."""
        match condition:
            case ir.Operation(Op.EQUAL | Op.NOT_EQUAL as op, (value, 0)):
                name, registers = self._test(value)
                return OPPOSITE_BRANCH[name] if op is Op.EQUAL else name, registers
            case ir.Operation(Op() as op, operands) if op in _BRANCHES:
                registers = [self._value(each) for each in operands]
                return _BRANCHES[op], registers[::-1] if op in _SWAPPED else registers
        return "bnez", [self._value(condition)]

    def _truth(self, condition: ir.Expression, into: Register) -> None:
        name, registers = self._test(condition)
        holds = Label()
        registers = [self.routine.compute("copy", each) if each == into else each for each in registers]
        self._emit("constant", into, 1)
        self._emit(name, *registers, holds)
        self._emit("constant", into, 0)
        self._emit("label", holds)

    def _branch(self, condition: ir.Expression, target: Label, if_it_holds: bool) -> None:
        name, registers = self._test(condition)
        self._emit(name if if_it_holds else OPPOSITE_BRANCH[name], *registers, target)
        self._emit("label", Label())  # For a jump from where the outcome is known.

    def _block(self, statements: Sequence[ir.Statement]) -> None:
        for statement in with_tests_in_place(statements):
            match statement:
                case ir.Assign(variable, value):
                    self._value(value, self._register(variable))
                case ir.Perform(results, intrinsic, operands):
                    arguments = [self._value(each) for each in operands]
                    intrinsics.perform(
                        self.routine, intrinsic.name, [*map(self._register, results)], arguments
                    )
                case ir.Store(place, value):
                    self._emit(_STORES[place.type.width], self._value(value), self._address(place), 0)
                case ir.If(condition, then, otherwise):
                    fails, joined = Label(), Label()
                    self._branch(condition, fails, if_it_holds=False)
                    self._block(then)
                    self._emit("j", joined)
                    self._emit("label", fails)
                    self._block(otherwise)
                    self._emit("label", joined)
                case ir.Loop():
                    self._loop(statement)
                case ir.Break():
                    self._emit("j", self._exits[-1])
                case ir.Return(value):
                    self._return(value)

    def _loop(self, loop: ir.Loop) -> None:
        head, after = Label(is_head=True), Label()
        may_count = self._ordinary_loops is not None and len(self.loop_heads) not in self._ordinary_loops
        self.loop_heads.append(head)
        self._exits.append(after)
        start = len(self.routine.code)
        found = counted(loop)
        if found and found.is_simple and may_count:
            self._emit("loop", self._value(found.rounds), head)
            self._emit("label", head)
            self._block(found.body)
            self._emit("loop_end", head)
        elif found and found.only_counts:  # Counting down spares the bound's register.
            left = self._value(found.rounds, self.routine.new_register())
            self._emit("label", head)
            self._block(found.body)
            self._emit("addi", left, left, -1)
            self._emit("bnez", left, head)
        else:
            self._emit("label", head)
            self._block(loop.body)
            self._branch(loop.condition, head, if_it_holds=True)
        self._emit("label", self._exits.pop())
        # The deepest loop is often a cold one, such as a convolution's padding.
        products = sum("mul" in each.name for each in self.routine.code[start:])
        head.is_hot = self.loop_heads[-1] is head and products >= _PRODUCTS_IN_A_HOT_LOOP


class DispatcherSelector(Selector):
    """MicroPython passes its fourth argument as an array of objects, and takes an object back."""

    def __init__(self, function: ir.Function, kernels: Sequence[Label]) -> None:
        super().__init__(function, None)
        self._kernels = kernels

    def _take_arguments(self) -> None:
        compute, objects = self.routine.compute, physical(_FIRST_ARGUMENT + 3)
        self._emit("gives", objects)
        for i, variable in enumerate((self._function.arena, self._function.record)):
            word_number = compute("srli", compute("l32i", objects, 4 * i), 1)
            self._emit("slli", self._register(variable), word_number, 2)

    def _return(self, value: ir.Expression) -> None:
        super()._return(ir.binary(Op.ADD, ir.binary(Op.MULTIPLY, value, 2), 1))

    def _call_kernel(self, into: Register, number: Register, arguments: Sequence[Register]) -> None:
        passed = [physical(_WINDOW + _FIRST_ARGUMENT + i) for i in range(len(arguments))]
        for register, argument in zip(passed, arguments, strict=True):
            self._emit("copy", register, argument)
        returned = Label()
        for kernel in self._kernels:
            other = Label()
            if kernel is not self._kernels[-1]:
                number = self.routine.compute("addi", number, -1)
                self._emit("bnez", number, other)
            for register in passed:
                self._emit("takes", register)
            self._emit("call8", kernel)
            self._emit("j", returned)
            self._emit("label", other)
        self._emit("label", returned)
        for lost in range(_WINDOW, 2 * _WINDOW):
            self._emit("gives", physical(lost))
        self._emit("copy", into, passed[0])
