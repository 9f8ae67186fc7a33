"""Compiling a model for a target, or to fit a board."""

import threading
from dataclasses import dataclass, replace

from arenite_host.api.self_testing import with_known_answer
from arenite_host.boards.board import BoardInfo
from arenite_host.compiler.compiled import CompiledModel, Weights
from arenite_host.compiler.fit import compile_to_fit
from arenite_host.compiler.learning import learnable
from arenite_host.errors import UsageError
from arenite_host.inputs.model_file import ModelFile
from arenite_host.program.target import Target, find_target

_LLVM = threading.Lock()
"""A suite has a thread for each board, and LLVM's context is not made for that."""


@dataclass(frozen=True)
class Build:
    """Choices about compiling. Whatever is None is settled by asking the board."""

    target: str | None = None
    weights: Weights | None = None
    ram: int | None = None
    """Use the fastest plan whose `ram_bytes` is at most this."""
    cores: int = 1
    """2 shares the heavy steps with a second core, where the board has one free."""
    learn: bool = False
    """Keep what enters the last layer, for `arenite.learn.Learner`."""

    def __post_init__(self) -> None:
        if self.target is not None:
            find_target(self.target)
        if self.weights not in (None, "resident", "paged"):
            raise UsageError(f"weights is {self.weights!r}; it must be 'resident' or 'paged'.")
        if self.ram is not None and self.ram <= 0:
            raise UsageError(f"ram is {self.ram}; it must be a positive number of bytes.")
        if self.cores not in (1, 2):
            raise UsageError(f"cores is {self.cores}; it must be 1 or 2.")


AUTOMATIC = Build()


def check_model(model: ModelFile) -> None:
    """Refuses a model that cannot run, so that nobody first mends their samples or their cable for it."""
    from arenite_host.compiler.simplify import simplify  # Slow to import, and a cached model does without it.

    simplify(model.graph, keeps_tensors=True)


def compile_for_target(model: ModelFile, target: Target, build: Build = AUTOMATIC) -> CompiledModel:
    return compile_for_board(model, BoardInfo(target.name, "", target), build)


def compile_for_board(
    model: ModelFile,
    board: BoardInfo,
    build: Build,
    *,
    spare: int = 0,
    trace: bool = False,
    profile: bool = False,
) -> CompiledModel:
    """`spare` bytes of the board's heap are left free."""
    graph = learnable(model.graph) if build.learn else model.graph
    with _LLVM:
        return compile_to_fit(
            graph if trace or profile else with_known_answer(graph, model),
            replace(
                find_target(build.target) if build.target else board.target,
                cores=min(build.cores, board.cores),
            ),
            free_heap=None if board.free_heap is None else max(board.free_heap - spare, 0),
            largest_block=board.largest_block,
            weights=build.weights,
            ram=build.ram,
            labels=model.labels,
            trace=trace,
            profile=profile,
        )
