"""Quicker ways to do a layer that take more RAM, and which of them to buy with what there is."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from arenite_host.program.program import Item, Program, RowLayer


@dataclass(frozen=True, eq=False)
class Upgrade:
    saves: float
    """Cycles, on a typical input."""
    weight_bytes: int
    scratch_bytes: int
    code_bytes: int
    """These three are in addition to what the layer takes as it is."""
    code: Hashable
    """Upgrades that agree on this share their code."""
    repacks: bool
    """Its weights are several times as large."""
    build: Callable[[], RowLayer]


@dataclass(eq=False)
class Upgradable(RowLayer):
    upgrades: Callable[[], Sequence[Upgrade]] = tuple
    """They are slow to price, and a frugal plan has no use for them."""


def _row_layers(program: Program) -> list[RowLayer]:
    return [item for layer in program.layers for item in layer.items if isinstance(item, RowLayer)]


class Purchase(NamedTuple):
    """Some layers' upgrades."""

    upgrades: frozenset[tuple[RowLayer, Upgrade]] = frozenset()
    spent: int = 0
    """The bytes of RAM that they are thought to take."""
    saves: float = 0
    """Cycles, less any that paging their weights adds."""


class Spare(NamedTuple):
    """The bytes that upgrades may add."""

    ram: int
    code: float
    flash: float


def choose_upgrades(
    program: Program, spare: Spare, paging_rate: float = 0, may_repack: bool = True
) -> Purchase:
    """Those that save the most cycles for each byte of RAM.

    Weights cost RAM, unless they are paged: then each byte costs `paging_rate` cycles instead.
    """
    offers = [
        (layer, upgrade)
        for layer in _row_layers(program)
        if isinstance(layer, Upgradable)
        for upgrade in layer.upgrades()
        if may_repack or not upgrade.repacks
    ]
    chosen: dict[RowLayer, Upgrade] = {}
    codes: set[Hashable] = set()
    scratch = spent = 0
    spare_code, spare_flash = spare.code, spare.flash

    def saving(upgrade: Upgrade | None) -> float:
        return upgrade.saves - paging_rate * upgrade.weight_bytes if upgrade else 0

    def new_code(upgrade: Upgrade) -> int:
        return 0 if upgrade.code in codes else upgrade.code_bytes

    def new_weights(layer: RowLayer, upgrade: Upgrade) -> int:
        return upgrade.weight_bytes - (chosen[layer].weight_bytes if layer in chosen else 0)

    def price(layer: RowLayer, upgrade: Upgrade) -> int:
        weights = new_weights(layer, upgrade) * (not paging_rate)
        return weights + new_code(upgrade) + max(upgrade.scratch_bytes - scratch, 0)

    def worth(offer: tuple[RowLayer, Upgrade]) -> float:
        layer, upgrade = offer
        if new_code(upgrade) > max(spare_code, 0) or new_weights(layer, upgrade) > spare_flash:
            return 0
        if spent + (cost := price(layer, upgrade)) > spare.ram:
            return 0
        return (saving(upgrade) - saving(chosen.get(layer))) / max(cost, 1)

    while offers and worth(best := max(offers, key=worth)) > 0:
        layer, upgrade = best
        spent, spare_code = spent + price(layer, upgrade), spare_code - new_code(upgrade)
        spare_flash -= new_weights(layer, upgrade)
        chosen[layer], scratch = upgrade, max(scratch, upgrade.scratch_bytes)
        codes.add(upgrade.code)
        offers = [each for each in offers if each[0] is not layer or saving(each[1]) > saving(upgrade)]
    return Purchase(frozenset(chosen.items()), spent, sum(map(saving, chosen.values())))


def replaced(program: Program, new: Mapping[Item, Item]) -> Program:
    layers = [replace(layer, items=[new.get(item, item) for item in layer.items]) for layer in program.layers]
    return replace(program, layers=layers)
