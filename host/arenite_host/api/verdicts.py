"""What `flash` would decide on each of the popular boards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from arenite_host.boards.board import BoardInfo
from arenite_host.chips.popular import POPULAR_BOARDS
from arenite_host.compiler.compile import Compiler
from arenite_host.compiler.compiled import CompiledModel, Weights
from arenite_host.compiler.fit.budget import Limits, Size
from arenite_host.compiler.fit.candidate import Candidate
from arenite_host.deploy.request import Request, as_flash_sees
from arenite_host.deploy.room import flash_needed


@dataclass(frozen=True)
class Fit:
    """One board's row. Its sizes are estimates, unless they were close enough to a limit to be checked."""

    board: str
    """As people write it."""
    name: str
    """As `--for` takes it."""
    target: str
    clock_mhz: float | None
    free_heap: int | None
    free_flash: int | None
    fits: bool = False
    weights: Weights | None = None
    ram_bytes: int | None = None
    flash_bytes: int | None = None
    """The free space that a first `flash` needs there, with the runtime."""
    estimated_ms: float | None = None
    reason: str = ""
    """What is short, and by how much."""


def verdicts(request: Request, compiler: Compiler) -> list[Fit]:
    """For the request's model and options, on each board in place of its own."""
    general = replace(request, build=replace(request.build, target=None, for_board=None))
    return [
        verdict(board.title, replace(general, board=as_flash_sees(board)), compiler)
        for board in POPULAR_BOARDS
    ]


def verdict(title: str, request: Request, compiler: Compiler) -> Fit:
    board, chip = request.board, request.chip
    fit = Fit(title, board.name, chip.target.name, chip.clock_mhz, board.free_heap, board.free_flash)
    found = compiler.choose(chip, request.budgets)
    candidate = found.candidate
    fit = replace(fit, ram_bytes=candidate.size.ram_bytes)
    if not found.fits:
        return replace(fit, reason=_shortage(candidate.size, candidate.limits))
    flash_bytes = _flash_bytes(candidate, board)
    fit = replace(fit, weights=candidate.draft.weights, flash_bytes=flash_bytes)
    if (short := flash_bytes - (board.free_flash or 0)) > 0:
        return replace(fit, reason=f"its filesystem is {_about(short)} short")
    milliseconds = candidate.speed.cycles / chip.clock_mhz / 1000 if chip.clock_mhz else None
    return replace(fit, fits=True, estimated_ms=milliseconds)


def _flash_bytes(candidate: Candidate, board: BoardInfo) -> int:
    """Exact where an estimate could give the wrong verdict."""
    sizes = (candidate.draft.size(lean) for lean in (-1, 0, 1))
    least, expected, most = (flash_needed([s.code_bytes, s.flash_bytes - s.code_bytes], board) for s in sizes)
    if least - board.flash_block <= (board.free_flash or 0) < most + board.flash_block:
        return flash_needed(file_sizes([candidate.compiled]), board)
    return expected


def file_sizes(plans: Sequence[CompiledModel]) -> list[int]:
    """Those of the models' images, and of the kernels, which they may share."""
    kernels = {plan.kernels_file: len(plan.kernels) for plan in plans}
    return [*kernels.values(), *(len(plan.image) for plan in plans)]


def _shortage(size: Size, limits: Limits) -> str:
    if (spare := limits.spare_ram(size)) < 0 or limits.spare(size) >= 0:
        return f"its RAM is {_about(-spare)} short"
    return f"its largest block of RAM is {_about(-limits.spare(size))} short"


def _about(size: float) -> str:
    return f"{max(round(size / 1024), 1):,} KB"
