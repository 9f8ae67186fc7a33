"""Arithmetic and comparisons of two tensors, which broadcast."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from arenite_host.errors import InputError
from arenite_host.graph.graph import Array, Operator
from arenite_host.reference import gemmlowp
from arenite_host.reference.floats import f32, limit
from arenite_host.reference.integers import (
    RANGES,
    activation_of,
    bit_length,
    halve,
    high_product,
    is_quantised,
    multiply,
    output,
    quotient,
    scale,
    split,
    steps,
    wide,
)
from arenite_host.reference.interpreter import References

_Pairwise = Callable[[Array, Array], Any]


def _scales(op: Operator) -> Array:
    """LiteRT, which alone has uint8 products and int16 quotients, keeps them in float32."""
    is_single = op.kind in {"uint8": ("MUL", "PRELU", "DIV"), "int16": ("DIV",)}.get(
        op.input(0).dtype.name, ()
    )
    return np.array([op.input(0).scale, op.input(1).scale, op.output.scale], f32 if is_single else np.float64)


def _centred(op: Operator, a: Array, b: Array) -> tuple[Array, Array]:
    return steps(a, op.input(0)), steps(b, op.input(1))


def _unquantised(op: Operator, result: Array) -> Array:
    if op.output.is_float:
        return limit(result, activation_of(op))
    # TFLite Micro's int32 ADD has no activation.
    low, high = RANGES["NONE" if op.kind == "ADD" and op.output.dtype == np.int32 else activation_of(op)]
    wrapped = np.asarray(result).astype(op.output.dtype)
    return wrapped if low is None else wrapped.clip(low, high)


def _aligned(op: Operator, a: Array, b: Array, headroom: int) -> tuple[Array, Array, float]:
    """Both on one scale, and that scale."""
    (x, y), (a_scale, b_scale, _) = _centred(op, a, b), _scales(op)
    twice = 2 * max(a_scale, b_scale)
    return scale(x << headroom, a_scale / twice), scale(y << headroom, b_scale / twice), twice / 2**headroom


def _add(combine: _Pairwise, op: Operator, a: Array, b: Array) -> Array:
    if not is_quantised(op.output):
        return _unquantised(op, combine(a, b))
    x, y, unit = _aligned(op, a, b, 20 if a.itemsize == 1 else 15)
    return output(op, scale(combine(x, y), unit / op.output.scale))


def _squared_difference(op: Operator, a: Array, b: Array) -> Array:
    if not is_quantised(op.output):
        return np.asarray(np.square(a - b))
    x, y, unit = _aligned(op, a, b, 7 if a.itemsize == 1 else 0)
    return output(op, scale(np.square(x - y), unit * unit / op.output.scale))


def _multiply(op: Operator, a: Array, b: Array) -> Array:
    if not is_quantised(op.output):
        return _unquantised(op, a * b)
    (x, y), (a_scale, b_scale, unit) = _centred(op, a, b), _scales(op)
    return output(op, scale(x * y, a_scale * b_scale / unit))


def _prelu(op: Operator, a: Array, b: Array) -> Array:
    if op.output.is_float:
        return np.where(a >= 0, a, b * a)
    x, (a_scale, _, unit) = steps(a, op.input(0)), _scales(op)
    return np.where(x >= 0, output(op, scale(x, a_scale / unit)), _multiply(op, a, b))


def _require_divisor(op: Operator, b: Array) -> None:
    if b.dtype != f32 and not b.all():
        raise InputError(f"operator {op.index} ({op.kind}) divides by zero")


def _divide(op: Operator, a: Array, b: Array) -> Array:
    if not is_quantised(op.output):
        _require_divisor(op, b)
        return _unquantised(op, a / b if op.output.is_float else quotient(a, b))
    (x, y), (a_scale, b_scale, unit) = _centred(op, a, b), _scales(op)
    _require_divisor(op, y)
    x, y = np.where(y < 0, -x, x), abs(y)
    sign_bits = 31 - bit_length(np.where(x < 0, ~x, x))
    mantissa, exponent = split(a_scale / (b_scale * unit))
    ratio = high_product(multiply(x, gemmlowp.each(gemmlowp.reciprocal, y), sign_bits), mantissa)
    count = bit_length(y) - 1 + sign_bits - exponent
    # Out of its range, TFLite's rounding shift takes the count modulo 32, and adds 1 unless it is negative.
    stray = (ratio >> (count & 31)) + (ratio >= 0)
    return output(op, np.where((count < 0) | (count > 31), stray, halve(ratio, count & 31)))


def _floor_divide(op: Operator, a: Array, b: Array) -> Array:
    _require_divisor(op, b)
    return np.asarray(np.floor(np.divide(a, b, dtype=np.float64)) if a.dtype == f32 else wide(a) // b)


def _floor_modulo(op: Operator, a: Array, b: Array) -> Array:
    _require_divisor(op, b)
    rest = np.fmod(a, b)
    return np.where(np.where(b < 0, rest > 0, rest < 0), rest + b, rest)


def _compare(test: _Pairwise, op: Operator, a: Array, b: Array) -> Array:
    first, second = op.present_inputs
    # LiteRT orders int16 values as they are stored.
    takes_scales = is_quantised(first) and (a.itemsize == 1 or op.kind in ("EQUAL", "NOT_EQUAL"))
    if takes_scales and (first.scale or second.scale):
        x, y = _centred(op, a, b)
        a, b = scale(x << 8, first.scale), scale(y << 8, second.scale)
    return np.asarray(test(a, b))


def summed(op: Operator, total: Array) -> Array:
    """ADD_N's and CUMSUM's int8 result, from a sum of steps. TFLite Micro starts at minus the zero point."""
    x = op.input(0)
    return output(op, scale(total - x.zero_point << 19, x.scale / op.output.scale / 2**19))


def _add_n(op: Operator, *terms: Array) -> Array:
    if op.output.dtype == np.int8:
        return summed(op, steps(np.stack(terms), op.input(0)).sum(0))
    return np.asarray(reduce(operator.add, terms, terms[0].dtype.type(0)))


_TESTS = {
    "EQUAL": "eq",
    "NOT_EQUAL": "ne",
    "LESS": "lt",
    "LESS_EQUAL": "le",
    "GREATER": "gt",
    "GREATER_EQUAL": "ge",
}

REFERENCES: References = {
    "ADD": partial(_add, operator.add),
    "SUB": partial(_add, operator.sub),
    "MUL": _multiply,
    "DIV": _divide,
    "FLOOR_DIV": _floor_divide,
    "FLOOR_MOD": _floor_modulo,
    "SQUARED_DIFFERENCE": _squared_difference,
    "PRELU": _prelu,
    "ADD_N": _add_n,
    "MAXIMUM": lambda _op, a, b: np.where(a > b, a, b),
    "MINIMUM": lambda _op, a, b: np.where(a < b, a, b),
    "LOGICAL_AND": lambda _op, a, b: a & b,
    "LOGICAL_OR": lambda _op, a, b: a | b,
    **dict.fromkeys(("SELECT", "SELECT_V2"), lambda _op, condition, a, b: np.where(condition, a, b)),
    **{kind: partial(_compare, getattr(operator, name)) for kind, name in _TESTS.items()},
}
