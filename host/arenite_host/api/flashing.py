"""Putting a model on a board to stay."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

from arenite_host.api.building import AUTOMATIC, Build
from arenite_host.api.known_answer import known_answer
from arenite_host.api.loading import opened, until_it_loads
from arenite_host.api.room import compile_for_flashing, heap_left, heap_warnings
from arenite_host.api.running import instructions_in
from arenite_host.boards.board import Board, BoardInfo, Crashed, OutOfRam, WrongAnswer
from arenite_host.boards.names import IMAGE_SUFFIX, image_file
from arenite_host.boards.serial_board import Installation, SerialBoard
from arenite_host.codegen.backend import backend_of
from arenite_host.compiler.budget import DoesNotFit
from arenite_host.compiler.compiled import CompiledModel, Weights
from arenite_host.errors import AreniteError, UsageError
from arenite_host.inputs.model_file import ModelFile
from arenite_host.program.target import Target

_FAILURES = {WrongAnswer: "gave a wrong answer", Crashed: "reset or stopped the board"}


@dataclass(frozen=True)
class Flashed:
    board: str
    name: str
    """What `Model(name)` loads on the board."""
    target: str
    weights: Weights
    ram_bytes: int
    heap_left: int
    sent_bytes: int
    skipped_bytes: int
    """The board had these already."""
    time_us: float
    instructions: int | None
    """Both of the known-answer inference."""
    warnings: list[str]
    keeps_state: bool = False


def flash(
    model: ModelFile,
    board: Board | str = "auto",
    *,
    name: str | None = None,
    build: Build = AUTOMATIC,
    reserve: int | None = None,
) -> Flashed:
    """Install the model and the runtime, and prove them with an inference whose answer is known.

    `reserve` is the heap to leave for the board's program. What is beyond that may be spent on speed.
    """
    name = model.name if name is None else name
    with opened(board) as device:
        job = _Job(model, _with_files(device), name, build, reserve)
        compiled, done = job.run()
    info = job.info
    return Flashed(
        info.name,
        name,
        compiled.target.name,
        compiled.weights,
        compiled.ram_bytes,
        heap_left(compiled, info),
        done.sent_bytes,
        done.skipped_bytes,
        done.elapsed_us or 0,
        instructions_in(done.elapsed_us or 0, info),
        job.warnings,
        model.graph.keeps_state,
    )


class _Job:
    def __init__(
        self, model: ModelFile, board: SerialBoard, name: str, build: Build, reserve: int | None
    ) -> None:
        self._model, self._board, self._build, self._reserve = model, board, build, reserve
        self._name = image_file(name).removesuffix(IMAGE_SUFFIX)
        self._others = {other: header for other, header in board.headers().items() if other != self._name}
        self.info = board.info()
        self._attempts = Counter[Target]()
        self.warnings: list[str] = []

    def run(self) -> tuple[CompiledModel, Installation]:
        try:
            compiled, done = self._install_what_runs()
        except (DoesNotFit, OutOfRam):
            if not (buffer := self._board.release_largest_buffer()):
                raise
            self.info = self._board.info()
            compiled, done = self._install_what_runs()
            self.warnings.append(f"the model fits only if it is given boot.py's buffer: arena={buffer}.")
        self.warnings += heap_warnings(compiled, self._name, self.info, self._reserve, self._others)
        if backend_of(compiled.target).is_interpreted and not self._build.target:
            self.warnings.append(
                "this firmware loads no machine code that Arenite makes, so the model is plain Python "
                "(the target portable), which is hundreds of times slower. "
                "Use firmware that imports native .mpy files."
            )
        if self._build.cores > self.info.cores:
            self.warnings.append(
                "the model runs on one core. Two need a real Pico or Pico 2, on MicroPython 1.25 or later."
            )
        if done.hidden_path:
            self.warnings.append(
                f"{done.path} now hides the different {done.hidden_path}. Delete that with `mpremote rm`."
            )
        return compiled, done

    def _install_what_runs(self) -> tuple[CompiledModel, Installation]:
        """A chip may lack what its name promises, and firmware does not check. A failure changes no file."""
        targets = [self.info.target, *(() if self._build.target else self.info.fallbacks)]
        try:
            for target, fallback in pairwise(targets):
                try:
                    return until_it_loads(self._install, replace(self.info, target=target))
                except (WrongAnswer, Crashed) as error:
                    self.warnings.append(
                        f"code for {target.name} {_FAILURES[type(error)]}, "
                        f"so {fallback.name} was tried in its place."
                    )
            return until_it_loads(self._install, replace(self.info, target=targets[-1]))
        except AreniteError as error:
            if self.warnings:
                error.args = (f"{' Then '.join(self.warnings)} Then {error}",)
            raise

    def _install(self, limits: BoardInfo) -> tuple[CompiledModel, Installation]:
        # After a failure to load, `limits` has less heap than the board, and the difference is left anyway.
        withheld = (self.info.free_heap or 0) - (limits.free_heap or 0)
        reserve = max(self._reserve - withheld, 0) if self._reserve and withheld else self._reserve
        self._attempts[limits.target] += 1
        # A second failure is no near miss, so then nothing is spent on speed.
        others = self._others.values() if self._attempts[limits.target] <= 2 else None
        compiled = compile_for_flashing(self._model, limits, self._build, reserve=reserve, others=others)
        return compiled, self._board.install(compiled, self._name, known=known_answer(self._model))


def remove(name: str, board: Board | str = "auto") -> None:
    """Delete a flashed model, and its kernels unless another model uses them."""
    with opened(board) as device:
        _with_files(device).remove(name)


def _with_files(board: Board) -> SerialBoard:
    if not isinstance(board, SerialBoard):
        raise UsageError("the simulator stores no models. Give --board a port, auto, pico or qemu:m4.")
    return board
