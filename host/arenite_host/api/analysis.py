"""What a model costs, and which boards it fits, without a board."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from arenite_host.api.building import AUTOMATIC, Build, compile_for_target
from arenite_host.api.stage_costs import RealTime, StageCost, real_time, stage_costs
from arenite_host.api.verdicts import Fit, verdicts
from arenite_host.compiler.compiled import LayerInfo, TensorInfo, Weights
from arenite_host.compiler.estimate import can_estimate, worst_case
from arenite_host.errors import UsageError
from arenite_host.inputs.model_file import ModelFile
from arenite_host.program.target import find_target

DEFAULT_TARGET = "armv6m"


@dataclass(frozen=True)
class LayerCost(LayerInfo):
    instructions: int | None
    cycles: int | None = None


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
    keeps_state: bool = False
    stages: Sequence[StageCost] = ()
    """A pipeline's. `ram_bytes` includes them, and `cycles` does not."""
    real_time: RealTime | None = None
    reuses_rows: bool = False


def analyze(
    model: ModelFile, *, build: Build = AUTOMATIC, clock_mhz: float | None = None, reserve: int | None = None
) -> Analysis:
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
    stages = stage_costs(model, compiled) if cycles else []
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
        compiled.flash_bytes,
        total,
        clock_mhz,
        estimated_ms,
        layers,
        verdicts(model, [compiled] if replace(build, target=None) == AUTOMATIC else [], reserve),
        cycles,
        model.graph.keeps_state,
        stages,
        real_time(model, stages, cycles, clock_mhz) if cycles and clock_mhz else None,
        compiled.reuses_rows,
    )
