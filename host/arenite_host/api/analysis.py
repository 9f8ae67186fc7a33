"""What a model costs, and which boards it fits, without a board."""

from dataclasses import dataclass, replace

from arenite_host.api.building import AUTOMATIC, Build, compile_for_target
from arenite_host.api.flashing import compile_for_flashing, suits
from arenite_host.boards.board import BoardInfo
from arenite_host.boards.runtime import compiled_runtime
from arenite_host.compiler.budget import DoesNotFit
from arenite_host.compiler.compiled import CompiledModel, LayerInfo, TensorInfo, Weights
from arenite_host.compiler.estimate import can_estimate, worst_case
from arenite_host.errors import UsageError
from arenite_host.inputs.model_file import ModelFile
from arenite_host.program.target import TARGETS, find_target

DEFAULT_TARGET = "armv6m"


def _popular(name: str, target: str, heap_kb: int, block_kb: int, flash_kb: int) -> BoardInfo:
    return BoardInfo(name, "", TARGETS[target], heap_kb * 1024, block_kb * 1024, flash_kb * 1024)


# Round figures for stock firmware, with no PSRAM and the radio off.
POPULAR_BOARDS = (
    _popular("Pico", "armv6m", 220, 220, 1400),
    _popular("Pico 2", "armv7em", 470, 470, 3000),
    _popular("ESP32", "xtensawin", 160, 108, 2000),
    _popular("ESP32-S3", "xtensawin", 230, 160, 2000),
    _popular("ESP32-C3", "rv32imc", 180, 110, 2000),
    _popular("STM32F405", "armv7em", 98, 98, 92),
)


@dataclass(frozen=True)
class LayerCost(LayerInfo):
    instructions: int | None
    cycles: int | None = None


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


@dataclass(frozen=True)
class Analysis:
    model: str
    target: str
    weights: Weights
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    macs: int
    arena_bytes: int
    code_bytes: int
    weight_bytes: int
    ram_bytes: int
    flash_bytes: int
    """The image and its kernels; the runtime is extra."""
    instructions: int | None
    """Those of the kernels, counted without a board. None for a target that cannot be counted."""
    clock_mhz: float | None
    estimated_ms: float | None
    layers: list[LayerCost]
    boards: list[Fit]
    cycles: int | None = None
    """Modelled, for the worst input, with the interpreter and paging."""


def analyze(model: ModelFile, *, build: Build = AUTOMATIC, clock_mhz: float | None = None) -> Analysis:
    """Sizes and costs for one target (armv6m by default), and a verdict for each popular board."""
    if clock_mhz is not None and not clock_mhz > 0:
        raise UsageError(f"the clock is {clock_mhz} MHz; it must be above 0.")
    target = find_target(build.target or DEFAULT_TARGET)
    compiled = compile_for_target(model, target, build)
    layers = [LayerCost(**vars(each), instructions=None) for each in compiled.layers]
    total = cycles = estimated_ms = None
    if can_estimate(compiled):
        estimate = worst_case(compiled)
        total, cycles = estimate.instructions, estimate.cycles
        layers = [
            replace(layer, instructions=count.instructions, cycles=count.cycles)
            for layer, count in zip(layers, estimate.layers, strict=True)
        ]
        clock_mhz = clock_mhz or target.cpu.clock_mhz
        estimated_ms = cycles / clock_mhz / 1000 if clock_mhz else None
    return Analysis(
        model.path.name,
        target.name,
        compiled.weights,
        list(compiled.inputs),
        list(compiled.outputs),
        compiled.macs,
        compiled.arena_bytes,
        compiled.code_bytes,
        compiled.weight_bytes,
        compiled.ram_bytes,
        _flash_bytes(compiled),
        total,
        clock_mhz,
        estimated_ms,
        layers,
        _fits(model, [compiled] if replace(build, target=None) == AUTOMATIC else []),
        cycles,
    )


def _flash_bytes(compiled: CompiledModel) -> int:
    return len(compiled.image) + len(compiled.kernels)


def _fits(model: ModelFile, plans: list[CompiledModel]) -> list[Fit]:
    """Compiling takes a while, so the roomiest boards go first, and smaller ones reuse a plan if they can."""
    roomiest_first = sorted(POPULAR_BOARDS, key=lambda board: -(board.free_heap or 0))
    verdicts = {board.name: _fit(model, board, plans) for board in roomiest_first}
    return [verdicts[board.name] for board in POPULAR_BOARDS]


def _fit(model: ModelFile, board: BoardInfo, plans: list[CompiledModel]) -> Fit:
    """What `flash` would decide on such a board."""
    verdict = Fit(board.name, board.target.name, board.free_heap, board.free_flash, fits=False)
    try:
        compiled = next((plan for plan in plans if suits(plan, board)), None)
        plans.append(compiled := compiled or compile_for_flashing(model, board, AUTOMATIC))
    except DoesNotFit as error:
        needed = error.smallest.ram_bytes
        if needed < (board.free_heap or 0) and error.smallest.largest_block > (board.largest_block or 0):
            return replace(verdict, ram_bytes=needed, reason="no one block of RAM is big enough")
        return replace(verdict, ram_bytes=needed, reason="too little RAM")
    flash_bytes = _flash_bytes(compiled) + sum(map(len, compiled_runtime().modules.values()))
    verdict = replace(
        verdict, weights=compiled.weights, ram_bytes=compiled.ram_bytes, flash_bytes=flash_bytes
    )
    if flash_bytes > (board.free_flash or 0):
        return replace(verdict, reason=f"{flash_bytes:,} bytes are too many for its filesystem")
    return replace(verdict, fits=True)
