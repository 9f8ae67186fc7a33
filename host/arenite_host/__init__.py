"""Arenite on the host. The names in `__all__` are the public API; docs/python-api.md describes them.

Each is imported when it is first used, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING

from arenite_host.errors import AreniteError, BoardError, InputError, LinkError, ModelError, UsageError

if TYPE_CHECKING:
    from arenite_host.api.analysis import analyze
    from arenite_host.api.benchmark import bench
    from arenite_host.api.building import Build
    from arenite_host.api.diffing import diff
    from arenite_host.api.exporting import compile_folder
    from arenite_host.api.flashing import flash, remove
    from arenite_host.api.packing import pack
    from arenite_host.api.pictures import save_picture
    from arenite_host.api.plot import plot
    from arenite_host.api.running import run
    from arenite_host.api.simulating import simulate
    from arenite_host.api.survey import list_boards
    from arenite_host.api.together import analyze_together
    from arenite_host.boards.board import Board
    from arenite_host.boards.connect import open_board
    from arenite_host.boards.emulated import Emulator
    from arenite_host.boards.serial_board import SerialBoard
    from arenite_host.harness.suites.junit import write_junit
    from arenite_host.harness.suites.runner import run_suite
    from arenite_host.inputs.model_file import ModelFile, load_model
    from arenite_host.inputs.random import random_samples
    from arenite_host.inputs.samples import Samples, load_samples
    from arenite_host.ops.catalogue import list_operators
    from arenite_host.plugins import CustomOperator
    from arenite_host.quantizer.quantizing import quantize

_HOMES = {
    "Board": "boards.board",
    "Build": "api.building",
    "CustomOperator": "plugins",
    "Emulator": "boards.emulated",
    "ModelFile": "inputs.model_file",
    "Samples": "inputs.samples",
    "SerialBoard": "boards.serial_board",
    "analyze": "api.analysis",
    "analyze_together": "api.together",
    "bench": "api.benchmark",
    "compile_folder": "api.exporting",
    "diff": "api.diffing",
    "flash": "api.flashing",
    "list_boards": "api.survey",
    "list_operators": "ops.catalogue",
    "load_model": "inputs.model_file",
    "load_samples": "inputs.samples",
    "open_board": "boards.connect",
    "pack": "api.packing",
    "plot": "api.plot",
    "quantize": "quantizer.quantizing",
    "random_samples": "inputs.random",
    "remove": "api.flashing",
    "run": "api.running",
    "run_suite": "harness.suites.runner",
    "save_picture": "api.pictures",
    "simulate": "api.simulating",
    "write_junit": "harness.suites.junit",
}

__all__ = [
    "AreniteError",
    "Board",
    "BoardError",
    "Build",
    "CustomOperator",
    "Emulator",
    "InputError",
    "LinkError",
    "ModelError",
    "ModelFile",
    "Samples",
    "SerialBoard",
    "UsageError",
    "analyze",
    "analyze_together",
    "bench",
    "compile_folder",
    "diff",
    "flash",
    "list_boards",
    "list_operators",
    "load_model",
    "load_samples",
    "open_board",
    "pack",
    "plot",
    "quantize",
    "random_samples",
    "remove",
    "run",
    "run_suite",
    "save_picture",
    "simulate",
    "write_junit",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
