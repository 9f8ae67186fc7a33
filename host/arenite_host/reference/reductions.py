"""Reductions, and running sums."""

from collections.abc import Callable

import numpy as np

from arenite_host.errors import InputError
from arenite_host.graph.graph import Array, Operator
from arenite_host.reference.binary import summed
from arenite_host.reference.indexing import named_axes
from arenite_host.reference.integers import (
    ends,
    is_quantised,
    level,
    multiply,
    output,
    scale_long,
    split,
    steps,
)
from arenite_host.reference.interpreter import References


def _reduction(
    of_rows: Callable[[Operator, Array], Array], of_nothing: Callable[[Operator], int]
) -> Callable[..., Array]:
    def reduce(op: Operator, x: Array, named: Array) -> Array:
        axes, y = named_axes(named, x.ndim), op.output
        kept = np.broadcast_to(0, x.shape).sum(axes, keepdims=bool(op.options.get("keep_dims"))).shape
        if (kept or (1,)) != (y.shape or (1,)):
            raise InputError(f"reducing the axes {list(axes)} does not give the shape {list(y.shape)}.")
        if not x.size:
            return np.full(y.shape, of_nothing(op))
        return of_rows(op, np.moveaxis(x, axes, range(-len(axes), 0)).reshape(y.size, -1))

    return reduce


def _sum(op: Operator, rows: Array) -> Array:
    if not is_quantised(op.output):
        return np.asarray(rows.sum(1, rows.dtype))
    mantissa, exponent = map(int, split(op.input(0).scale / op.output.scale))
    if op.kind == "MEAN":
        # The division is folded into the mantissa, after as large a shift as it can bear.
        shift = min(int(np.log2(rows.shape[1])), 32, 31 + exponent)
        mantissa, exponent = mantissa * 2**shift // rows.shape[1], exponent - shift
    return output(op, multiply(steps(rows, op.input(0)).sum(1), mantissa, exponent))


def _product(op: Operator, rows: Array) -> Array:
    if not is_quantised(op.output):
        return np.asarray(rows.prod(1, rows.dtype))
    share = op.input(0).scale / op.output.scale ** (1 / rows.shape[1])
    total, *factors = steps(rows, op.input(0)).T
    for factor in factors:
        total = scale_long(total * factor, share)
    return output(op, scale_long(total, share))


def _cumsum(op: Operator, x: Array, named: Array) -> Array:
    if not -x.ndim <= (axis := int(named.item())) < x.ndim:
        raise InputError(f"operator {op.index} (CUMSUM) got the axis {axis}, but its input has rank {x.ndim}")
    lines = np.moveaxis(steps(x, op.input(0)) if x.dtype == np.int8 else x, axis, 0)
    order = slice(None, None, -1 if op.options["reverse"] else 1)
    # Starting from zero, as TFLite does, turns a leading negative zero positive.
    sums = [np.zeros(lines.shape[1:], lines.dtype)]
    for line in lines[order]:
        sums.append(np.where(np.isnan(sums[-1]), sums[-1], sums[-1] + line))
    kept = np.array(sums)[:-1] if op.options["exclusive"] else np.array(sums)[1:]
    result = np.moveaxis(kept[order], 0, axis)
    return summed(op, result) if x.dtype == np.int8 else result


REFERENCES: References = {
    **dict.fromkeys(("MEAN", "SUM"), _reduction(_sum, lambda _op: 0)),
    "REDUCE_PROD": _reduction(_product, lambda op: level(1, op.output) if is_quantised(op.output) else 1),
    "REDUCE_MAX": _reduction(lambda _op, rows: rows.max(1), lambda op: ends(op.output.dtype)[0]),
    "REDUCE_MIN": _reduction(lambda _op, rows: rows.min(1), lambda op: ends(op.output.dtype)[1]),
    "REDUCE_ALL": _reduction(lambda _op, rows: rows.min(1), lambda _op: 1),
    "ARG_MAX": _reduction(lambda _op, rows: rows.argmax(1), lambda _op: 0),
    "ARG_MIN": _reduction(lambda _op, rows: rows.argmin(1), lambda _op: 0),
    "CUMSUM": _cumsum,
}
