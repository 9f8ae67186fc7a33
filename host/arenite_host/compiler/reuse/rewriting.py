"""Rewrites a program to skip the middle rows of its early layers, where histories hold them.

Every inference first compares its input with an earlier one, and does all the work unless it is that one slid
on. So the outputs never depend on whether the caller kept to the pipeline's rhythm.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from arenite.kernels.history import DEPTH, DIFFERS, compare_with_past
from arenite_host.compiler.history import next_row
from arenite_host.compiler.planning.stages import stages_of
from arenite_host.compiler.reuse.slides import find_slides
from arenite_host.graph.graph import Graph, Tensor
from arenite_host.ops.lowering import Lowering
from arenite_host.program.memory import Access, Buffer, round_up
from arenite_host.program.program import Call, Item, Label, Program, RowLayer, Rows

_AGES = (1, 2, 3, 4)
"""How many inferences to look back. Under a stride, the last one's rows may lie between this one's."""
_LEAST_SAVING = 0.15


@dataclass(frozen=True)
class _Middle:
    rows: range
    shift: int
    """In bytes."""


def _middles(program: Program, graph: Graph, shift: int) -> dict[RowLayer, _Middle]:
    slides, found = find_slides(graph, shift), {}
    for op, layer in zip(graph.operators, program.layers, strict=False):
        match layer.items:
            case [RowLayer() as item] if op.output in slides and item.output.buffer.size == op.output.nbytes:
                slide, width = slides[op.output], op.output.dtype.itemsize
                spans = {row: item.output.span(range(row, row + 1)) for row in range(item.rows)}
                start, stop = slide.same.start * width, slide.same.stop * width
                if rows := [row for row, span in spans.items() if start <= span.start and span.stop <= stop]:
                    found[item] = _Middle(range(rows[0], rows[-1] + 1), slide.shift * width)
    return found


def _saving(middles: Mapping[RowLayer, _Middle]) -> float:
    return sum(layer.work * len(middle.rows) / layer.rows for layer, middle in middles.items())


def _ends(layer: RowLayer, middle: _Middle) -> list[range]:
    return [rows for rows in (range(middle.rows.start), range(middle.rows.stop, layer.rows)) if rows]


def _needed(program: Program, middles: Mapping[RowLayer, _Middle]) -> set[Buffer]:
    """The outputs whose middles are read even when all middles are skipped."""
    skipped = {layer.output.buffer: layer.output.span(middle.rows) for layer, middle in middles.items()}
    needed = {each.memory for each in program.outputs if isinstance(each.memory, Buffer)}
    for stage in stages_of(program):
        if isinstance(layer := stage.last, RowLayer) and layer in middles:
            for source in layer.inputs:
                gap = skipped.get(source.buffer, range(0))
                spans = map(source.span, _ends(layer, middles[layer]))
                if any(span.start < gap.stop and gap.start < span.stop for span in spans):
                    needed.add(source.buffer)
        else:
            needed |= {buffer for buffer, is_written in stage.uses() if not is_written}
    return needed


def _some_rows(layer: RowLayer, rows: range) -> RowLayer:
    def moved(part: range) -> range:
        return range(rows.start + part.start, rows.start + part.stop)

    def narrowed(whole: Rows) -> Rows:
        return Rows(whole.buffer, lambda part: whole.span(moved(part)))

    return replace(
        layer,
        inputs=list(map(narrowed, layer.inputs)),
        output=narrowed(layer.output),
        rows=len(rows),
        emit=lambda part, channels: layer.emit(moved(part), channels),
        work=layer.work * len(rows) // layer.rows,
        in_place=False,
        halo=False,
    )


class _Rewriter:
    def __init__(self, program: Program, age: int) -> None:
        self._ctx, self._age = Lowering(program.target, lambda _op, _ctx: None), age
        self._depth = self._ctx.state((1,), np.uint8)
        self._verdict = self._ctx.temporary((2,), np.uint8)
        self.reset_items = self._ctx.reset_items

    def _history(self, size: int) -> Tensor:
        return self._ctx.state((self._age, round_up(size)), np.uint8)

    def _keep(self, src: Access, history: Tensor) -> None:
        self._ctx.copy(src, next_row(self._ctx, history).part(0, src.size))

    def _taken(self) -> list[Item]:
        items, self._ctx.items = self._ctx.items, []
        return items

    def opening(self, input_: Access, shift: int) -> list[Item]:
        ctx, present, count = self._ctx, replace(input_, reads=True, writes=False), input_.size - shift
        history = self._history(count)
        ctx.call(
            compare_with_past,
            8 * count,
            present=present.part(0, count),
            past=ctx.read(history).part(0, count),
            count=count,
            depth=ctx.update(self._depth),
            needed=self._age,
            verdict=ctx.write(self._verdict),
        )
        self._keep(present.part(shift, count), history)
        return self._taken()

    def layer(self, layer: RowLayer, middle: _Middle, needed: Collection[Buffer]) -> list[Item]:
        ctx, buffer, span, skip = self._ctx, layer.output.buffer, layer.output.span(middle.rows), Label()
        dst = Access(buffer, span.start, len(span), writes=True)
        history = self._history(len(span)) if buffer in needed else None
        if history:
            ctx.copy(ctx.read(history).part(0, len(span)), dst)
        else:
            # Only the next layer's middle reads it. The verifier cannot see that both are skipped together.
            ctx.fill(dst, 0)
        ctx.jump_if_zero(ctx.read(self._verdict).part(DIFFERS, 1), skip)
        ctx.items += [_some_rows(layer, middle.rows), skip]
        ctx.items += [_some_rows(layer, rows) for rows in _ends(layer, middle)]
        if history:
            self._keep(Access(buffer, span.start + middle.shift, len(span), reads=True), history)
        return self._taken()

    def closing(self) -> list[Item]:
        self._ctx.copy(self._ctx.read(self._verdict).part(DEPTH, 1), self._ctx.write(self._depth))
        return self._taken()


def reuse_rows(program: Program, graph: Graph) -> Program | None:
    """None if the input of `graph`, which was lowered to `program`, does not slide, or little is saved."""
    step = max((extension.slide for extension in graph.extensions), default=0)
    choices = {age: _middles(program, graph, age * step) for age in _AGES if step}
    work = sum(
        item.work for layer in program.layers for item in layer.items if isinstance(item, Call | RowLayer)
    )
    age = max(choices, key=lambda each: _saving(choices[each]), default=0)
    if not age or _saving(middles := choices[age]) <= _LEAST_SAVING * work:
        return None
    rewriter, needed = _Rewriter(program, age), _needed(program, middles)
    layers = [replace(layer, items=list(layer.items)) for layer in program.layers]
    for layer in layers:
        if isinstance(item := next(iter(layer.items), None), RowLayer) and item in middles:
            layer.items = rewriter.layer(item, middles[item], needed)
    layers[0].items[:0] = rewriter.opening(program.inputs[0], age * step * graph.inputs[0].dtype.itemsize)
    layers[-1].items += rewriter.closing()
    return replace(program, layers=layers, reset=[*program.reset, *rewriter.reset_items])
