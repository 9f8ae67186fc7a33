"""What a back end is: typed IR in, and out a module and the ways to run it on the host."""

import functools
import hashlib
import importlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Generic, TypeVar

from arenite_host.chips import Target
from arenite_host.codegen import ir
from arenite_host.codegen.frontend.statements import dispatcher, translate
from arenite_host.codegen.specialise import Specialisation
from arenite_host.errors import UsageError

Code = TypeVar("Code")


@dataclass(frozen=True)
class KernelModule:
    """The file of kernels that goes with an image."""

    content: bytes
    suffix: str
    loaded_bytes: int
    """About the heap that it takes on a board."""
    machine_code: bytes = b""
    """Without the module round it, if it is all in one piece."""

    @property
    def name(self) -> str:
        """From the content, so that new steps never meet old code through the import cache."""
        return "ark_" + hashlib.sha256(self.content).hexdigest()[:12]


class Backend(ABC, Generic[Code]):
    is_interpreted = False
    """Its code is bytecode, which allocates, and has no addresses: it reaches nothing but the arena."""

    @abstractmethod
    def compile(self, kernel: ir.Function, target: Target) -> Code:
        """One kernel, as far as it can be taken alone. Modules share it, so `link` must not change it."""

    @abstractmethod
    def link(self, dispatcher: ir.Function, kernels: Sequence[Code], target: Target) -> KernelModule:
        """The module's `run` is the dispatcher, and takes two small ints: addresses divided by 4."""

    def load(self, name: str, content: bytes, target: Target) -> ModuleType:
        """The module, for the runtime to import under CPython."""
        raise UsageError(
            f"the simulator cannot run code for {target.name}. Leave out --target, or use a board."
        )

    def intrinsics(self, target: Target) -> frozenset[str]:
        """Those of the CPU's that it has instructions for. The front end inlines the rest."""
        return target.cpu.intrinsics


def kernel_names(count: int) -> list[str]:
    """They are short, since in some modules each costs RAM."""
    return [f"k{i}" for i in range(count)]


def backend_of(target: Target) -> Backend[Any]:
    module = importlib.import_module(f"arenite_host.codegen.backends.{target.backend}")
    backend: Backend[Any] = module.BACKEND
    return backend


@functools.lru_cache(maxsize=256)
def _kernel_code(kernel: Specialisation, target: Target) -> Any:
    backend = backend_of(target)
    return backend.compile(translate(kernel, backend.intrinsics(target)), target)


@functools.lru_cache(maxsize=32)
def build_module(kernels: tuple[Specialisation, ...], target: Target) -> KernelModule:
    return backend_of(target).link(dispatcher(), [_kernel_code(each, target) for each in kernels], target)
