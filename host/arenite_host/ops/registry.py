"""Finds every operator: a module under ops/ offers its own in a list named DEFINITIONS."""

import functools
import importlib
import pkgutil

from arenite_host import ops
from arenite_host.ops.definition import Definition
from arenite_host.ops.plugged import definition_of
from arenite_host.plugins import plugins


@functools.cache
def definitions() -> dict[str, Definition]:
    found = [
        definition
        for module in pkgutil.walk_packages(ops.__path__, f"{ops.__name__}.")
        for definition in getattr(importlib.import_module(module.name), "DEFINITIONS", ())
    ]
    by_kind = {definition.kind: definition for definition in sorted(found, key=lambda each: each.kind)}
    assert len(by_kind) == len(found), "an operator is defined twice"
    for kind, plugin in plugins().items():
        if kind in by_kind:
            raise plugin.fault(f"adds {kind}, which Arenite already has")
        by_kind[kind] = definition_of(plugin)
    return by_kind
