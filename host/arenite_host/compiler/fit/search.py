"""Drafts the plans that are worth pricing, and picks the cheapest that fits."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from arenite_host.chips import Chip
from arenite_host.compiler.compiled import Weights
from arenite_host.compiler.fit.budget import Budget, Limits
from arenite_host.compiler.fit.candidate import FRUGAL_WINDOW, Candidate, Draft
from arenite_host.compiler.fit.variants import Lowered, Variant
from arenite_host.compiler.planning.paging import LARGEST_PAGE
from arenite_host.program.memory import PAGE_BYTES
from arenite_host.program.upgrades import Purchase, Spare, choose_upgrades

_ATTEMPTS = 3
"""What an upgrade takes, and what streaming saves, show only in a layout. Each attempt corrects the last."""
_TIE, _TIE_CYCLES = 1.005, 4000
"""Of plans whose prices are this close, the smaller wins. Those cycles are a line or two of Python."""
_WORTH_BUILDING = 1.02
"""A plan that may or may not fit is built to find out, if it is this much cheaper than one that will."""
_PAGES_SURCHARGE = 1.2
"""What reading in pages adds to the time of the bytes themselves."""


@dataclass(frozen=True)
class Verdict:
    candidate: Candidate
    fits: bool
    """If not, the candidate is the one that comes nearest."""


class Search:
    """The drafts of one lowered model. Chips and budgets share those that they have in common."""

    def __init__(self, lowered: Lowered) -> None:
        self.lowered = lowered
        self._draft = functools.cache(Draft)

    def draft(
        self,
        variant: Variant,
        weights: Weights,
        overlaps: bool = True,
        arena: int | None = None,
        window: int = FRUGAL_WINDOW,
        pages_directly: bool = False,
    ) -> Draft:
        # Plain Python has no addresses, so it reaches even resident weights through the arena.
        is_paged = weights == "paged" or self.lowered.is_interpreted
        layout = variant.layout(is_paged, overlaps, arena)
        is_direct = pages_directly and weights == "paged" and not self.lowered.is_interpreted
        return self._draft(variant, layout, weights, window if is_paged else None, is_direct)

    def cheapest(self, chip: Chip, budget: Budget, shortfall: int, may_build: bool) -> Verdict:
        """`shortfall` is by how much sizes have proved to be underestimated."""
        candidates = list(_Drafting(self, chip, budget, shortfall).candidates())
        sure = [each for each in candidates if each.limits.spare(each.draft.size(1)) >= shortfall]
        least = min((each.price for each in sure), default=float("inf"))
        for each in sorted(candidates, key=lambda each: each.price) if may_build else ():
            is_close = each.price * _WORTH_BUILDING < least and each.limits.spare(each.draft.size(-1)) >= 0
            if is_close and each.limits.spare(each.compiled) >= 0:
                return Verdict(each, fits=True)
        if tied := [each for each in sure if each.price <= max(least * _TIE, least + _TIE_CYCLES)]:
            return Verdict(min(tied, key=lambda each: each.size.ram_bytes), fits=True)
        frugal = (each for each in candidates if each.limits is budget.most)
        return Verdict(max(frugal, key=lambda each: each.limits.spare(each.size)), fits=False)


@dataclass
class _Drafting:
    """The candidates for one chip and budget."""

    search: Search
    chip: Chip
    budget: Budget
    shortfall: int

    @property
    def _draft(self) -> Callable[..., Draft]:
        return functools.partial(self.search.draft, pages_directly=self.chip.pages_directly)

    def _spare(self, draft: Draft, limits: Limits) -> float:
        """What is sure to be left."""
        return limits.spare(draft.size(1)) - self.shortfall

    def _frugal(self, weights: Weights) -> Draft:
        return self._draft(self.search.lowered.plain, weights)

    def _purchase(self, weights: Weights, spare: float, may_repack: bool = True) -> Purchase:
        lowered = self.search.lowered
        spare_code = lowered.target.cpu.code_budget - lowered.plain.census.code.at(1)
        rate = self.chip.paging_cycles_a_byte * _PAGES_SURCHARGE * (weights == "paged")
        may_repack &= not lowered.is_interpreted
        stored = self._frugal(weights).size(1).flash_bytes
        spare_flash = next((each - stored for each in self.budget.flash_for_speed if each >= stored), 0)
        return choose_upgrades(
            lowered.plain.program, Spare(int(spare), spare_code, spare_flash), rate, may_repack
        )

    def candidates(self) -> Iterator[Candidate]:
        choices: Sequence[Weights] = [self.budget.weights] if self.budget.weights else ["resident", "paged"]
        if len(choices) > 1 and (choice := self._obvious_weights()):
            choices = [choice]
        for weights in choices:
            for draft in self._needed(weights, is_last=weights == choices[-1]):
                yield Candidate(draft, self.chip, self.budget.most)
            if weights == "resident" and (cache := self.chip.cache) and self.chip.has_external_heap:
                for draft in self._behind(cache.size):
                    yield Candidate(draft, self.chip, self.budget.most)
            limits = self.budget.for_speed
            if limits and (spare := self._spare(self._frugal(weights), limits)) > 0:
                is_paged = weights == "paged"
                keeps_pages = is_paged and not self.search.lowered.is_interpreted
                for draft in (self._quicker_paged if is_paged else self._quicker_resident)(spare, limits):
                    yield Candidate(draft, self.chip, limits, keeps_pages)

    def _obvious_weights(self) -> Weights | None:
        """Paged, if resident ones are far too large; resident, if they fit and paging could buy no more."""
        most, for_speed = self.budget.most, self.budget.for_speed
        resident = self._frugal("resident")
        if most.spare(resident.size(-1)) < -resident.layout.size:
            return "paged"
        if self._spare(resident, most) < 0:
            return None
        if not for_speed:
            return "resident"
        spare = max(self._spare(resident, for_speed), 0)
        paged = self._purchase("paged", spare + resident.tally.image_bytes)
        return "resident" if paged.saves <= self._purchase("resident", spare).saves else None

    def _needed(self, weights: Weights, is_last: bool) -> Iterator[Draft]:
        """The frugal plan, and slower ones that are smaller if that may not fit."""
        plain, most, draft = self.search.lowered.plain, self.budget.most, self._draft
        yield (frugal := self._frugal(weights))
        if self.chip.target.cores > 1:
            # Overlapping cuts a layer into many short steps, and the cores take long to meet after each.
            yield draft(plain, weights, overlaps=False)
        if (spare := self._spare(frugal, most)) >= 0:
            return

        def streamed(arena: int) -> tuple[Draft, int]:
            found = draft(plain, weights, arena=arena)
            return found, min(arena, found.layout.size)

        drafts = list(self._narrowed(streamed, frugal.layout.size + spare, most))
        yield from drafts
        if self._spare(drafts[-1], most) < 0:
            yield draft(plain, weights, arena=0)
            if weights == "paged" and is_last:
                yield draft(plain, weights, arena=0, window=PAGE_BYTES // 8)
                # A layer that overlaps its input cannot be cut into pages, so more arena may save RAM.
                yield draft(plain, weights, overlaps=False, window=PAGE_BYTES // 8)

    def _behind(self, cache_bytes: int) -> Iterator[Draft]:
        """Plans whose layers keep what they work on in a cache."""
        plain, frugal = self.search.lowered.plain, self._frugal("resident")
        if (
            frugal.layout.size + frugal.tally.image_bytes > cache_bytes
            and not self.search.lowered.is_interpreted
        ):
            for is_streamed in (False, True):
                yield Draft(plain, plain.cached_layout(cache_bytes, is_streamed), "resident", None)

    def _narrowed(
        self, make: Callable[[int], tuple[Draft, int]], amount: float, limits: Limits
    ) -> Iterator[Draft]:
        """Drafts for less and less of some amount, until one fits. `make` also says how much it used."""
        for _ in range(_ATTEMPTS):
            draft, used = make(max(int(amount), 0))
            yield draft
            if (spare := self._spare(draft, limits)) >= 0 or not used:
                return
            amount = used + 1.25 * spare

    def _quicker_resident(self, spare: float, limits: Limits) -> Iterator[Draft]:
        lowered = self.search.lowered

        def upgraded(overlaps: bool, reuses_rows: bool, allowance: int) -> tuple[Draft, int]:
            purchase = self._purchase("resident", allowance)
            variant = lowered.upgraded(purchase.upgrades)
            variant = (variant.reusing if reuses_rows else None) or variant
            return self._draft(variant, "resident", overlaps), purchase.spent

        if lowered.plain.reusing:
            yield from self._narrowed(functools.partial(upgraded, False, True), spare, limits)
        apart = list(self._narrowed(functools.partial(upgraded, False, False), spare, limits))
        yield from apart
        if self._spare(apart[0], limits) < 0:
            yield from self._narrowed(functools.partial(upgraded, True, False), spare, limits)

    def _quicker_paged(self, spare: float, limits: Limits) -> Iterator[Draft]:
        """A quarter may go on quicker layers. The rest goes on larger pages, and on keeping some."""

        def windowed(variant: Variant, overlaps: bool, room: int) -> tuple[Draft, int]:
            room = min(room, LARGEST_PAGE - FRUGAL_WINDOW)
            return self._draft(variant, "paged", overlaps, window=FRUGAL_WINDOW + room), room

        for purchase in dict.fromkeys(self._purchase("paged", spare / 4, each) for each in (True, False)):
            room = spare - purchase.spent
            overlaps = room < LARGEST_PAGE or self.chip.target.cores == 1
            make = functools.partial(windowed, self.search.lowered.upgraded(purchase.upgrades), overlaps)
            for amount in (room, min(room / 4, LARGEST_PAGE / 2)):
                yield from self._narrowed(make, amount, limits)
