"""From a user's model, board and options to the compiler's stages, chip and budgets."""

import threading
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from arenite_host.boards.board import BoardInfo
from arenite_host.boards.names import Header
from arenite_host.chips import HOST, Chip, Target, chip_for, find_target
from arenite_host.chips.popular import PopularBoard, find_board
from arenite_host.compiler.compiled import CompiledModel, Watch
from arenite_host.compiler.fit.budget import Budget, DoesNotFit
from arenite_host.deploy.build import AUTOMATIC, Build
from arenite_host.deploy.model_cache import remembered
from arenite_host.deploy.room import budgets_for
from arenite_host.errors import UsageError
from arenite_host.loading.model_file import ModelFile

if TYPE_CHECKING:
    from arenite_host.compiler.compile import Compiler

_AGENT_BYTES = 5_500
"""`flash` sees this much less of a heap than a program does."""
_LLVM = threading.Lock()
"""A suite has a thread for each board, and LLVM's context is not made for that."""


@dataclass(frozen=True)
class Request:
    """All that one plan is compiled from."""

    model: ModelFile
    board: BoardInfo
    build: Build = AUTOMATIC
    reserve: int | None = None
    others: tuple[Header, ...] = ()
    """The other models on the board."""
    may_spend: bool = True
    """What they and the user's program do not need goes on speed."""
    watch: Watch = "nothing"
    stand_in: Target | None = None
    """The target of the code, where the simulator stands in for the board."""

    @property
    def chip(self) -> Chip:
        build, chip = self.build, self.board.chip
        target = find_target(build.target) if build.target else chip.target
        return chip.running(replace(target, cores=min(build.cores, chip.cores)))

    @property
    def budgets(self) -> list[Budget]:
        return budgets_for(self.board, self.build, self.reserve, self.others, self.may_spend)

    def compiler(self) -> "Compiler":
        """It serves any request that differs from this one only in its board and budget."""
        # These are slow to import, and a cached model does without them.
        from arenite_host.compiler.compile import Compiler
        from arenite_host.deploy.known_answer import self_test_of
        from arenite_host.stages.learn import learning_for
        from arenite_host.stages.predict import Pixels, RealNumbers

        model = self.model
        stages = [Pixels(), *model.stages, RealNumbers()]
        stages += [learning_for(model.graph)] if self.build.learn else []
        stages += self_test_of(model) if self.watch == "nothing" else []
        return Compiler(model.graph, stages, model.labels, self.watch)

    def compile(self, compiler: "Compiler | None" = None) -> CompiledModel:
        chip, budgets = self.chip, self.budgets
        code = [(each.name, each.cores) for each in (chip.target, self.stand_in) if each]
        options = chip.name, chip.has_external_heap, code, budgets, self.build.learn, self.watch
        try:
            with _LLVM:
                return remembered(
                    self.model,
                    options,
                    lambda: (compiler or self.compiler()).compile(chip, budgets, self.stand_in),
                )
        except DoesNotFit as error:
            if self.reserve and self.board.free_heap is not None:
                error.args = (f"with {self.reserve:,} bytes of the heap kept back by --reserve, {error}",)
            raise


def check_model(model: ModelFile) -> None:
    """Refuses a model that cannot run, so that nobody first mends their samples or their cable for it."""
    from arenite_host.compiler.passes import checked

    checked(model.graph)


def as_flash_sees(board: PopularBoard) -> BoardInfo:
    """A popular board that has just been given its firmware."""
    chip = board.chip.with_heap(board.free_heap)
    # A shared heap's largest block is one that it has yet to grow by, so the agent is not in it.
    largest_block = board.largest_block - _AGENT_BYTES * (not chip.shares_heap)
    return BoardInfo(
        board.name,
        "",
        chip,
        board.free_heap - _AGENT_BYTES,
        largest_block,
        board.filesystem_bytes - board.used_blocks * board.flash_block,
        filesystem_bytes=board.filesystem_bytes,
        flash_block=board.flash_block,
        has_tls_in_heap=board.has_tls_in_heap,
    )


def without_board(model: ModelFile, build: Build, reserve: int | None = None) -> Request:
    """For the board that `--for` names, or else for the target alone."""
    if build.for_board is not None:
        return Request(model, as_flash_sees(find_board(build.for_board)), build, reserve)
    if build.target is None:
        raise UsageError("there is no board to ask what it runs. Name one with --for, or give --target.")
    if reserve is not None:
        raise UsageError("--reserve is a part of a board's heap. Name the board with --for, or give --ram.")
    return Request(model, BoardInfo(build.target, "", chip_for(find_target(build.target))), build)


def simulated(model: ModelFile, build: Build = AUTOMATIC, reserve: int | None = None) -> Request:
    """For the simulator. With `--for`, it runs the plan of that board."""
    if build.for_board is None:
        return Request(model, BoardInfo("sim", "", chip_for(HOST)), build)
    return replace(without_board(model, build, reserve), stand_in=HOST)
