"""The one choice of a model's plan for a board, which `flash` installs and the other commands run."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Generic, TypeVar

from arenite_host.boards.board import BoardInfo, Crashed, OutOfRam, WrongAnswer
from arenite_host.boards.link.storage import TooFull
from arenite_host.boards.names import Header
from arenite_host.boards.serial_board import SerialBoard
from arenite_host.chips import Target
from arenite_host.compiler.compiled import CompiledModel
from arenite_host.compiler.fit.budget import DoesNotFit
from arenite_host.deploy.build import Build
from arenite_host.deploy.request import Request
from arenite_host.errors import AreniteError, ModelError, UsageError
from arenite_host.loading.model_file import ModelFile

Result = TypeVar("Result")

_RETRIES = 5
_FAILURES = {WrongAnswer: "gave a wrong answer", Crashed: "reset the board"}


@dataclass(frozen=True)
class Choice:
    """The plan that passed its trial."""

    compiled: CompiledModel
    request: Request
    board: BoardInfo
    """Its `warnings` say what failed on the way."""
    others: Mapping[str, Header]
    """The board's models of other names."""


def choose(
    model: ModelFile,
    board: SerialBoard,
    trial: Callable[[CompiledModel], Result],
    *,
    name: str,
    build: Build,
    reserve: int | None,
) -> tuple[Choice, Result]:
    """Gives plans to `trial`, best first, until it raises no OutOfRam, WrongAnswer or Crashed."""
    if build.for_board is not None:
        raise UsageError(
            f"--for stands in for a board that is not at hand, and {board.name} is. Leave it out."
        )
    return _Search(model, board, trial, name, build, reserve).run()


def until_it_loads(
    attempt: Callable[[BoardInfo], Result], board: BoardInfo, retries: int = _RETRIES
) -> Result:
    """Loading fragments a heap in ways that no figure foretells, so a smaller plan follows a failure."""
    try:
        return attempt(board)
    except OutOfRam as shortage:
        if not retries:
            raise
        less = replace(
            board,
            free_heap=shortage.model.ram_bytes,
            largest_block=shortage.model.largest_block * 15 // 16,
            has_tls_in_heap=False,  # Its room is in what the failed plan left.
        )
        try:
            return until_it_loads(attempt, less, retries - 1)
        except ModelError:
            raise shortage from None


class _Search(Generic[Result]):
    def __init__(
        self,
        model: ModelFile,
        board: SerialBoard,
        trial: Callable[[CompiledModel], Result],
        name: str,
        build: Build,
        reserve: int | None,
    ) -> None:
        self._model, self._board, self._trial = model, board, trial
        self._build, self._reserve = build, reserve
        self._info = board.info()
        self._others = {other: header for other, header in board.headers().items() if other != name}
        self._attempts = Counter[Target]()
        self._warnings: list[str] = []

    def run(self) -> tuple[Choice, Result]:
        try:
            request, compiled, result = self._first_target_that_runs()
        except (DoesNotFit, OutOfRam):
            if not (buffer := self._board.release_largest_buffer()):
                raise
            self._info = self._board.info()
            request, compiled, result = self._first_target_that_runs()
            self._warnings.append(f"the model fits only if it is given boot.py's buffer: arena={buffer}.")
        info = replace(self._info, warnings=tuple(self._warnings))
        return Choice(compiled, request, info, self._others), result

    def _first_target_that_runs(self) -> tuple[Request, CompiledModel, Result]:
        """A chip may lack what its name promises, and firmware does not check. A failure changes no file."""
        targets = [self._info.target, *(() if self._build.target else self._info.chip.fallbacks)]
        try:
            for target, fallback in pairwise(targets):
                try:
                    return until_it_loads(self._attempt, self._running(target))
                except (WrongAnswer, Crashed) as error:
                    self._warnings.append(
                        f"code for {target.name} {_FAILURES[type(error)]}, "
                        f"so {fallback.name} was tried in its place."
                    )
            return until_it_loads(self._attempt, self._running(targets[-1]))
        except AreniteError as error:
            if self._warnings:
                error.args = (f"{' Then '.join(self._warnings)} Then {error}",)
            is_too_small = isinstance(error, DoesNotFit | TooFull) and self._build.ram is None
            if is_too_small and self._info.counts_instructions:
                option = "--flash" if isinstance(error, TooFull) else "--heap"
                error.args = (f"{error} An emulated board can be started with a larger {option}.",)
            raise

    def _running(self, target: Target) -> BoardInfo:
        return replace(self._info, chip=self._info.chip.running(target))

    def _attempt(self, limits: BoardInfo) -> tuple[Request, CompiledModel, Result]:
        # After a failure to load, `limits` has less heap than the board, and the difference is left anyway.
        withheld = (self._info.free_heap or 0) - (limits.free_heap or 0)
        reserve = max(self._reserve - withheld, 0) if self._reserve and withheld else self._reserve
        self._attempts[limits.target] += 1
        # A second failure is no near miss, so then nothing is spent on speed.
        may_spend, others = self._attempts[limits.target] <= 2, tuple(self._others.values())
        request = Request(self._model, limits, self._build, reserve, others, may_spend)
        compiled = request.compile()
        try:
            return request, compiled, self._trial(compiled)
        except TooFull:
            request = replace(request, board=replace(limits, filesystem_bytes=0))
            if (smaller := request.compile()).flash_bytes >= compiled.flash_bytes:
                raise
        result = self._trial(smaller)
        self._warnings.append(
            f"the filesystem has no room for the quickest plan, of {compiled.flash_bytes:,} bytes, "
            "so this is a smaller and slower one."
        )
        return request, smaller, result
