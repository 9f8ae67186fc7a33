"""Subgraphs and resource variables."""

from collections.abc import Sequence

import numpy as np

from arenite_host.errors import ModelError
from arenite_host.graph.graph import Array, Graph, Operator, Tensor
from arenite_host.reference.interpreter import State, Stateful, as_tensor

_MOST_TURNS = 1_000_000


def _run(state: State, graph: Graph, values: Sequence[Array]) -> list[Array]:
    return state.run(graph, list(map(as_tensor, values, graph.inputs)))


def _if(op: Operator, state: State, condition: Array, *values: Array) -> list[Array]:
    return _run(state, op.options["then_subgraph" if condition.item() else "else_subgraph"], values)


def _while(op: Operator, state: State, *first: Array) -> list[Array]:
    values = list(first)
    for _ in range(_MOST_TURNS):
        if not _run(state, op.options["cond_subgraph"], values)[0].item():
            return values
        values = _run(state, op.options["body_subgraph"], values)
    raise ModelError(f"operator {op.index} (WHILE) is still looping after {_MOST_TURNS:,} turns.")


def _run_once(op: Operator, state: State) -> list[Array]:
    if op not in state.store:
        state.store[op] = state.run(op.options["init_subgraph"], [])
    return []


def _handle(op: Operator, state: State) -> Array:
    numbers = state.store.setdefault("handles", {})
    name = op.options["container"] or "", op.options["shared_name"] or ""
    return np.array((numbers.setdefault(name, len(numbers)),), op.output.dtype)


def _contents(op: Operator, state: State, handle: Array, like: Tensor) -> Array:
    """TFLite Micro fills a variable that nothing has assigned with the low byte of its zero point."""
    fresh = np.full(like.nbytes, like.zero_point % 256, np.uint8)
    contents: Array = state.store.setdefault(handle.tobytes(), fresh)
    if contents.size != like.nbytes:
        raise ModelError(
            f"operator {op.index} ({op.kind}): {like.name!r} has {like.nbytes:,} bytes, but its variable "
            f"has {contents.size:,} elsewhere."
        )
    return contents.view(like.dtype)


def _assign(op: Operator, state: State, handle: Array, value: Array) -> list[Array]:
    _contents(op, state, handle, op.input(1))[:] = value.ravel()
    return []


REFERENCES = {
    "IF": Stateful(_if),
    "WHILE": Stateful(_while),
    "CALL_ONCE": Stateful(_run_once),
    "VAR_HANDLE": Stateful(_handle),
    "READ_VARIABLE": Stateful(lambda op, state, handle: _contents(op, state, handle, op.output)),
    "ASSIGN_VARIABLE": Stateful(_assign),
}
