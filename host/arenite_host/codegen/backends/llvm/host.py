"""Kernels for this computer's own CPU, loaded into this process."""

import ctypes
from types import ModuleType

import numpy as np
from llvmlite import binding as llvm

from arenite_host.codegen.backends.llvm.machine_code import target_machine
from arenite_host.program.target import HOST

_RUN = ctypes.CFUNCTYPE(
    ctypes.c_ssize_t, ctypes.c_ssize_t, ctypes.c_ssize_t, ctypes.c_ssize_t, ctypes.c_void_p
)
_Arguments = ctypes.c_ssize_t * 2


class HostKernels(ModuleType):
    """What a board's kernel module offers, made from an object file."""

    def __init__(self, name: str, object_file: bytes) -> None:
        super().__init__(name)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine(HOST))
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
        self._engine.finalize_object()
        self._entry = _RUN(self._engine.get_function_address("run"))

    def run(self, arena: int, record: int) -> int:
        return int(self._entry(0, 2, 0, _Arguments(2 * arena + 1, 2 * record + 1))) >> 1

    def address(self, buffer: memoryview) -> int:
        at: int = np.frombuffer(buffer, np.uint8).ctypes.data
        return -1 if at % 4 else at // 4
