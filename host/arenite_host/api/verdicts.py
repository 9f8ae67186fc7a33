"""What `flash` would decide on each of the popular boards."""

from dataclasses import dataclass, replace

from arenite_host.api.building import AUTOMATIC
from arenite_host.api.room import compile_for_flashing, room_for_program
from arenite_host.boards.board import BoardInfo
from arenite_host.boards.runtime import compiled_runtime
from arenite_host.compiler.budget import DoesNotFit
from arenite_host.compiler.compiled import CompiledModel, Weights
from arenite_host.inputs.model_file import ModelFile
from arenite_host.program.target import TARGETS


def _popular(name: str, target: str, heap_kb: int, block_kb: int, flash_kb: int) -> BoardInfo:
    sizes = heap_kb * 1024, block_kb * 1024, flash_kb * 1024
    return BoardInfo(name, "", TARGETS[target], *sizes, shares_heap=name.startswith("ESP32"))


# Round figures for stock firmware, with no PSRAM and the radio off.
POPULAR_BOARDS = (
    _popular("Pico", "armv6m", 220, 220, 1400),
    _popular("Pico W", "armv6m", 175, 175, 848),
    _popular("Pico 2", "armv7em", 470, 470, 3000),
    _popular("Pico 2 W", "armv7em", 430, 430, 2560),
    _popular("ESP32", "esp32", 160, 108, 2000),
    _popular("ESP32-S3", "esp32s3", 230, 160, 2000),
    _popular("ESP32-C3", "rv32imc", 180, 110, 2000),
    _popular("STM32F405", "armv7em", 98, 98, 92),
)


@dataclass(frozen=True)
class Fit:
    board: str
    target: str
    free_heap: int | None
    free_flash: int | None
    fits: bool
    weights: Weights | None = None
    ram_bytes: int | None = None
    flash_bytes: int | None = None
    reason: str = ""


def verdicts(model: ModelFile, plans: list[CompiledModel], reserve: int | None = None) -> list[Fit]:
    """Compiling takes a while, so the roomiest boards go first, and smaller ones reuse a plan if they can."""
    roomiest_first = sorted(POPULAR_BOARDS, key=lambda board: -(board.free_heap or 0))
    found = {board.name: _verdict(model, board, plans, reserve) for board in roomiest_first}
    return [found[board.name] for board in POPULAR_BOARDS]


def _suits(compiled: CompiledModel, board: BoardInfo, reserve: int | None) -> bool:
    """It is for this board, and fits with room to spare for the user's program and as much again."""
    return (
        compiled.target == board.target
        and not board.shares_heap
        and compiled.ram_bytes + 2 * room_for_program(board, reserve) <= (board.free_heap or 0)
        and compiled.largest_block <= (board.largest_block or 0)
    )


def _verdict(model: ModelFile, board: BoardInfo, plans: list[CompiledModel], reserve: int | None) -> Fit:
    verdict = Fit(board.name, board.target.name, board.free_heap, board.free_flash, fits=False)
    edges = max(sum(each.nbytes for each in side) for side in (model.graph.inputs, model.graph.outputs))
    if edges > (board.free_heap or 0):
        return replace(verdict, ram_bytes=edges, reason="too little RAM")
    try:
        compiled = next((plan for plan in plans if _suits(plan, board, reserve)), None)
        plans.append(compiled := compiled or compile_for_flashing(model, board, AUTOMATIC, reserve=reserve))
    except DoesNotFit as error:
        needed = error.smallest.ram_bytes
        if needed < (board.free_heap or 0) and error.smallest.largest_block > (board.largest_block or 0):
            return replace(verdict, ram_bytes=needed, reason="no one block of RAM is big enough")
        return replace(verdict, ram_bytes=needed, reason="too little RAM")
    flash_bytes = compiled.flash_bytes + sum(map(len, compiled_runtime().modules.values()))
    verdict = replace(
        verdict, weights=compiled.weights, ram_bytes=compiled.ram_bytes, flash_bytes=flash_bytes
    )
    if flash_bytes > (board.free_flash or 0):
        return replace(verdict, reason=f"{flash_bytes:,} bytes are too many for its filesystem")
    return replace(verdict, fits=True)
