"""Streams rows through several layers, so that the tensors between them never exist whole."""

from collections.abc import Iterator, Sequence

from arenite_host.compiler.planning.layout import Blocks, can_overlap_rows
from arenite_host.compiler.planning.overlap import find_overlap
from arenite_host.compiler.planning.packing import Block
from arenite_host.compiler.planning.stages import Band, Stage, Usage
from arenite_host.program.memory import WORD, Buffer, round_up
from arenite_host.program.program import Program, RowLayer

_LONGEST_STREAM = 12
_MOST_BANDS = 48
"""For one layer. Each band is a call, whose record takes RAM too."""
RECORD_BYTES = 48
"""A generous guess at a call's record, whose size is known only once kernels are specialised."""


def _bands(layers: Sequence[RowLayer]) -> list[Band]:
    """Each layer works only when a later one needs its rows, and does each row once."""
    makers = {layer.output.buffer: layer for layer in layers}
    done = dict.fromkeys(layers, 0)
    bands = []

    def advance(layer: RowLayer) -> None:
        height = round_up(-(-layer.rows // _MOST_BANDS), layer.granule)
        rows = range(done[layer], min(done[layer] + height, layer.rows))
        for source in layer.inputs:
            maker = makers.get(source.buffer)
            while maker and (
                not done[maker] or maker.output.span(range(done[maker])).stop < source.span(rows).stop
            ):
                advance(maker)
        bands.append(Band(layer, rows))
        done[layer] = rows.stop

    for layer in reversed(layers):
        while done[layer] < layer.rows:
            advance(layer)
    return bands


def kept_bytes(bands: Sequence[Band], buffer: Buffer) -> Iterator[tuple[Band, range]]:
    """For each band that writes to the buffer, from the last: the bytes that must exist once it has run."""
    needed_from = buffer.size
    for band in reversed(bands):
        for span in (rows.span(band.rows) for rows in band.layer.inputs if rows.buffer is buffer):
            needed_from = min(needed_from, span.start)
        if band.layer.output.buffer is buffer:
            written = band.layer.output.span(band.rows)
            needed_from = min(needed_from, written.start)
            yield band, range(needed_from // WORD * WORD, written.stop)


def _join(stages: Sequence[Stage], times: range, usage: Usage) -> Stage | None:
    """One stage for all of these, if what each but the last makes is used only among them."""
    layers = [layer for time in times for layer in stages[time].row_layers]
    for time, layer in zip(times, layers[:-1], strict=False):
        made = layer.output.buffer
        life, is_whole = usage.lives[made], len(layer.output.span(range(layer.rows))) == made.size
        if usage.writes[made] != [time] or life.start != time or life.stop > times.stop or not is_whole:
            return None
    bands = _bands(layers)
    inner = [layer.output.buffer for layer in layers[:-1]]
    lines = {buffer: max(len(kept) for _, kept in kept_bytes(bands, buffer)) for buffer in inner}
    return Stage({stages[time].last: stages[time].layer for time in times}, bands, lines)


def _need(stage: Stage, times: range, usage: Usage, is_paged: bool) -> int:
    """The RAM in use while this stream runs."""
    live = {buffer: usage.lives[buffer] for time in times for buffer in usage.live_at[time]}
    whole = live.keys() - stage.lines.keys() - set(stage.scratch)
    need = sum(round_up(buffer.size) for buffer in whole) + sum(map(round_up, stage.lines.values()))
    need += max((buffer.size for buffer in stage.scratch), default=0) + RECORD_BYTES * len(stage.bands)
    if is_paged:
        need += sum(layer.channels.weight_bytes for layer in stage.row_layers)
    target = stage.row_layers[-1].output.buffer
    sources = [rows.buffer for layer in stage.row_layers for rows in layer.inputs if rows.buffer in whole]
    dying = [buffer for buffer in sources if live[buffer].stop <= times.stop]
    if dying and live[target].start >= times.start:
        source = max(dying, key=lambda buffer: buffer.size)
        overlap = find_overlap(stage, source, can_overlap_rows(stage, is_paged))
        need -= Block(target.size, times, Block(source.size, times), overlap).shared_bytes
    return need


Joins = dict[tuple[range, bool], tuple[int, Stage] | None]
"""For some times, with weights paged or not: their need and their stage. No budget changes these."""


def stream(
    program: Program, stages: Sequence[Stage], is_paged: bool, budget: int, joins: Joins
) -> list[Stage]:
    """Joins as little work as brings every stage within the budget, or as near to it as can be."""
    usage = Usage(program, stages)
    alone = Blocks(usage, stages, is_paged, overlaps=True, homes={}).demand[1:]

    def joined(times: range) -> tuple[int, Stage] | None:
        if (times, is_paged) not in joins:
            stage = _join(stages, times, usage)
            joins[times, is_paged] = (_need(stage, times, usage, is_paged), stage) if stage else None
        return joins[times, is_paged]

    # For each time, the ways to end a stage there: (its first time, its need, the stage).
    endings = [[(time, alone[time], stage)] for time, stage in enumerate(stages)]
    for last in range(len(stages)):
        for first in range(last - 1, max(last - _LONGEST_STREAM, -1), -1):
            times = range(first, last + 1)
            if not all(stages[time].row_layers and stages[time].row_layers[0].rows > 1 for time in times):
                break
            if max(alone[first : last + 1]) > budget and (found := joined(times)):
                endings[last].append((first, *found))

    peaks = [budget]
    for options in endings:
        peaks.append(min(max(peaks[first], need) for first, need, _ in options))
    # Of the ways to stay under the lowest peak, the one that streams the fewest bands.
    best: list[tuple[float, int, Stage | None]] = [(0, 0, None)]
    for options in endings:
        allowed = [
            (best[first][0] + len(stage.bands), first, stage)
            for first, need, stage in options
            if need <= peaks[-1]
        ]
        best.append(min(allowed, key=lambda each: each[0], default=(float("inf"), 0, None)))
    chosen = []
    _, time, stage = best[-1]
    while stage:
        chosen.append(stage)
        _, time, stage = best[time]
    return chosen[::-1]
