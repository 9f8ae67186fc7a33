"""How far a segment's output may lie over an input that it is the last to need."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from arenite_host.compiler.planning.segments import Band, Segment
from arenite_host.program.memory import WORD, Buffer, round_up
from arenite_host.program.program import RowLayer


@dataclass(frozen=True)
class Overlap:
    """Limits on the output's address less the input's. They may overlap if it is outside (below, above)."""

    below: int
    """At or under this, going forwards, the output stays behind the input that is yet to be read."""
    above: int
    """At or over this, likewise going backwards."""
    in_place: int | None

    def shifted(self, by: int) -> "Overlap":
        return Overlap(
            self.below + by, self.above + by, None if self.in_place is None else self.in_place + by
        )


def split(count: int, size: int) -> list[range]:
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def _margins(bands: Sequence[Band], source: Buffer, target: Buffer) -> tuple[int, int]:
    below, above = source.size, -target.size
    low, high = source.size, 0  # What this band and all later ones read.
    for band in reversed(bands):
        for span in (rows.span(band.rows) for rows in band.layer.inputs if rows.buffer is source):
            if span:
                low, high = min(low, span.start), max(high, span.stop)
        if band.layer.output.buffer is target:
            written = band.layer.output.span(band.rows)
            below, above = min(below, low - written.stop), max(above, high - written.start)
    return below, above


def in_place_distance(layer: RowLayer, source: Buffer) -> int | None:
    """None also for a source that is broadcast, which later rows read again."""
    every_row = range(layer.rows)
    spans = [rows.span(every_row) for rows in layer.inputs if rows.buffer is source]
    written = layer.output.span(every_row)
    distance = spans[0].start - written.start
    is_broadcast = not layer.halo and any(len(span) < len(written) for span in spans)
    lines_up = all(span.start == spans[0].start for span in spans) and distance % WORD == 0
    return distance if layer.in_place and lines_up and not is_broadcast else None


_found = WeakKeyDictionary[object, dict[tuple[Buffer, bool], Overlap]]()
"""By stream or lone layer. Every layout of a program asks about the same ones."""


def find_overlap(segment: Segment, source: Buffer, by_rows: bool) -> Overlap:
    """`by_rows` is false when the segment must pass over all its rows once for each page of weights."""
    known = _found.setdefault(segment if segment.bands else segment.last, {})
    if (source, by_rows) not in known:
        known[source, by_rows] = _overlap(segment, source, by_rows)
    return known[source, by_rows]


def _overlap(segment: Segment, source: Buffer, by_rows: bool) -> Overlap:
    last = segment.row_layers[-1]
    target = last.output.buffer
    below, above = -target.size, source.size
    if by_rows:
        bands = segment.bands or [Band(last, rows) for rows in split(last.rows, last.granule)]
        below = max(below, _margins(bands, source, target)[0])
        if not segment.bands:
            above = min(above, _margins(bands[::-1], source, target)[1])
    return Overlap(
        -round_up(-below), round_up(above), None if segment.bands else in_place_distance(last, source)
    )
