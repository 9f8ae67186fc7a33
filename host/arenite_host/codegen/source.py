"""The syntax trees of kernels."""

import ast
import functools
import linecache
from collections.abc import Callable
from typing import Any

from arenite_host.errors import UsageError


class KernelError(UsageError):
    """A kernel steps outside the kernel language. The message starts with its file and line."""


@functools.cache
def _functions_in(path: str) -> dict[int, ast.FunctionDef]:
    module = ast.parse("".join(linecache.getlines(path)))
    functions = (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef))
    return {min([node.lineno, *(each.lineno for each in node.decorator_list)]): node for node in functions}


def definition_of(function: Callable[..., Any]) -> ast.FunctionDef:
    code = function.__code__
    if code.co_firstlineno not in (found := _functions_in(code.co_filename)):
        raise KernelError(f"{code.co_filename}:{code.co_firstlineno}: only a plain `def` can be compiled")
    return found[code.co_firstlineno]


@functools.cache
def assigned_in(node: ast.AST) -> tuple[str, ...]:
    stores = (
        each for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    )
    return tuple(dict.fromkeys(each.id for each in stores))
