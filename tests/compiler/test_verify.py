"""The verifier rejects plans that are damaged on purpose."""

from dataclasses import replace

import numpy as np
import pytest

from arenite_host.boards.sim import SimulatedSession
from arenite_host.chips import HOST
from arenite_host.compiler import verify as verifier
from arenite_host.compiler.verify import UnsafePlan, verify
from arenite_host.program.memory import Constant
from arenite_host.reference import Reference
from tests.stages.boxes.test_boxes import chances, detector, giving
from tests.support.backends import assert_same
from tests.support.compiling import built, compile_graph, drafter
from tests.support.layers import seeds
from tests.support.models import constant, graph_of, operator, random_samples, tensor
from tests.support.networks import bottleneck, random_network


def planned(graph, budget=None):
    draft = drafter(graph, HOST)("paged", arena=budget)
    return draft, draft.contents.planned


def calls(plan):
    return [placed for step in plan.invoke for placed in step.calls]


def move(plan, buffer, distance):
    """Consistently, so that only a collision can give it away."""
    plan.addresses[buffer] += distance
    for placed in calls(plan) + [placed for step in plan.reset for placed in step.calls]:
        placed.addresses = {
            name: address + distance * (placed.call.arguments[name].memory is buffer)
            for name, address in placed.addresses.items()
        }


def shift(placed, name, distance):
    placed.addresses = placed.addresses | {name: placed.addresses[name] + distance}


def drop_first(plan, role):
    step, placed = next((step, each) for step in plan.invoke for each in step.calls if each.role == role)
    step.calls.remove(placed)


def overreach(plan):
    arguments = calls(plan)[0].call.arguments
    name = next(key for key, each in arguments.items() if isinstance(getattr(each, "memory", 0), Constant))
    arguments[name] = replace(arguments[name], start=4)


DAMAGE = {
    "a smaller arena": (lambda plan: setattr(plan, "arena_bytes", plan.arena_bytes - 8), "outside the arena"),
    "a read from elsewhere": (lambda plan: shift(calls(plan)[0], "src", 4), "elsewhere|over another"),
    "a misaligned pointer": (lambda plan: shift(calls(plan)[0], "scratch", 2), "misaligned"),
    "a lost call": (lambda plan: drop_first(plan, "run"), "never written"),
    "a lost slide": (lambda plan: drop_first(plan, "slide"), "overwritten"),
    "calls out of order": (lambda plan: plan.invoke[0].calls.reverse(), "never written"),
    "a needed call left out": (lambda plan: setattr(calls(plan)[0], "role", "elided"), "has work to do"),
    "a read past a constant": (overreach, "outside its tensor"),
    "a page over the activations": (
        lambda plan: setattr(plan.invoke[0], "page", range(plan.arena_bytes)),
        "page",
    ),
    "a page past the end": (lambda plan: setattr(plan, "paged_bytes", plan.paged_bytes - 4), "misplaced"),
    "a page never read": (lambda plan: setattr(plan.invoke[0], "page", None), "without its page"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_each_kind_of_damage_is_named(damage):
    plan = planned(bottleneck(16), budget=0)[1].plan
    harm, complaint = DAMAGE[damage]
    harm(plan)
    with pytest.raises(UnsafePlan, match=complaint):
        verify(plan)


def is_rejected(draft, result, move_by, sample, expected):
    """True if the verifier rejects the move. If it does not, the answers must be right."""
    buffer, distance = move_by
    move(result.plan, buffer, distance)
    try:
        verify(result.plan)
        outputs = SimulatedSession(built(draft)).run(sample)
        assert_same(outputs, expected, f"{buffer.name} moved by {distance}")
    except UnsafePlan:
        return True
    finally:
        move(result.plan, buffer, -distance)
    return False


@seeds(3, 60)
def test_a_buffer_moved_at_random_is_rejected_or_harmless(seed):
    graph, rng = random_network(seed), np.random.default_rng(seed)
    (sample,) = random_samples(graph, 1)
    expected = Reference(graph).run(sample)
    draft, result = planned(graph, budget=0 if seed % 2 else None)
    plan, rejected = result.plan, 0
    for buffer in rng.choice(list(plan.addresses), 25):
        anywhere = rng.integers(plan.arena_bytes // 4) * 4 - plan.addresses[buffer]
        distance = int(rng.choice([-64, -4, 4, 64, anywhere]))
        rejected += is_rejected(draft, result, (buffer, distance), sample, expected)
    assert rejected


def test_what_a_loop_needs_the_next_time_round_is_protected():
    """The limit is last read early in the loop, so only the jump back shows that it must be kept."""

    def words():
        return tensor([4], "int32")

    def counter():
        return tensor([1], "int32")

    count, limit, total, more = counter(), counter(), words(), tensor([1], "bool")
    condition = graph_of([operator("LESS", [count, limit], more)], [count, limit, total], [more])
    before, after = [counter(), counter(), words()], [counter(), None, words()]
    steps = [
        operator("ADD", [before[0], constant([1])], after[0]),
        operator("ADD", [before[2]] * 2, after[2]),
    ]
    body = graph_of(steps, before, [after[0], before[1], after[2]])
    outputs = [counter(), counter(), words()]
    loop = operator(
        "WHILE", [counter(), counter(), words()], outputs, cond_subgraph=condition, body_subgraph=body
    )
    graph = graph_of([loop], outputs=[outputs[2]])
    draft, result = planned(graph)
    sample = [np.int32([0]), np.int32([3]), np.int32([1, 2, 3, 4])]
    plan, rejected = result.plan, 0
    for buffer in plan.addresses:
        for address in range(0, plan.arena_bytes, 4):
            move_by = buffer, address - plan.addresses[buffer]
            rejected += is_rejected(draft, result, move_by, sample, [np.int32([8, 16, 24, 32])])
    assert rejected


def test_memory_is_not_copied_at_each_pause_of_a_long_entry(monkeypatch):
    """A large detector's decoder has hundreds, and a copy of its memory is tens of megabytes."""
    copies, copy = [], verifier._Memory.copy
    monkeypatch.setattr(verifier._Memory, "copy", lambda memory: copies.append(1) or copy(memory))

    def copies_for(rows):
        copies.clear()
        compile_graph(detector(giving(chances(1, rows, 85)), kind="yolo")[0], HOST)
        return len(copies)

    assert copies_for(4000) == copies_for(100)
