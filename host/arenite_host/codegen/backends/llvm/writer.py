"""Kernels as LLVM IR."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir as ll

from arenite.kernels.vectors import Lanes
from arenite_host.codegen import ir
from arenite_host.codegen.backends.llvm import helium, instructions
from arenite_host.codegen.backends.llvm.instructions import ADDRESS, OPERATIONS, WORD, access
from arenite_host.codegen.ir import Op

INTRINSICS = instructions.INTRINSICS | helium.INTRINSICS
_TYPES: dict[ir.Type, Any] = {ir.Scalar.WORD: WORD, ir.Scalar.ADDRESS: ADDRESS, Lanes: helium.WORDS}
_KERNEL_TYPE = ll.FunctionType(WORD, [ADDRESS, ADDRESS])

# LLVM takes every loop to be long, so the deepest would get the registers: a convolution's padding, say.
_HOT_ODDS, _COLD_ODDS = 16, 3
_PRODUCTS_IN_A_HOT_LOOP = 4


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


class _Writer:
    def __init__(self, function: Any, kernels: Sequence[Any] = ()) -> None:
        self._function, self._kernels = function, kernels
        self._entry = ll.IRBuilder(function.append_basic_block())
        self._builder = ll.IRBuilder(function.append_basic_block())
        self._slots: dict[ir.Variable, Any] = {}
        self._loops: list[tuple[Any, int]] = []
        """For each enclosing loop, the block after it and its odds of going round again."""

    def write(self, source: ir.Function) -> None:
        start = self._builder.block
        for variable, argument in zip((source.arena, source.record), self._arguments(), strict=True):
            self._builder.store(argument, self._slot(variable))
        self._block(source.body)
        if not self._builder.block.is_terminated:
            self._builder.unreachable()
        self._entry.branch(start)

    def _arguments(self) -> Sequence[Any]:
        return list(self._function.args)

    def _result(self, status: Any) -> Any:
        return status

    def _slot(self, variable: ir.Variable) -> Any:
        if variable not in self._slots:
            self._slots[variable] = self._entry.alloca(_TYPES[variable.type])
        return self._slots[variable]

    def _place(self, load: ir.Load) -> tuple[Any, Any]:
        return self._value(ir.address_of(load)), ll.IntType(8 * load.type.width)

    def _test(self, condition: ir.Expression) -> Any:
        if not isinstance(condition, ir.Operation) or condition.op not in ir.COMPARISONS:
            return self._builder.icmp_signed("!=", self._value(condition), WORD(0))
        a, b = map(self._value, condition.operands)
        if condition.op is Op.IS_BELOW:
            return self._builder.icmp_unsigned("<", a, b)
        return self._builder.icmp_signed(Op(condition.op).value, a, b)

    def _value(self, expression: ir.Expression) -> Any:
        builder = self._builder
        match expression:
            case int():
                return WORD(expression)
            case ir.Variable():
                return builder.load(self._slot(expression))
            case ir.Load():
                value = access(builder, *self._place(expression))
                return (builder.sext if expression.type.is_signed else builder.zext)(value, WORD)
        op = expression.op
        if op in ir.COMPARISONS:
            return builder.zext(self._test(expression), WORD)
        operands = [self._value(operand) for operand in expression.operands]
        if op is Op.CALL_KERNEL:
            return self._call_kernel(*operands)
        return (OPERATIONS[op] if isinstance(op, Op) else INTRINSICS[op.name])(builder, *operands)

    def _call_kernel(self, number: Any, *addresses: Any) -> Any:
        builder = self._builder
        unknown, returned = self._function.append_basic_block(), self._function.append_basic_block()
        choice = builder.switch(number, unknown)
        ll.IRBuilder(unknown).unreachable()
        status = ll.IRBuilder(returned).phi(WORD)
        for position, kernel in enumerate(self._kernels, 1):
            builder.position_at_end(self._function.append_basic_block())
            choice.add_case(WORD(position), builder.block)
            status.add_incoming(builder.call(kernel, addresses), builder.block)
            builder.branch(returned)
        builder.position_at_end(returned)
        return status

    def _block(self, statements: Sequence[ir.Statement]) -> None:
        builder = self._builder
        for statement in statements:
            match statement:
                case ir.Assign(variable, value):
                    builder.store(self._value(value), self._slot(variable))
                case ir.Perform(results, intrinsic, operands):
                    given = INTRINSICS[intrinsic.name](builder, *map(self._value, operands))
                    for variable, result in zip(
                        results, given if len(results) > 1 else [given], strict=False
                    ):
                        builder.store(result, self._slot(variable))
                case ir.Store(place, value):
                    word = self._value(value)
                    pointer, kind = self._place(place)
                    access(builder, pointer, kind, builder.trunc(word, kind))
                case ir.If(condition, then, otherwise):
                    deciding = builder.block
                    with builder.if_else(self._test(condition)) as branches:
                        if then[-1:] == [ir.Break()]:
                            deciding.terminator.set_weights([1, self._loops[-1][1]])
                        for branch, block in zip(branches, (then, otherwise), strict=True):
                            with branch:
                                self._block(block)
                case ir.Loop():
                    self._loop(statement)
                case ir.Break():
                    builder.branch(self._loops[-1][0])
                case ir.Return(value):
                    builder.ret(self._result(self._value(value)))
            if builder.block.is_terminated:
                return

    def _loop(self, loop: ir.Loop) -> None:
        head, after = self._function.append_basic_block(), self._function.append_basic_block()
        self._builder.branch(head)
        self._builder.position_at_end(head)
        self._loops.append((after, _HOT_ODDS if _is_hot(loop) else _COLD_ODDS))
        self._block(loop.body)
        _, odds = self._loops.pop()
        if not self._builder.block.is_terminated:
            self._builder.cbranch(self._test(loop.condition), head, after).set_weights([odds, 1])
        self._builder.position_at_end(after)


class _CalledByMicroPython(_Writer):
    """The arguments come in an array, and they and the result are small ints."""

    def _arguments(self) -> Sequence[Any]:
        builder, size = self._builder, self._function.function_type.return_type
        objects = [builder.load(builder.gep(self._function.args[3], [WORD(i)])) for i in range(2)]
        return [
            builder.inttoptr(builder.shl(builder.lshr(each, size(1)), size(2)), ADDRESS) for each in objects
        ]

    def _result(self, status: Any) -> Any:
        builder, size = self._builder, self._function.function_type.return_type
        return builder.or_(builder.shl(builder.sext(status, size), size(1)), size(1))


def module_text(dispatcher: ir.Function, functions: Sequence[ir.Function], pointer_bits: int) -> str:
    module = ll.Module()
    size = ll.IntType(pointer_bits)
    # First, so that it is where the machine code starts.
    run = ll.Function(module, ll.FunctionType(size, [size, size, size, size.as_pointer()]), "run")
    kernels = [ll.Function(module, _KERNEL_TYPE, function.name) for function in functions]
    for function, kernel in zip(functions, kernels, strict=True):
        kernel.linkage = "internal"
        _Writer(kernel).write(function)
    _CalledByMicroPython(run, kernels).write(dispatcher)
    for each in (run, *kernels):
        # The code is not linked: it may use no library and no table. llvmlite knows only bare attributes.
        set.update(each.attributes, {"nounwind", "noinline", '"no-builtins"', '"no-jump-tables"="true"'})
    return str(module)
