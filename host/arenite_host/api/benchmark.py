"""Timing a model on a board."""

from dataclasses import dataclass, replace

from arenite_host.api.building import AUTOMATIC, Build
from arenite_host.api.loading import loaded, opened
from arenite_host.api.running import Progress, Run, feed, instructions_in, run
from arenite_host.boards.board import Board
from arenite_host.inputs.model_file import ModelFile
from arenite_host.inputs.random import random_samples
from arenite_host.inputs.samples import Samples

_RUNS = 5


@dataclass(frozen=True)
class LayerTime:
    index: int
    kind: str
    output_shape: tuple[int, ...]
    macs: int
    time_us: float
    instructions: int | None


@dataclass(frozen=True)
class Benchmark:
    run: Run
    """The whole of `invoke()`, as the model would be deployed."""
    macs: int
    layers: list[LayerTime]
    """From a second build that stops after every layer, so they add up to a little more than the whole."""


def bench(
    model: ModelFile,
    board: Board | str = "sim",
    *,
    samples: Samples | None = None,
    build: Build = AUTOMATIC,
    progress: Progress | None = None,
) -> Benchmark:
    """Time whole inferences and each layer, by the board's own clock. The samples are random unless given."""
    samples = samples or random_samples(model, _RUNS)
    with opened(board) as device:
        whole = run(model, samples, device, build=build, progress=progress)
        with loaded(model, device, build, profile=True) as (info, traced, session):
            # The first inference may also set up state, and on the host it runs from cold caches.
            first_two = replace(samples, inputs=[array[:2] for array in samples.inputs])
            *_, times = feed(session, session.profile, first_two, None)
    layers = [
        LayerTime(layer.index, layer.kind, layer.output_shape, layer.macs, time, instructions_in(time, info))
        for layer, time in zip(traced.layers, times, strict=True)
    ]
    return Benchmark(whole, traced.macs, layers)
