"""A kernel after inlining and unrolling: structured statements on typed variables."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from arenite.kernels.lang import Pointer, Register


class Scalar(Enum):
    WORD = "32 bits, signed, wrapping"
    ADDRESS = "as wide as the CPU's pointers"


Type = Scalar | type[Register]


class Op(Enum):
    """What every back end must do. Operands and results are words, but where a line says otherwise."""

    ADD = "+"
    SUBTRACT = "-"
    MULTIPLY = "*"
    AND = "&"
    OR = "|"
    XOR = "^"
    SHIFT_LEFT = "<<"
    SHIFT_RIGHT = ">>"
    SHIFT_RIGHT_UNSIGNED = "shift_right_unsigned"
    EQUAL = "=="  # or of two addresses
    NOT_EQUAL = "!="  # likewise
    LESS = "<"
    LESS_OR_EQUAL = "<="
    GREATER = ">"
    GREATER_OR_EQUAL = ">="
    IS_BELOW = "is_below"
    OFFSET = "offset"  # an address and bytes, giving an address
    MISALIGNMENT = "misalignment"  # of an address
    OPAQUE = "opaque"
    CALL_KERNEL = "call_kernel"  # a number and two addresses


@dataclass(frozen=True)
class Intrinsic:
    """What a back end must do only for the CPUs that list it."""

    name: str
    parameters: tuple[Type, ...]
    results: tuple[Type, ...]

    @property
    def is_arithmetic(self) -> bool:
        """It makes one word of others, so it is an Operation. The rest are statements."""
        return self.results == (Scalar.WORD,) and all(each is Scalar.WORD for each in self.parameters)


@dataclass(eq=False)
class Variable:
    name: str
    type: Type = Scalar.WORD


@dataclass(frozen=True)
class Operation:
    op: Op | Intrinsic
    operands: tuple["Expression", ...]


@dataclass(frozen=True)
class Load:
    type: type[Pointer]
    address: "Expression"
    index: "Expression"


Expression = int | Variable | Operation | Load


@dataclass
class Assign:
    variable: Variable
    value: Expression


@dataclass
class Perform:
    """An intrinsic that touches memory or registers. These keep their order among loads and stores."""

    results: tuple[Variable, ...]
    intrinsic: Intrinsic
    operands: tuple[Expression, ...]


@dataclass
class Store:
    place: Load
    value: Expression


@dataclass
class If:
    condition: Expression
    then: list["Statement"]
    otherwise: list["Statement"]


@dataclass
class Loop:
    """Runs its body once, then again while the condition holds.

    A condition that is not a constant also held on the way in, so trips can be counted from it.
    """

    body: list["Statement"]
    condition: Expression


@dataclass
class Break:
    pass


@dataclass
class Return:
    value: Expression


Statement = Assign | Perform | Store | If | Loop | Break | Return


@dataclass
class Function:
    """Takes the addresses of the arena and of its call's record, and returns a status."""

    name: str
    arena: Variable
    record: Variable
    body: list[Statement]


def wrap(value: int) -> int:
    return (value + (1 << 31)) % (1 << 32) - (1 << 31)


COMPARISONS: dict[Op, Callable[[int, int], int]] = {
    Op.EQUAL: operator.eq,
    Op.NOT_EQUAL: operator.ne,
    Op.LESS: operator.lt,
    Op.LESS_OR_EQUAL: operator.le,
    Op.GREATER: operator.gt,
    Op.GREATER_OR_EQUAL: operator.ge,
    Op.IS_BELOW: lambda a, b: a % (1 << 32) < b % (1 << 32),
}
FOLDS: dict[Op, Callable[[int, int], int]] = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.SHIFT_LEFT: lambda a, b: a << (b & 31),
    Op.SHIFT_RIGHT: lambda a, b: a >> (b & 31),
    Op.SHIFT_RIGHT_UNSIGNED: lambda a, b: a % (1 << 32) >> (b & 31),
    **COMPARISONS,
}
_COMMUTATIVE = Op.ADD, Op.MULTIPLY, Op.AND, Op.OR, Op.XOR
_SHIFTS = Op.SHIFT_LEFT, Op.SHIFT_RIGHT, Op.SHIFT_RIGHT_UNSIGNED
_IDENTITIES = {
    **dict.fromkeys((Op.ADD, Op.SUBTRACT, Op.OR, Op.XOR, Op.OFFSET, *_SHIFTS), 0),
    Op.MULTIPLY: 1,
    Op.AND: -1,
}


def binary(op: Op, a: Expression, b: Expression) -> Expression:
    """The operation, simplified where an operand is known."""
    if isinstance(a, int):
        if isinstance(b, int):
            return wrap(FOLDS[op](a, b))
        if op in _COMMUTATIVE:
            a, b = b, a
    if not isinstance(b, int):
        return Operation(op, (a, b))
    if _IDENTITIES.get(op) == b:
        return a
    if b == 0 and op in (Op.MULTIPLY, Op.AND):
        return 0
    if op is Op.MULTIPLY and b > 0 and b.bit_count() == 1:
        return Operation(Op.SHIFT_LEFT, (a, b.bit_length() - 1))
    if op is Op.NOT_EQUAL and b == 0 and isinstance(a, Operation) and a.op in COMPARISONS:
        return a
    return Operation(op, (a, b))


def address_of(load: Load) -> Expression:
    return binary(Op.OFFSET, load.address, binary(Op.MULTIPLY, load.index, load.type.width))


def type_of(expression: Expression) -> Type:
    if isinstance(expression, Variable):
        return expression.type
    return Scalar.ADDRESS if isinstance(expression, Operation) and expression.op is Op.OFFSET else Scalar.WORD


def variables_in(expression: Expression) -> Iterator[Variable]:
    if isinstance(expression, Variable):
        yield expression
    elif isinstance(expression, Operation):
        for operand in expression.operands:
            yield from variables_in(operand)
    elif isinstance(expression, Load):
        yield from variables_in(expression.address)
        yield from variables_in(expression.index)


def read_by(statement: Statement) -> list[Variable]:
    """Not counting the statements inside it."""
    match statement:
        case Assign(value=value) | Return(value=value):
            return list(variables_in(value))
        case If(condition=condition) | Loop(condition=condition):
            return list(variables_in(condition))
        case Perform(operands=operands):
            return [variable for operand in operands for variable in variables_in(operand)]
        case Store(place, value):
            return [*variables_in(place), *variables_in(value)]
    return []


def blocks_of(statement: Statement) -> list[list[Statement]]:
    if isinstance(statement, If):
        return [statement.then, statement.otherwise]
    return [statement.body] if isinstance(statement, Loop) else []


def walk(block: Sequence[Statement]) -> Iterator[Statement]:
    for statement in block:
        yield statement
        for inner in blocks_of(statement):
            yield from walk(inner)


def remove_dead_assignments(body: list[Statement]) -> None:
    """Drop assignments whose value never reaches memory, a branch or the result."""
    sources: dict[Variable, list[Variable]] = {}
    pending: list[Variable] = []
    blocks = [body]
    for statement in walk(body):
        blocks += blocks_of(statement)
        needs = sources.setdefault(statement.variable, []) if isinstance(statement, Assign) else pending
        needs += read_by(statement)
    live = set()
    while pending:
        variable = pending.pop()
        live.add(variable)
        pending += sources.pop(variable, [])
    for block in blocks:
        block[:] = [each for each in block if not isinstance(each, Assign) or each.variable in live]
