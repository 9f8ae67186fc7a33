"""What several models need when they are loaded at once."""

from collections.abc import Sequence
from dataclasses import dataclass

from arenite_host.api.analyze import Analysis, analyzed
from arenite_host.api.verdicts import file_sizes
from arenite_host.chips.popular import POPULAR_BOARDS, PopularBoard
from arenite_host.compiler.compiled import CompiledModel
from arenite_host.compiler.image.ram import RUNTIME_BYTES, SHARING_BYTES
from arenite_host.deploy.build import AUTOMATIC, Build
from arenite_host.deploy.request import as_flash_sees
from arenite_host.deploy.room import flash_needed, room_for_program
from arenite_host.errors import UsageError
from arenite_host.loading.model_file import ModelFile
from arenite_host.ops.state import keeps_state


@dataclass(frozen=True)
class JointFit:
    board: str
    free_heap: int
    reserve: int
    fits: bool
    """With one arena shared."""
    fits_separately: bool


@dataclass(frozen=True)
class Together:
    models: list[Analysis]
    ram_bytes: int
    arena_bytes: int
    """This and `ram_bytes` are with one arena shared. It is the size of the bytearray to give as `arena=`."""
    separate_ram_bytes: int
    separate_arena_bytes: int
    flash_bytes: int
    keep_state: list[str]
    """Each of these has a copy of its state, for while another has the arena. `ram_bytes` counts that."""
    boards: list[JointFit]
    """The popular boards that have the models' target."""


def analyze_together(
    models: Sequence[ModelFile],
    *,
    build: Build = AUTOMATIC,
    clock_mhz: float | None = None,
    reserve: int | None = None,
) -> Together:
    """Each model as `analyze` gives it, and their totals, in which the runtime counts once."""
    if not models:
        raise UsageError("there are no models to analyze.")
    analyses, plans = zip(*(analyzed(model, build, clock_mhz, reserve) for model in models), strict=True)
    arenas = [plan.paged_bytes for plan in plans]
    separate = sum(plan.ram_bytes for plan in plans) - (len(plans) - 1) * RUNTIME_BYTES
    flash = sum(plan.flash_bytes for plan in plans)
    for plan in _with_shared_kernels(plans):
        separate, flash = separate - plan.code_bytes, flash - len(plan.kernels)
    shared = separate - sum(arenas) + max(arenas) + SHARING_BYTES + sum(plan.state_bytes for plan in plans)

    def fit(popular: PopularBoard) -> JointFit:
        board = as_flash_sees(popular)
        heap, room = board.free_heap or 0, room_for_program(board, reserve)
        has_room = max(plan.largest_block for plan in plans) <= (board.largest_block or 0)
        has_room &= flash_needed(file_sizes(plans), board) <= (board.free_flash or 0)
        return JointFit(
            popular.title, heap, room, *(has_room and ram + room <= heap for ram in (shared, separate))
        )

    stateful = [model.name for model in models if keeps_state(model.graph)]
    boards = [fit(board) for board in POPULAR_BOARDS if board.chip.target.name == analyses[0].target]
    return Together(list(analyses), shared, max(arenas), separate, sum(arenas), flash, stateful, boards)


def _with_shared_kernels(plans: Sequence[CompiledModel]) -> list[CompiledModel]:
    """Those whose kernels an earlier one has."""
    names = [plan.kernels_file for plan in plans]
    return [plan for position, plan in enumerate(plans) if plan.kernels_file in names[:position]]
