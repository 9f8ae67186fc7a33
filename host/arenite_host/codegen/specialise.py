"""Which copies of which kernels a program needs.

Calls share a copy unless a Static parameter tells them apart. An integer that is the same in all
the calls of a copy is folded into its code; the rest are words in each call's record.
"""

import copyreg
import importlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from types import ModuleType
from typing import Any

from arenite_host.codegen.ir import wrap
from arenite_host.program.memory import Access, Buffer
from arenite_host.program.parameters import parameters_of
from arenite_host.program.program import Call, Fault, Kernel, Label


class Source(Enum):
    WORD = "the record's word itself"
    ARENA = "an address, counted from the arena"
    IMAGE = "an address, counted from the record"


Parameter = int | ModuleType | Source

# A compiled model is cached, and lists its kernels. A module among their arguments goes by its name.
copyreg.pickle(ModuleType, lambda module: (importlib.import_module, (module.__name__,)))


@dataclass(frozen=True)
class Specialisation:
    kernel: Kernel
    parameters: tuple[tuple[str, Parameter], ...]

    @property
    def recorded(self) -> list[str]:
        """The parameters in a record, in order, after its first word."""
        return [name for name, source in self.parameters if isinstance(source, Source)]

    def slowest(self) -> "Specialisation":
        """A kernel whose time depends much on its input has a Static `is_slowest`, which makes it not."""
        parameters = ((name, 1 if name.endswith("is_slowest") else value) for name, value in self.parameters)
        return replace(self, parameters=tuple(parameters))


def _source(name: str, call: Call) -> Parameter:
    value: Any = call.arguments[name]
    if isinstance(value, Access):
        return Source.ARENA if isinstance(value.memory, Buffer) else Source.IMAGE
    if isinstance(value, ModuleType):
        return value
    return Source.WORD if isinstance(value, Label | Fault) else wrap(int(value))


def specialise(calls: Sequence[Call]) -> tuple[list[Specialisation], list[int]]:
    """The copies, and for each call the position of its own."""
    groups: dict[Hashable, tuple[int, Kernel, dict[str, Parameter]]] = {}
    chosen = []
    for call in calls:
        names = parameters_of(call.kernel)
        if set(names) != set(call.arguments):
            raise TypeError(
                f"{call.kernel.__name__} and its call differ in {set(names) ^ set(call.arguments)}"
            )
        sources = {name: _source(name, call) for name in names}
        key = call.kernel, *(sources[name] for name in names if names[name] is not int)
        position, _, shared = groups.setdefault(key, (len(groups), call.kernel, sources))
        for name in names:
            if shared[name] != sources[name]:
                shared[name] = Source.WORD
        chosen.append(position)
    return [Specialisation(kernel, tuple(shared.items())) for _, kernel, shared in groups.values()], chosen
