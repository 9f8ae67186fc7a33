"""Quicker ways to do a layer that take more RAM, and which of them to buy with what there is."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from arenite_host.program.program import Item, Program, RowLayer


@dataclass(frozen=True)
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
    """Its weights are several times as large, which does not suit paging."""
    build: Callable[[], RowLayer]


@dataclass(eq=False)
class Upgradable(RowLayer):
    upgrades: Callable[[], Sequence[Upgrade]] = tuple
    """They are slow to price, and a frugal plan has no use for them."""


def _row_layers(program: Program) -> list[RowLayer]:
    return [item for layer in program.layers for item in layer.items if isinstance(item, RowLayer)]


def choose_upgrades(program: Program, spare: int, may_repack: bool) -> tuple[dict[Item, Upgrade], int]:
    """Buys whatever saves the most cycles for each byte, while it can. Gives what is left too."""
    offers = [
        (layer, upgrade)
        for layer in _row_layers(program)
        if isinstance(layer, Upgradable)
        for upgrade in layer.upgrades()
        if may_repack or not upgrade.repacks
    ]
    chosen: dict[Item, Upgrade] = {}
    codes: set[Hashable] = set()
    scratch = 0

    def gain(layer: RowLayer, upgrade: Upgrade) -> float:
        return upgrade.saves - (chosen[layer].saves if layer in chosen else 0)

    def price(layer: RowLayer, upgrade: Upgrade) -> int:
        weights = upgrade.weight_bytes - (chosen[layer].weight_bytes if layer in chosen else 0)
        return (
            weights
            + upgrade.code_bytes * (upgrade.code not in codes)
            + max(upgrade.scratch_bytes - scratch, 0)
        )

    while affordable := [offer for offer in offers if gain(*offer) > 0 and price(*offer) <= spare]:
        layer, upgrade = max(affordable, key=lambda offer: gain(*offer) / max(price(*offer), 1))
        spare -= price(layer, upgrade)
        chosen[layer], scratch = upgrade, max(scratch, upgrade.scratch_bytes)
        codes.add(upgrade.code)
    return chosen, spare


def replaced(program: Program, new: Mapping[Item, Item]) -> Program:
    layers = [replace(layer, items=[new.get(item, item) for item in layer.items]) for layer in program.layers]
    return replace(program, layers=layers)
