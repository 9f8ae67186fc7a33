"""A kernel's parameters, with its records opened out into dotted names."""

import functools
import typing
from collections.abc import Iterator, Mapping
from typing import Any

from arenite.kernels.lang import Record


def is_record_type(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Record)


@functools.cache
def fields_of(owner: Any) -> dict[str, Any]:
    """The annotations of a kernel's parameters, or of a record's fields."""
    hints = typing.get_type_hints(owner, include_extras=True)
    return {name: annotation for name, annotation in hints.items() if name != "return"}


@functools.cache
def parameters_of(owner: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, annotation in fields_of(owner).items():
        if is_record_type(annotation):
            found |= {f"{name}.{field}": kind for field, kind in parameters_of(annotation).items()}
        else:
            found[name] = annotation
    return found


def flattened(arguments: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in arguments.items():
        if isinstance(value, Record | dict):
            yield from flattened(value if isinstance(value, dict) else vars(value), f"{prefix}{name}.")
        else:
            yield prefix + name, value
