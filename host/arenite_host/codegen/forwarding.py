"""Drops variables that only carry a value to the next statement. MicroPython's compilers keep every one."""

from collections import Counter
from itertools import pairwise

from arenite_host.codegen import ir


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
