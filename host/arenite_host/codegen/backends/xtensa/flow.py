"""What the passes need to know of a routine: its blocks and loops, what is live, and what is hot."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

from arenite_host.codegen.backends.xtensa.encoding import Unit
from arenite_host.codegen.backends.xtensa.machine import Code, Label, Register

_HOT_ROUNDS, _COLD_ROUNDS = 16, 4


def label_places(code: Code) -> dict[Label, int]:
    return {each.label: at for at, each in enumerate(code) if each.name == "label"}


def labels_at(code: Code, at: int) -> list[Label]:
    """Up to a loop's head, since code may yet be moved to before that."""
    found = []
    while at < len(code) and code[at].name == "label" and not code[at].label.is_head:
        found.append(code[at].label)
        at += 1
    return found


def loops(code: Code) -> dict[Label, range]:
    """Where each loop is, by its head. Inner ones come before those round them."""
    places = label_places(code)
    found = {
        each.label: range(places[each.label], at + 1)
        for at, each in enumerate(code)
        if each.jumps and places[each.label] < at
    }
    return dict(sorted(found.items(), key=lambda loop: len(loop[1])))


def blocks(code: Code) -> dict[range, list[int]]:
    """Each straight run of code, with the starts of those that can follow it."""
    places = label_places(code)
    ends = (at + 1 for at, each in enumerate(code) if each.jumps or each.unit is Unit.RETURN)
    found = {}
    for start, stop in itertools.pairwise(sorted({0, len(code), *places.values(), *ends})):
        last = code[stop - 1]
        onward = [stop] if last.falls_through and stop < len(code) else []
        found[range(start, stop)] = [*onward, places[last.label]] if last.jumps else onward
    return found


def live_into_blocks(code: Code, graph: dict[range, list[int]]) -> dict[int, set[Register]]:
    """By the start of each block, the registers whose values may yet be read."""
    live: dict[int, set[Register]] = {}
    written: dict[int, set[Register]] = {}
    for block in graph:
        needed, made = live.setdefault(block.start, set()), written.setdefault(block.start, set())
        for at in reversed(block):
            needed.difference_update(code[at].writes)
            needed.update(code[at].reads)
            made.update(code[at].writes)
    has_grown = True
    while has_grown:
        has_grown = False
        for block, followers in reversed(graph.items()):
            for follower in followers:
                if more := live[follower] - written[block.start] - live[block.start]:
                    live[block.start] |= more
                    has_grown = True
    return live


def live_after(code: Code) -> list[set[Register]]:
    """For each instruction."""
    graph = blocks(code)
    entering = live_into_blocks(code, graph)
    found: list[set[Register]] = []
    for block, followers in reversed(graph.items()):
        live: set[Register] = set().union(*(entering[each] for each in followers))
        for at in reversed(block):
            found.append(live)
            live = live.difference(code[at].writes)
            live.update(code[at].reads)
    return found[::-1]


def frequencies(code: Code) -> Iterator[float]:
    """How often each instruction may run, if a branch goes each way as often, and a loop runs its rounds."""
    spans = loops(code)
    arriving: dict[Label, float] = defaultdict(float)
    places = label_places(code)
    entered: list[tuple[range, float]] = []
    now = 1.0
    for at, each in enumerate(code):
        if each.name == "label":
            now += arriving[each.label]
            if each.label in spans:
                entered.append((spans[each.label], now))
                now *= _HOT_ROUNDS if each.label.is_hot else _COLD_ROUNDS
        yield now
        if (
            each.jumps
            and places[each.label] > at
            and not (entered and places[each.label] not in entered[-1][0])
        ):
            arriving[each.label] += now / 2 if each.falls_through else now
            now /= 2
        if not each.falls_through:
            now = 0
        while entered and at + 1 == entered[-1][0].stop:
            now = entered.pop()[1]


def definitions(code: Code) -> Counter[Register]:
    return Counter(register for each in code for register in each.writes)
