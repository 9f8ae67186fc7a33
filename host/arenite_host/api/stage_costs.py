"""What a pipeline's stages cost, and whether it keeps up with its microphone."""

import math
from dataclasses import dataclass

import numpy as np

from arenite_host.compiler.compiled import CompiledModel
from arenite_host.loading.model_file import ModelFile
from arenite_host.phases import phase
from arenite_host.stages.stage import Decoder, Source
from arenite_host.timing.stopwatch import Stopwatch

_COUNTED_HOPS = 100
_MOST_BYTES = 1 << 24
"""Of a longer period, only so much is counted."""


@dataclass(frozen=True)
class StageCost:
    """For one inference. That of `[boxes]` is for a frame in which it finds none."""

    name: str
    instructions: int
    cycles: int


@dataclass(frozen=True)
class RealTime:
    period_ms: float
    """The sound that comes from one inference to the next."""
    busy_ms: float
    """Its features and that inference, at worst."""
    keeps_up: bool
    enough_every: int | None
    """An `every` that would keep up. None if the features alone take too long."""


def _feeding(compiled: CompiledModel, source: Source) -> StageCost:
    """The first period that ends in an inference is the worst, since it has every row to make."""
    size, random = min(source.period, _MOST_BYTES // source.unit * source.unit), np.random.default_rng(0)
    size = min(size, _COUNTED_HOPS * source.period // source.hops)
    stopwatch = Stopwatch(compiled, size)
    if "restart" in compiled.listing.entries:
        stopwatch.time_entry("restart")
    for _ in range((source.first - 1) // size if size == source.period else 0):
        stopwatch.time_entry("feed", random.bytes(size))
    costs = [stopwatch.time_entry("feed", random.bytes(size)) for _ in range(2)]
    worst, times = max(costs, key=lambda each: each.cycles), source.period / size
    return StageCost(source.name, round(worst.instructions * times), round(worst.cycles * times))


def _decoding(compiled: CompiledModel, stage: Decoder) -> StageCost:
    """For a frame with nothing in it. Real ones have a few boxes, where random outputs have thousands."""
    stopwatch = Stopwatch(compiled, stage.result_bytes)
    stopwatch.machine.write(stopwatch.machine.arena, np.random.default_rng(0).bytes(compiled.arena_bytes))
    stopwatch.reset()  # The region must not be random.
    count = stopwatch.time_entry(stage.name, bytes(stage.result_bytes), stage.quiet_argument)
    return StageCost(stage.name, *count)


@phase("Counting the stages' cycles")
def stage_costs(model: ModelFile, compiled: CompiledModel) -> list[StageCost]:
    """The source's comes first."""
    feeding = [_feeding(compiled, model.source)] if model.source else []
    return feeding + ([_decoding(compiled, model.decoder)] if model.decoder else [])


def real_time(model: ModelFile, stages: list[StageCost], cycles: int, clock_mhz: float) -> RealTime | None:
    """`cycles` are an inference's. None unless the source has a known rate, as sound has."""
    if not (source := model.source) or source.seconds is None:
        return None
    period = source.seconds * 1000
    feeding, inference = (each / clock_mhz / 1000 for each in (stages[0].cycles, cycles))
    spare_each_hop = (period - feeding) / source.hops
    least = max(math.ceil(inference / spare_each_hop), 1) if spare_each_hop > 0 else None
    return RealTime(period, feeding + inference, feeding + inference <= period, least)
