"""The list in which an unrolled loop gathers its steps.

The converter's loop cuts the list in two at each step, and joins it again round the new row. Here the rows
are followed by name, so that they are joined just once.
"""

import numpy as np

from arenite_host.graph.graph import Operator, Tensor
from arenite_host.quantizer.editing import constant, like, operator, reshaping


class Sequences:
    def __init__(self) -> None:
        self.rows: dict[Tensor, list[Tensor]] = {}

    def rewrite(self, op: Operator) -> list[Operator]:
        """Operators that make the output from its rows, or none. Those that go unread are dropped later."""
        rows = self._rows_written(op) if op.outputs and op.output.is_float and op.output.rank > 1 else None
        if rows is None:
            return []
        self.rows[op.output] = rows
        if len(rows) < 2:
            return [reshaping(rows[0], op.output, op.index) if rows else op]
        stacked = like(op.output, "/rows", (len(rows), *rows[0].shape))
        return [
            operator("PACK", [*rows], stacked, index=op.index, values_count=len(rows)),
            reshaping(stacked, op.output, op.index),
        ]

    def _rows_written(self, op: Operator) -> list[Tensor] | None:
        if op.kind == "CONCATENATION" and op.options["axis"] == 0:
            parts = [self._rows_of(each) for each in op.present_inputs]
            is_list = any(each in self.rows or not each.size for each in op.present_inputs)
            return [row for part in parts for row in part or ()] if is_list and None not in parts else None
        if op.kind == "SLICE" and op.input(0) in self.rows and op.input(1).is_constant:
            first = int(op.input(1).value[0])
            is_whole = op.output.shape[1:] == op.input(0).shape[1:]
            return self.rows[op.input(0)][first : first + op.output.shape[0]] if is_whole else None
        if op.kind == "DYNAMIC_UPDATE_SLICE" and op.input(2).is_constant:
            rows, new = self._rows_of(op.input(0)), self._rows_of(op.input(1))
            if rows and new and op.input(1).shape[1:] == op.output.shape[1:]:
                first = int(np.clip(op.input(2).value[0], 0, len(rows) - len(new)))
                return rows[:first] + new + rows[first + len(new) :]
        return None

    def _rows_of(self, tensor: Tensor) -> list[Tensor] | None:
        if tensor in self.rows:
            return self.rows[tensor]
        if tensor.is_constant:
            return [constant(tensor.name, row[None]) for row in tensor.value]
        return [tensor] * tensor.shape[0] if tensor.shape[0] < 2 else None
