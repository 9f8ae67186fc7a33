"""Running samples on a board."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from arenite_host.boards.board import Board, BoardInfo, Session
from arenite_host.compiler.compiled import Weights
from arenite_host.deploy.build import AUTOMATIC, Build
from arenite_host.deploy.feeder import Feeder
from arenite_host.deploy.session import loaded, opened
from arenite_host.graph.graph import Array
from arenite_host.inputs.arrays import OUTPUT_ARRAYS, npz_bytes, numbered
from arenite_host.loading.model_file import ModelFile, PathName
from arenite_host.loading.samples import Samples, naming_sample
from arenite_host.oracles.answers import Answer, as_arrays
from arenite_host.oracles.events import Event, EventScore, TrueTimes, timed_events
from arenite_host.oracles.expectations import stacked
from arenite_host.outputs import Output
from arenite_host.phases import phase
from arenite_host.stages.findings import Box, Point

INSTRUCTIONS_A_TICK = 1000
"""The microsecond of an emulated board whose clock counts instructions."""

Result = TypeVar("Result")
Progress = Callable[[int, int], None]
"""Told how many samples have run, and out of how many."""


@dataclass(frozen=True)
class Run:
    board: str
    target: str
    weights: Weights
    ram_bytes: int
    heap_held: int | None
    """The growth in `gc.mem_alloc()` from importing the runtime and loading the model. None on `sim`."""
    time_us: float
    """The median time of one inference, by the board's clock."""
    instructions: int | None
    """Its instructions, where the board's clock counts instructions."""
    outputs: list[Array]
    """One array for each output of the model, with a leading sample axis."""
    warnings: list[str] = field(default_factory=list)
    """What the board did not run on the way to this plan, and what it was not fed."""
    fed_samples: int = 0
    """How many the board made itself, by feeding a pipeline their recordings."""
    stage_difference: str | None = None
    """How a pipeline's stage differed from its reference, if one did."""
    boxes: list[list[Box]] = field(default_factory=list)
    """For each sample, if the pipeline has any."""
    points: list[list[list[Point]]] = field(default_factory=list)
    """For each sample, if the pipeline has any: the keypoints of each box, or else one set."""
    events: list[Event] = field(default_factory=list)
    event_score: EventScore | None = None
    """If true times were given."""
    answers: list[Answer] = field(default_factory=list, repr=False)
    """The boxes, points and events again, sample by sample."""
    files: tuple[Path, ...] = field(default=(), repr=False)
    """All that was read for it, which `save` does not replace."""

    def save(self, path: PathName) -> None:
        """Write the outputs, and any boxes, points and events, to an .npz, which is also a golden file."""
        arrays = numbered("output", self.outputs) | as_arrays(self.answers)
        Output(path, OUTPUT_ARRAYS, self.files).write(npz_bytes(arrays))


def run(
    model: ModelFile,
    samples: Samples,
    board: Board | str = "sim",
    *,
    build: Build = AUTOMATIC,
    reserve: int | None = None,
    progress: Progress | None = None,
    times: PathName | None = None,
) -> Run:
    """Run the samples in order, and leave the board as it was found. `times` is a file of true events."""
    outputs, elapsed, truth = [], [], TrueTimes(model, samples, times) if times else None
    with opened(board) as device, loaded(model, device, build, reserve=reserve) as (info, compiled, session):
        feeder = Feeder(model, samples, session, is_remote=info.free_heap is not None)
        for index, sample in _in_turn(samples, progress):
            with naming_sample(samples, index):
                outputs.append(feeder.infer(index, sample))
            elapsed.append(session.elapsed_us)
    time_us, events = statistics.median(elapsed), timed_events(model, samples, feeder.answers)
    return Run(
        info.name,
        compiled.chip.target.name,
        compiled.weights,
        compiled.ram_bytes,
        session.heap_held,
        time_us,
        instructions_in(time_us, info),
        stacked(outputs),
        [*info.warnings, *feeder.warnings],
        feeder.fed,
        feeder.difference,
        [each.boxes for each in feeder.answers if each.boxes is not None],
        [each.points for each in feeder.answers if each.points is not None],
        events,
        truth.score(events) if truth else None,
        feeder.answers,
        model.files + samples.files,
    )


def instructions_in(time_us: float, board: BoardInfo) -> int | None:
    return round(time_us * INSTRUCTIONS_A_TICK) if board.counts_instructions else None


def _in_turn(samples: Samples, progress: Progress | None) -> Iterator[tuple[int, list[Array]]]:
    for index, sample in enumerate(samples):
        with phase("Running the samples"):
            yield index, sample
        if progress:
            progress(index + 1, len(samples))


def feed(
    session: Session, infer: Callable[[list[Array]], Result], samples: Samples, progress: Progress | None
) -> Iterator[Result]:
    """What `infer` gives for each sample, which is given as the model's inputs."""
    for index, sample in _in_turn(samples, progress):
        if index and not samples.is_sequence:
            session.reset()
        with naming_sample(samples, index):
            result = infer(sample)
        yield result
