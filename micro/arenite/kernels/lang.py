"""The words of the kernel language, a subset of Python that the host compiles.

A kernel is a function whose parameters are annotated `int`, `Static`, a pointer type or a `Record`.
It returns nothing, or a status: 0 to go on, or the number of a label or fault that it was handed.

- An `int` is 32 bits, signed, and wraps. Operators are `+ - * & | ^ ~ << >>`, comparisons, `and`, `or`,
  `not`, `x if c else y`, `min`, `max`, `abs` and `int`. Shift counts must be 0 to 31; `>>` keeps the sign.
  `and`, `or` and `x if c else y` evaluate only what Python would; `and` and `or` give 0 or 1.
- Pointers have `p[i]`, `p[i] = x` (which keeps the low bits), `p + n` and `p - n` in elements, `==` and `!=`.
  `Int32Ptr(p)` casts. An access must be aligned to its size.
- Statements are assignment, `if`, `while`, `for` over `range` (with a constant step), `break` and `return`.
- Calls to other functions are inlined. A helper returns only at its end, or under a compile-time condition.
- Compile-time values are literals, a module's constants, `Static` parameters and what follows from them.
  Only they have `//`, `%` and `**`. They choose branches, index lists and count `unrolled` loops.
- Lists and tuples have a compile-time length, and are just several variables: a register tile.
  A helper may assign to the items of a list that it is passed. A record holds a copy of its list.
- A `Record` is several variables too, with names. Its fields are read and never assigned: make a new one.
- An `@intrinsic` is an instruction on the CPUs that list it, and on the others a helper like any other.
  A `Register` is a record that such instructions take and give whole, as a vector is.

Any `int` parameter that has one value throughout a model is folded too, but a kernel cannot rely on that.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar, dataclass_transform

Static = Annotated[int, "static"]
"""A parameter or field known at compile time: each value gets its own copy of the kernel."""


@dataclass_transform(frozen_default=True)
class Record:
    """Subclass it, with annotated fields. A lowering passes an instance, or a dict if it holds pointers."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)


class Register(Record):
    """Only the plain definitions of intrinsics may make one, or read its fields."""


_Function = TypeVar("_Function", bound=Callable[..., Any])


def intrinsic(function: _Function) -> _Function:
    """Its parameters are `int`, `Static`, pointers or registers. It gives none, one, or a tuple of them."""
    vars(function)["is_intrinsic"] = True
    return function


class Pointer:
    width = 1
    is_signed = False

    if TYPE_CHECKING:

        def __init__(self, other: "Pointer") -> None: ...
        def __getitem__(self, index: int) -> int: ...
        def __setitem__(self, index: int, value: int) -> None: ...
        def __add__(self, count: int) -> Self: ...
        def __sub__(self, count: int) -> Self: ...


class UInt8Ptr(Pointer):
    pass


class Int8Ptr(Pointer):
    is_signed = True


class UInt16Ptr(Pointer):
    width = 2


class Int16Ptr(UInt16Ptr):
    is_signed = True


class Int32Ptr(Pointer):
    width = 4
    is_signed = True


class VectorPtr(Pointer):
    """For intrinsics to load and store through. The verifier holds it to the boundary of a vector."""

    width = 16


def unrolled(*bounds: int) -> range:
    """A `range` that is written out at compile time."""
    return range(*bounds)


def shift_right_unsigned(value: int, count: int) -> int:
    return (value & 0xFFFFFFFF) >> count


def is_below(a: int, b: int) -> int:
    """a < b, both taken as unsigned."""
    return (a & 0xFFFFFFFF) < (b & 0xFFFFFFFF)


def misalignment(pointer: Pointer) -> int:
    """The low two bits of the address."""
    raise NotImplementedError("only compiled kernels have addresses")


def call_kernel(number: int, arena: Pointer, record: Pointer) -> int:
    """Runs the module's kernel of this number, counted from 1, and gives its status."""
    raise NotImplementedError("only a compiled module has numbered kernels")


def opaque(value: int) -> int:
    """The same value, hidden from the optimiser so that it stays in a register as written."""
    return value
