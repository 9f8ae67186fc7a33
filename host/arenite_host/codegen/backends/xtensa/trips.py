"""How many times a loop goes round, where that can be worked out before it starts."""

from arenite_host.codegen import ir
from arenite_host.codegen.ir import Op

_UNEQUAL = {Op.NOT_EQUAL: 0, Op.LESS: 1, Op.GREATER: -1}
"""The way that the counter must move. A test for equality takes either."""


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


def counted(loop: ir.Loop) -> tuple[list[ir.Statement], ir.Expression] | None:
    """Of an innermost loop with one way out: its body without the test, and its rounds, which are never 0."""
    match loop:
        case ir.Loop([*body, ir.If(ir.Operation(Op.EQUAL, (counter, stop)), [ir.Break()], [])], 1):
            direction = 0
        case ir.Loop(body, ir.Operation(Op() as op, (counter, stop))) if op in _UNEQUAL:
            direction = _UNEQUAL[op]  # The front end enters such a loop only if its condition holds.
        case _:
            return None
    inside = list(ir.walk(body))
    if not isinstance(counter, ir.Variable) or any(
        isinstance(s, ir.Loop | ir.Break | ir.Return) for s in inside
    ):
        return None
    step = _step(counter, body)
    changed = {variable for each in inside for variable in _assigned(each)}
    if not step or step * direction < 0 or not _is_invariant(stop, changed):
        return None
    distance = ir.binary(Op.SUBTRACT, *((stop, counter) if step > 0 else (counter, stop)))
    if direction:
        distance = ir.binary(Op.ADD, distance, abs(step) - 1)
    if abs(step).bit_count() == 1:
        return body, ir.binary(Op.SHIFT_RIGHT_UNSIGNED, distance, abs(step).bit_length() - 1)
    return body, ir.Operation(_DIVIDE, (distance, abs(step)))


_DIVIDE = ir.Intrinsic("divide_unsigned", (ir.Scalar.WORD,) * 2, (ir.Scalar.WORD,))
