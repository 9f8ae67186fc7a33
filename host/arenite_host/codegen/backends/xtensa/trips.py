"""How many times a loop goes round, where that can be worked out before it starts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from arenite_host.codegen import ir
from arenite_host.codegen.ir import Op

_UNEQUAL = {Op.NOT_EQUAL: 0, Op.LESS: 1, Op.GREATER: -1}
"""The way that the counter must move. A test for equality takes either."""
_DIVIDE = ir.Intrinsic("divide_unsigned", (ir.Scalar.WORD,) * 2, (ir.Scalar.WORD,))


def _assigned(statement: ir.Statement) -> tuple[ir.Variable, ...]:
    if isinstance(statement, ir.Perform):
        return statement.results
    return (statement.variable,) if isinstance(statement, ir.Assign) else ()


def _step(counter: ir.Variable, body: list[ir.Statement]) -> int:
    """What each round adds to it, or 0 if that is not one constant."""
    changes = [each for each in ir.walk(body) if counter in _assigned(each)]
    match changes:
        case [ir.Assign(_, ir.Operation(op, (source, int() as step))) as change] if (
            source is counter
            and op in (Op.ADD, Op.OFFSET, Op.SUBTRACT)
            and any(change is each for each in body)
        ):
            return -step if op is Op.SUBTRACT else step
    return 0


def _is_invariant(expression: ir.Expression, changed: set[ir.Variable]) -> bool:
    if isinstance(expression, ir.Operation):
        return all(_is_invariant(each, changed) for each in expression.operands)
    return isinstance(expression, int) or (isinstance(expression, ir.Variable) and expression not in changed)


@dataclass(frozen=True)
class Counted:
    body: list[ir.Statement]
    """Without the test."""
    rounds: ir.Expression
    """As it is entered. It is never 0."""
    is_simple: bool
    """It has no loop inside it, and no other way out."""
    only_counts: bool
    """Nothing in it wants the counter, which runs up to a bound."""


def counted(loop: ir.Loop) -> Counted | None:
    match loop:
        case ir.Loop([*body, ir.If(ir.Operation(Op.EQUAL, (counter, stop)), [ir.Break()], [])], 1):
            direction = 0
        case ir.Loop(body, ir.Operation(Op() as op, (counter, stop))) if op in _UNEQUAL:
            direction = _UNEQUAL[op]  # The front end enters such a loop only if its condition holds.
        case _:
            return None
    inside = list(ir.walk(body))
    changed = {variable for each in inside for variable in _assigned(each)}
    step = _step(counter, body) if isinstance(counter, ir.Variable) else 0
    if not step or step * direction < 0 or not _is_invariant(stop, changed):
        return None
    rounds = ir.binary(Op.SUBTRACT, *((stop, counter) if step > 0 else (counter, stop)))
    if direction:
        rounds = ir.binary(Op.ADD, rounds, abs(step) - 1)
    if abs(step).bit_count() == 1:
        rounds = ir.binary(Op.SHIFT_RIGHT_UNSIGNED, rounds, abs(step).bit_length() - 1)
    else:
        rounds = ir.Operation(_DIVIDE, (rounds, abs(step)))
    return Counted(
        body,
        rounds,
        is_simple=not any(isinstance(each, ir.Loop | ir.Break | ir.Return) for each in inside),
        only_counts=step == 1 and sum(counter in ir.read_by(each) for each in inside) == 1,
    )


def with_tests_in_place(block: Sequence[ir.Statement]) -> Iterator[ir.Statement]:
    """The front end keeps a loop's first test in a variable while it sets others. A branch needs none."""
    tests: dict[ir.Variable, ir.Expression] = {}
    for statement in block:
        if isinstance(statement, ir.If) and isinstance(statement.condition, ir.Variable):
            yield ir.If(
                tests.get(statement.condition, statement.condition), statement.then, statement.otherwise
            )
        else:
            yield statement
        if not isinstance(statement, ir.Assign):
            tests = {}
            continue
        variable, value = statement.variable, statement.value
        tests.pop(variable, None)
        if isinstance(value, ir.Operation) and value.op in ir.COMPARISONS:
            tests[variable] = value
        tests = {name: test for name, test in tests.items() if variable not in ir.variables_in(test)}
