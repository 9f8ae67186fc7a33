"""Refuses a model that declares more work than a microcontroller could do, before any is spent on it."""

import contextlib
import math

from arenite_host.graph import limits
from arenite_host.graph.graph import Graph, Operator
from arenite_host.graph.limits import require_at_most


def check_workload(graph: Graph) -> None:
    operators = graph.all_operators
    used = graph.inputs + [tensor for op in operators for tensor in op.present_inputs + op.outputs]
    computed = [tensor for tensor in dict.fromkeys(used) if not tensor.is_constant]
    for tensor in computed:
        require_at_most(limits.MAX_COMPUTED_VALUES, tensor.size, f"the number of values in {tensor.name!r}")
    handled = sum(map(values_handled, operators))
    require_at_most(limits.MAX_TOTAL_COMPUTED_VALUES, handled, "the number of values that its layers handle")
    rows = sum(max(op.output.shape[:-1], default=1) for op in operators if op.outputs)
    require_at_most(limits.MAX_ROWS, rows, "the number of rows that its layers write")
    require_at_most(limits.MAX_PRODUCTS, sum(map(products, operators)), "the number of multiply-accumulates")


def affordable_runs(graph: Graph, wanted: int) -> int:
    """Fewer for a model near the limits, so that a command with no options still answers in seconds."""
    operators = graph.all_operators
    share = max(
        sum(map(products, operators)) / limits.MAX_PRODUCTS,
        sum(map(values_handled, operators)) / limits.MAX_TOTAL_COMPUTED_VALUES,
    )
    return max(int(wanted / max(2 * wanted * share, 1)), 1)


def values_handled(op: Operator) -> int:
    """A slice or a lookup reads only what it writes, and others may read far more."""
    read = [] if op.kind in ("SLICE", "STRIDED_SLICE", "GATHER") else op.present_inputs
    return max([sum(each.size for each in op.outputs), *(each.size for each in read if not each.is_constant)])


def products(op: Operator) -> int:
    """From the declared shapes alone. An operator that is malformed counts nothing, and is refused later."""
    with contextlib.suppress(LookupError, AssertionError, ZeroDivisionError):
        if op.kind in ("CONV_2D", "FULLY_CONNECTED"):
            return op.output.size * math.prod(op.input(1).shape[1:])
        if op.kind == "DEPTHWISE_CONV_2D":
            return op.output.size * math.prod(op.input(1).shape[:3])
        if op.kind == "TRANSPOSE_CONV":
            return (
                max(op.input(2).size // op.input(2).shape[3], op.output.size // op.output.shape[3])
                * op.input(1).size
            )
        if op.kind == "BATCH_MATMUL":
            return op.output.size * op.input(0).shape[-2 if op.options["adj_x"] else -1]
        if op.kind.endswith("POOL_2D"):
            window = zip(
                (op.options["filter_height"], op.options["filter_width"]), op.input(0).shape[1:], strict=False
            )
            return op.output.size * math.prod(max(min(pair), 0) for pair in window)
        if op.kind in ("SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM", "UNIDIRECTIONAL_SEQUENCE_RNN"):
            matrices = sum(each.size for each in op.present_inputs if each.is_constant)
            return math.prod(op.input(0).shape[:-1]) * matrices
    return 0
