"""Finds the fastest of a model's plans that is within limits."""

from collections.abc import Iterator, Sequence
from math import inf

from arenite_host.compiler.budget import DoesNotFit, Limits
from arenite_host.compiler.compilation import FRUGAL_WINDOW, Compilation
from arenite_host.compiler.compiled import CompiledModel, Weights
from arenite_host.compiler.planning.paging import LARGEST_PAGE
from arenite_host.program.memory import PAGE_BYTES

_ATTEMPTS = 3
"""What an upgrade takes, and what streaming saves, are estimates. Each attempt corrects for the last."""
_KEEPING_BYTES = 512


def _paged(base: Compilation, spare: int, limits: Limits) -> Iterator[CompiledModel]:
    rich = base.spending(spare // 4, may_repack=False)
    room = spare - rich.spent
    layout = rich.layout("paged", overlaps=room < LARGEST_PAGE or base.program.target.cores == 1)
    for window in sorted({min(FRUGAL_WINDOW + room // share, LARGEST_PAGE) for share in (1, 2, 8)})[::-1]:
        planned = rich.plan(layout, "paged", window)
        model = rich.package(planned, "paged")
        if (left := -limits.excess(model)) > PAGE_BYTES:
            yield rich.package(planned, "paged", kept_bytes=left - _KEEPING_BYTES)
        yield model


def _resident(base: Compilation, spare: int, limits: Limits) -> Iterator[CompiledModel]:
    is_addressed = not base.is_paged("resident")
    if is_addressed and (reusing := base.reusing()):
        left = spare - reusing.layout("resident", overlaps=False).size + base.layout("resident").size
        for eighths in (7, 4, 0) if left > 0 else ():
            if reusing := base.spending(left * eighths // 8).reusing():
                yield reusing.build(reusing.layout("resident", overlaps=False), "resident")
    purse = spare
    for _ in range(_ATTEMPTS):
        rich = base.spending(purse, may_repack=is_addressed)
        yield rich.build(rich.layout("resident", overlaps=False), "resident")
        if rich is base:
            return
        yield (tried := rich.build(rich.layout("resident"), "resident"))
        purse = rich.spent - 2 * limits.excess(tried)


def _smaller(
    base: Compilation, weights: Weights, model: CompiledModel, limits: Limits
) -> Iterator[CompiledModel]:
    """By streaming, which changes the code and the pages too."""
    budget = model.arena_bytes
    for _ in range(_ATTEMPTS):
        budget = min(budget, model.arena_bytes) - limits.excess(model)
        if budget > 0 and (streamed := base.layout(weights, budget)).size < model.arena_bytes:
            yield (model := base.build(streamed, weights))
    smallest = base.layout(weights, 0)
    yield base.build(smallest, weights)
    if weights == "paged":
        # A layer that overlaps its input cannot be cut into pages, so a little more arena may save RAM.
        for layout in (smallest, base.layout(weights, overlaps=False)):
            yield base.build(layout, weights, PAGE_BYTES // 8)


def _candidates(
    base: Compilation, weights: Weights, limits: Limits, is_last: bool
) -> Iterator[CompiledModel]:
    """From the fastest to the smallest."""
    frugal, target = base.build(base.layout(weights), weights), base.program.target
    if limits.spend and (spare := -limits.excess(frugal)) > 0:
        richer = (_paged if weights == "paged" else _resident)(base, spare, limits)
        yield from (
            each for each in richer if each.code_bytes <= max(target.cpu.code_budget, frugal.code_bytes)
        )
    if target.cores > 1 and limits.excess(frugal) <= 0:
        # Overlapping cuts a layer into many short steps, and the cores take long to meet after each.
        yield base.build(base.layout(weights, overlaps=False), weights)
    yield frugal
    if is_last or limits.excess(frugal) <= frugal.arena_bytes:
        yield from _smaller(base, weights, frugal, limits)


def fastest_within(base: Compilation, limits: Limits, choices: Sequence[Weights]) -> CompiledModel:
    """A later choice of weights is taken only if no plan with an earlier one fits."""
    tried = []
    for weights in choices:
        is_last = weights == choices[-1]
        if not is_last and base.least_weight_bytes > min(limits.ram or inf, limits.largest_block or inf):
            continue
        for model in _candidates(base, weights, limits, is_last):
            if limits.excess(model) <= 0:
                return model
            tried.append(model)
    raise DoesNotFit(min(tried, key=limits.excess), limits)
