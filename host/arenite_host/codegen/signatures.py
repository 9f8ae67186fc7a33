"""An intrinsic's types, read from the annotations of its plain definition."""

import functools
import typing
from typing import Any

from arenite.kernels.lang import Pointer, Register
from arenite_host.codegen import ir
from arenite_host.program.parameters import fields_of


def _type(annotation: Any) -> ir.Type:
    if isinstance(annotation, type) and issubclass(annotation, Register):
        return annotation
    is_pointer = isinstance(annotation, type) and issubclass(annotation, Pointer)
    return ir.Scalar.ADDRESS if is_pointer else ir.Scalar.WORD


@functools.cache
def results_of(function: Any) -> tuple[Any, ...]:
    result = typing.get_type_hints(function)["return"]
    return () if result is type(None) else typing.get_args(result) or (result,)


@functools.cache
def describe(function: Any) -> ir.Intrinsic:
    parameters, results = fields_of(function).values(), results_of(function)
    return ir.Intrinsic(function.__name__, tuple(map(_type, parameters)), tuple(map(_type, results)))
