"""Checks a pipeline's stage on a board against the reference that made the samples."""

from bisect import bisect_left

from arenite_host.api.building import Build
from arenite_host.api.loading import loaded
from arenite_host.boards.board import Board
from arenite_host.inputs.model_file import ModelFile
from arenite_host.inputs.samples import Samples

_INFERENCES = 3
_MOST_BYTES = 1 << 15
"""After the first inference. A cable takes about three seconds over them."""


def stage_difference(model: ModelFile, samples: Samples, board: Board, build: Build) -> str | None:
    """Feeds the start of the first recording, and says how the input then differs, if it does."""
    if not (source := model.source) or not samples.recordings:
        return None
    name, data = samples.recordings[0]
    expected = source.reference(data)
    latest = len(data) - (len(expected) - 1) * source.period
    places = range(max(latest - source.period, 0), latest + 1, source.unit)
    due = places[bisect_left(places, True, key=lambda end: bool(source.reference(data[:end])))]
    with loaded(model, board, build) as (_, _, session):
        start = 0
        for index, wanted in enumerate(expected[: min(_INFERENCES, 1 + _MOST_BYTES // source.period)]):
            seen = session.feed(data[start : due + index * source.period], source.unit)
            start = due + index * source.period
            if seen is None:
                return f"fed {start:,} bytes of {name}, the board has no inference due"
            if seen.tobytes() != wanted.tobytes():
                wrong = int((seen != wanted).sum())
                return f"fed {start:,} bytes of {name}, {wrong:,} of the input's {seen.size:,} values differ"
    return None
