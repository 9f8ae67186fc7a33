"""Each operation and intrinsic of our IR, in LLVM's."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir as ll

from arenite_host.codegen.ir import Op

BYTE, WORD, LONG = ll.IntType(8), ll.IntType(32), ll.IntType(64)
ADDRESS = BYTE.as_pointer()

Emit = Callable[..., Any]
"""Takes a builder and the operands, and gives the result, a tuple of results, or None."""


class _Volatile(ll.Instruction):  # type: ignore[misc]
    """Volatile accesses stay in the order written, which keeps a register tile from being spilled."""

    def descr(self, buf: list[str]) -> None:
        *value, address = (f"{each.type} {each.get_reference()}" for each in self.operands)
        subject = value[0] if value else self.type
        buf.append(f"{self.opname} volatile {subject}, {address}, align {self.alignment}\n")


def access(builder: Any, address: Any, kind: Any, *value: Any, alignment: int = 0) -> Any:
    """A store if there is a value, and otherwise a load."""
    operands = [*value, builder.bitcast(address, kind.as_pointer())]
    result, name = (ll.VoidType(), "store") if value else (kind, "load")
    instruction = _Volatile(builder.block, result, name, operands)
    instruction.alignment = alignment or kind.width // 8
    builder._insert(instruction)
    return instruction


def call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    signature = ll.FunctionType(result, [each.type for each in operands])
    return builder.call(builder.module.declare_intrinsic(name, fnty=signature), operands)


def _calling(name: str) -> Emit:
    return lambda builder, *operands: call(builder, name, WORD, *operands)


def _high_word(builder: Any, long: Any) -> Any:
    return builder.trunc(builder.lshr(long, LONG(32)), WORD)


def _multiply_high(extend: Emit) -> Emit:
    return lambda builder, a, b: _high_word(
        builder, builder.mul(extend(builder, a, LONG), extend(builder, b, LONG))
    )


# A pair of words needs only word alignment, but LLVM emits ldrd and strd only if told that it has more.
def _load_pair(builder: Any, address: Any) -> tuple[Any, Any]:
    both = access(builder, address, LONG)
    return builder.trunc(both, WORD), _high_word(builder, both)


def _store_pair(builder: Any, address: Any, first: Any, second: Any) -> None:
    low, high = builder.zext(first, LONG), builder.zext(second, LONG)
    access(builder, address, LONG, builder.or_(low, builder.shl(high, LONG(32))))


_Builder = ll.IRBuilder
OPERATIONS: dict[Op, Emit] = {
    Op.ADD: _Builder.add,
    Op.SUBTRACT: _Builder.sub,
    Op.MULTIPLY: _Builder.mul,
    Op.AND: _Builder.and_,
    Op.OR: _Builder.or_,
    Op.XOR: _Builder.xor,
    Op.SHIFT_LEFT: _Builder.shl,
    Op.SHIFT_RIGHT: _Builder.ashr,
    Op.SHIFT_RIGHT_UNSIGNED: _Builder.lshr,
    Op.OFFSET: lambda builder, address, distance: builder.gep(address, [distance]),
    Op.MISALIGNMENT: lambda builder, address: builder.and_(builder.ptrtoint(address, WORD), WORD(3)),
    Op.OPAQUE: lambda builder, value: builder.asm(
        ll.FunctionType(WORD, [WORD]), "", "=r,0", [value], side_effect=False
    ),
}
INTRINSICS: dict[str, Emit] = {
    "minimum": _calling("llvm.smin.i32"),
    "maximum": _calling("llvm.smax.i32"),
    "multiply_high": _multiply_high(_Builder.sext),
    "multiply_high_unsigned": _multiply_high(_Builder.zext),
    "divide_unsigned": _Builder.udiv,
    "leading_zeros": lambda builder, value: builder.ctlz(value, ll.IntType(1)(0)),
    "load_pair": _load_pair,
    "store_pair": _store_pair,
    "smlad": _calling("llvm.arm.smlad"),
    "sxtb16": _calling("llvm.arm.sxtb16"),
}
