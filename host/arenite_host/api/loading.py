"""Getting a model into a board's RAM."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import TypeVar

from arenite_host.api.building import Build, compile_for_board
from arenite_host.boards.board import Board, BoardInfo, OutOfRam, Session
from arenite_host.boards.connect import open_board
from arenite_host.compiler.compiled import CompiledModel
from arenite_host.errors import ModelError
from arenite_host.inputs.model_file import ModelFile

Result = TypeVar("Result")
Loaded = tuple[BoardInfo, CompiledModel, Session]
_RETRIES = 5


def opened(board: Board | str) -> AbstractContextManager[Board]:
    """A board that is given by name is closed afterwards; one that is already open stays so."""
    return open_board(board) if isinstance(board, str) else nullcontext(board)


def until_it_loads(
    attempt: Callable[[BoardInfo], Result], board: BoardInfo, retries: int = _RETRIES
) -> Result:
    """Loading fragments a heap in ways that no figure foretells, so a smaller plan follows a failure."""
    try:
        return attempt(board)
    except OutOfRam as shortage:
        if not retries:
            raise
        failed = shortage.model
        less = replace(board, free_heap=failed.ram_bytes, largest_block=failed.largest_block * 15 // 16)
        try:
            return until_it_loads(attempt, less, retries - 1)
        except ModelError:
            raise shortage from None


@contextmanager
def loaded(
    model: ModelFile, board: Board, build: Build, *, trace: bool = False, profile: bool = False
) -> Iterator[Loaded]:
    """Compiles the model to fit the board, and loads it for a while."""
    info = board.info()
    with ExitStack() as stack:

        def attempt(limits: BoardInfo) -> Loaded:
            compiled = compile_for_board(model, limits, build, trace=trace, profile=profile)
            return info, compiled, stack.enter_context(board.load(compiled))

        yield until_it_loads(attempt, info)
