"""Running a board's script on this computer."""

import asyncio
import runpy
import sys
import time
import traceback
import types
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from arenite_host.api.building import compile_for_target
from arenite_host.boards.sim import simulated_models
from arenite_host.errors import InputError
from arenite_host.inputs.model_file import ModelFile, PathName
from arenite_host.inputs.text import check_file
from arenite_host.program.target import HOST


def simulate(script: PathName, models: Mapping[str, ModelFile]) -> None:
    """Run a script in which `arenite.Model(name)` loads each of these models, as if they had been flashed."""
    path = Path(script)
    check_file(path)
    compiled = {name: compile_for_target(model, HOST) for name, model in models.items()}
    with simulated_models(compiled), _like_micropython(path):
        try:
            runpy.run_path(str(path), run_name="__main__")
        except Exception as error:
            raise InputError(_failure(path, error, list(models))) from error


@contextmanager
def _like_micropython(script: Path) -> Iterator[None]:
    """The few extensions that nearly every script uses. Hardware is not imitated."""
    micropython = types.ModuleType("micropython")
    vars(micropython)["const"] = lambda value: value
    with ExitStack() as stack:
        stack.enter_context(
            patch.multiple(
                time,
                create=True,
                ticks_ms=lambda: time.monotonic_ns() // 1_000_000,
                ticks_us=lambda: time.monotonic_ns() // 1000,
                ticks_add=lambda ticks, delta: ticks + delta,
                ticks_diff=lambda later, earlier: later - earlier,
                sleep_ms=lambda delay: time.sleep(delay / 1e3),
                sleep_us=lambda delay: time.sleep(delay / 1e6),
            )
        )
        stack.enter_context(
            patch.multiple(asyncio, create=True, sleep_ms=lambda delay: asyncio.sleep(delay / 1e3))
        )
        stack.enter_context(patch.object(sys, "path", [str(script.parent), *sys.path]))
        for name, module in {"micropython": micropython, "utime": time, "uasyncio": asyncio}.items():
            sys.modules[name] = module
            stack.callback(sys.modules.pop, name, None)
        yield


def _failure(script: Path, error: Exception, names: list[str]) -> str:
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(script)
    ]
    place = f"{script}, line {lines[-1]}" if lines else str(script)
    message = f"{place}: {type(error).__name__}: {error}"
    if isinstance(error, ModuleNotFoundError):
        return f"{message}. Hardware is not simulated: put a stand-in for the module beside the script."
    return f"{message} (the models are named {', '.join(names)})"
