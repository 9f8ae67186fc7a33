"""Where every buffer goes in the arena."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from arenite_host.compiler.planning import packing
from arenite_host.compiler.planning.aliases import Homes, find_homes, root_of
from arenite_host.compiler.planning.overlap import find_overlap
from arenite_host.compiler.planning.packing import Block
from arenite_host.compiler.planning.stages import Stage, Usage
from arenite_host.program.memory import WORD, Buffer, round_up
from arenite_host.program.program import Program

_SMALL_PAGE = 6144
"""Weights up to this size are always worth paging in whole, if that lets a layer overlap."""


def can_overlap_rows(stage: Stage, is_paged: bool) -> bool:
    """Overlapping takes one pass over the rows, so all the weights at once: worth it if it saves more."""
    if not is_paged or stage.bands:
        return True
    (layer,) = stage.row_layers
    saving = min(layer.output.buffer.size, max(rows.buffer.size for rows in layer.inputs))
    return layer.channels.weight_bytes <= max(_SMALL_PAGE, saving // 2)


class Blocks:
    """The buffers of these stages, gathered into the blocks that are placed."""

    def __init__(self, usage: Usage, stages: Sequence[Stage], is_paged: bool, overlaps: bool, homes: Homes):
        self.homes = dict(homes)
        sizes = {buffer: size for stage in stages for buffer, size in stage.lines.items()}
        for stage in stages:
            for buffer in stage.scratch[1:]:
                self.homes[buffer] = stage.scratch[0], 0
            if stage.scratch:
                sizes[stage.scratch[0]] = max(buffer.size for buffer in stage.scratch)
        self.of: dict[Buffer, Block] = {}
        for buffer, life in usage.lives.items():
            root, _ = root_of(buffer, self.homes)
            block = self.of.setdefault(root, Block(round_up(sizes.get(root, root.size)), life))
            block.life = range(min(block.life.start, life.start), max(block.life.stop, life.stop))
            block.alignment = max(block.alignment, buffer.alignment)
        for time, stage in enumerate(stages):
            if overlaps and stage.row_layers:
                self._pair(time, stage, is_paged)
        self.demand = packing.demand(self.of.values(), len(stages))

    def _pair(self, time: int, stage: Stage, is_paged: bool) -> None:
        target, target_offset = root_of(stage.row_layers[-1].output.buffer, self.homes)
        block = self.of[target]
        sources = dict.fromkeys(rows.buffer for layer in stage.row_layers for rows in layer.inputs)
        roots = [root_of(source, self.homes)[0] for source in sources]
        dying = [
            source
            for source, root in zip(sources, roots, strict=True)
            if self.of[root].life.start < time == self.of[root].life[-1] and roots.count(root) == 1
        ]
        if dying and block.life.start == time:
            source = max(dying, key=lambda buffer: buffer.size)
            root, offset = root_of(source, self.homes)
            block.partner = self.of[root]
            block.overlap = find_overlap(stage, source, can_overlap_rows(stage, is_paged)).shifted(
                offset - target_offset
            )


@dataclass
class Layout:
    stages: Sequence[Stage]
    addresses: dict[Buffer, int]
    occupied: list[list[tuple[int, int]]]
    """The bytes in use during each stage, as (start, stop)."""
    demand: list[int]
    """For each stage."""
    size: int


def largest_gap(used: Iterable[tuple[int, int]], limit: int) -> range:
    return max((range(*gap) for gap in packing.free_ranges(used, limit)), key=len, default=range(0))


def lay_out(program: Program, stages: Sequence[Stage], is_paged: bool, overlaps: bool = True) -> Layout:
    usage = Usage(program, stages)
    # Building a tensor inside another saves a copy, but makes the larger one live longer.
    homes = find_homes(stages, usage)
    choices = [Blocks(usage, stages, is_paged, overlaps, each) for each in ([homes, {}] if homes else [{}])]
    blocks = min(choices, key=lambda each: max(each.demand))
    placed = packing.place(list(blocks.of.values()), len(stages))
    addresses = {buffer: placed[block] for buffer, block in blocks.of.items()}
    for buffer in blocks.homes:
        root, offset = root_of(buffer, blocks.homes)
        addresses[buffer] = addresses[root] + offset
    occupied: list[list[tuple[int, int]]] = [[] for _ in stages]
    for block, at in placed.items():
        for time in range(max(block.life.start, 0), min(block.life.stop, len(stages))):
            occupied[time].append((at, at + block.size))
    return Layout(stages, addresses, occupied, blocks.demand[1:-1], max(packing.extent(placed), WORD))
