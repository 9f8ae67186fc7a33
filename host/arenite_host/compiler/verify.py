"""Proves a plan safe, knowing nothing of how it was made. Kernels check no bounds, and rely on this.

The calls are run on two imagined memories: an ideal one, in which every buffer is apart from the others,
and the arena. A write stamps each byte with a new number, the same in both. The plan is right if every
read finds in the arena the stamps that it would find in the ideal memory, along every path.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arenite.kernels.basic import copy_bytes, jump
from arenite_host.compiler.planning.plan import Placed, Plan, Step
from arenite_host.program.memory import Access, Buffer
from arenite_host.program.program import CALLER, Fault, Label, parameters_of

_UNSET = 0
Stamps = NDArray[np.int64]


class UnsafePlan(Exception):
    """A fault in the compiler, caught before it could reach a board."""


def _offsets(access: Access, start: int) -> Any:
    if access.runs == 1:
        return slice(start, start + access.size)
    return (start + access.stride * np.arange(access.runs)[:, None] + np.arange(access.size)).ravel()


class _Memory:
    def __init__(self, plan: Plan, stamps: Iterator[int]) -> None:
        self.plan = plan
        self.arena: Stamps = np.full(plan.paged_bytes, -1, np.int64)
        self.ideal: dict[Buffer, Stamps] = {}
        self.page = range(0)
        self._stamps = stamps

    def of(self, access: Access) -> Stamps:
        assert isinstance(access.memory, Buffer)
        if access.memory not in self.ideal:
            self.ideal[access.memory] = np.full(access.memory.size, _UNSET, np.int64)
        return self.ideal[access.memory]

    def check_bounds(self, access: Access, address: int) -> None:
        if access.size and not 0 <= address <= self.plan.arena_bytes - (access.stop - access.start):
            raise UnsafePlan(f"bytes from {address} are outside the arena")

    def read(self, access: Access, address: int) -> Stamps:
        self.check_bounds(access, address)
        expected: Stamps = self.of(access)[_offsets(access, access.start)]
        if not np.array_equal(self.arena[_offsets(access, address)], expected):
            why = (
                "were never written"
                if (expected == _UNSET).any()
                else "have been overwritten, or are elsewhere"
            )
            raise UnsafePlan(f"bytes of {getattr(access.memory, 'name', '')!r} at {address} {why}")
        return expected.copy()

    def write(self, access: Access, address: int, stamps: Stamps | None = None) -> None:
        self.check_bounds(access, address)
        if stamps is None:
            stamps = (next(self._stamps) << 32) + np.arange(access.size * access.runs)
        self.of(access)[_offsets(access, access.start)] = stamps
        self.arena[_offsets(access, address)] = stamps

    def copy(self) -> "_Memory":
        twin = _Memory(self.plan, self._stamps)
        twin.arena, twin.ideal = (
            self.arena.copy(),
            {buffer: each.copy() for buffer, each in self.ideal.items()},
        )
        return twin

    def _intact(self, buffer: Buffer) -> NDArray[np.bool_]:
        there = self.arena[self.plan.addresses[buffer] :][: buffer.size]
        if buffer not in self.ideal or there.size != buffer.size:
            return np.zeros(buffer.size, np.bool_)
        return np.asarray(there == self.ideal[buffer])

    def meet(self, other: "_Memory") -> bool:
        """Forgets what the other path does not also have in place. True if there was any."""
        lost = {buffer: self._intact(buffer) & ~other._intact(buffer) for buffer in self.ideal}
        for buffer, where in lost.items():
            self.ideal[buffer][where] = _UNSET
        return any(where.any() for where in lost.values())


def _collide(a: Access, a_address: int, b: Access, b_address: int) -> bool:
    if (
        not a.size
        or not b.size
        or a_address + a.stop - a.start <= b_address
        or b_address + b.stop - b.start <= a_address
    ):
        return False
    return bool(np.intersect1d(np.r_[_offsets(a, a_address)], np.r_[_offsets(b, b_address)]).size)


def _check_arguments(placed: Placed, page: range) -> list[tuple[Access, int]]:
    """The call's accesses to the arena, with their addresses."""
    in_arena = []
    for name, access in placed.call.arguments.items():
        if not isinstance(access, Access):
            continue
        address = placed.addresses[name] if isinstance(access.memory, Buffer) else access.start
        if access.size and (access.start < 0 or access.stride < 0 or access.stop > access.memory.size):
            raise UnsafePlan(f"{name} reaches outside its tensor")
        width = parameters_of(placed.call.kernel)[name].width
        if address % width or access.memory.alignment % width:
            raise UnsafePlan(f"{name} is misaligned")
        if isinstance(access.memory, Buffer):
            in_arena.append((access, address))
        elif page.start % width:
            raise UnsafePlan(f"{name} is in a misaligned page")
        elif access.writes and access.memory is not CALLER.memory:
            raise UnsafePlan(f"{name} writes to a constant")
    if placed.role == "elided":
        return in_arena
    for access, address in in_arena:
        if (
            access.writes
            and access.size
            and address < page.stop
            and page.start < address + access.stop - access.start
        ):
            raise UnsafePlan("it writes over its own page")
    for (a, a_address), (b, b_address) in itertools.combinations(in_arena, 2):
        is_in_place = placed.call.in_place and a_address == b_address and a.writes != b.writes
        # Accesses that meet in one tensor, just as they do in the arena, are the lowering's own business.
        is_meant = a.memory is b.memory and a_address - a.start == b_address - b.start
        if (
            (a.writes or b.writes)
            and not is_in_place
            and not is_meant
            and _collide(a, a_address, b, b_address)
        ):
            raise UnsafePlan("it writes over another of its arguments")
    return in_arena


def _run_call(placed: Placed, memory: _Memory) -> None:
    accesses = _check_arguments(placed, memory.page)
    stamps = [memory.read(access, address) for access, address in accesses if access.reads]
    is_copy = placed.call.kernel is copy_bytes and len(stamps) == 1
    if placed.role == "elided" and not (is_copy and accesses[0][1] == accesses[1][1]):
        raise UnsafePlan("it is left out, but has work to do")
    for access, address in accesses:
        if access.writes:
            memory.write(access, address, stamps[0] if is_copy else None)


def _check_lanes(step: Step, page: range) -> None:
    """Neither lane may write what the other touches, so that all orders give what this one does."""
    lanes = [placed.lane for placed in step.calls]
    if lanes != sorted(lanes) or set(lanes) != {1, 2}:
        raise UnsafePlan("it is not one lane and then the other")
    if any(
        isinstance(each, Label | Fault) for placed in step.calls for each in placed.call.arguments.values()
    ):
        raise UnsafePlan("a lane may stop early")
    first, second = (
        [each for placed in step.calls if placed.lane == lane for each in _check_arguments(placed, page)]
        for lane in (1, 2)
    )
    for (a, a_address), (b, b_address) in itertools.product(first, second):
        if (a.writes or b.writes) and _collide(a, a_address, b, b_address):
            raise UnsafePlan("one lane writes what the other touches")


def _targets(placed: Placed) -> list[Label]:
    return [each for each in placed.call.arguments.values() if isinstance(each, Label)]


def _ways_in(steps: Sequence[Step], labelled: Mapping[Label, int]) -> Counter[int]:
    """From how many places each step can be reached."""
    ways = Counter([0])
    for number, step in enumerate(steps):
        ways.update(labelled[label] for placed in step.calls for label in _targets(placed))
        ways[number + 1] += not any(placed.call.kernel is jump for placed in step.calls)
    return ways


def _run_steps(steps: Sequence[Step], memory: _Memory) -> _Memory:
    """The memory at the end, as far as all paths agree on it.

    A copy takes 16 bytes for each of the arena's, so one is made only where paths part or meet.
    """
    labelled = {label: number for number, step in enumerate(steps) for label in step.labels}
    ways_in = _ways_in(steps, labelled)
    arrivals: dict[int, _Memory] = {}
    pending: set[int] = set()

    def arrive(number: int, state: _Memory) -> None:
        if number not in arrivals:
            arrivals[number] = state
            pending.add(number)
        elif arrivals[number].meet(state):
            pending.add(number)

    def run_from(start: int, state: _Memory) -> None:
        for number, step in enumerate(steps[start:], start):
            if step.labels and number != start:
                return arrive(number, state)
            if step.page:
                if step.page.start < 0 or step.page.stop > state.arena.size or step.page.start % 4:
                    raise UnsafePlan(f"the page of step {number} is misplaced")
                state.page = step.page
                state.arena[step.page.start : step.page.stop] = -1
            elif state.plan.is_paged and number == start:
                raise UnsafePlan(f"step {number} can be reached without its page")
            for placed in step.calls:
                try:
                    if step.has_lanes and placed is step.calls[0]:
                        _check_lanes(step, state.page)
                    _run_call(placed, state)
                except UnsafePlan as error:
                    raise UnsafePlan(f"step {number}, {placed.call.kernel.__name__}: {error}") from None
                for label in _targets(placed):
                    if placed.call.kernel is jump:
                        return arrive(labelled[label], state)
                    arrive(labelled[label], state.copy())
        return arrive(len(steps), state)

    arrive(0, memory)
    while pending - {len(steps)}:
        pending.remove(number := min(pending))
        run_from(number, arrivals[number].copy() if ways_in[number] > 1 else arrivals.pop(number))
    return arrivals[len(steps)]


def verify(plan: Plan) -> None:
    stamps = itertools.count(1)
    state = [Access(buffer, 0, buffer.size) for buffer in plan.addresses if buffer.is_state]

    memory = _run_steps(plan.reset, _Memory(plan, stamps))
    for access in state:
        memory.read(access, plan.address_of(access))

    # An inference may rely only on state and inputs, and must leave state fit for the next.
    memory = _Memory(plan, stamps)
    for access in state + plan.program.inputs:
        memory.write(access, plan.address_of(access))
    for access in state + plan.program.inputs:
        memory.read(access, plan.address_of(access))
    memory = _run_steps(plan.invoke, memory)
    for access in state + plan.program.outputs:
        memory.read(access, plan.address_of(access))


def verify_entry(plan: Plan, steps: Sequence[Step]) -> None:
    """An entry comes before an inference if it writes an input, and otherwise after one."""
    if not steps:
        return
    inputs, outputs = plan.program.inputs, plan.program.outputs
    state = [Access(buffer, 0, buffer.size) for buffer in plan.addresses if buffer.is_state]
    accesses = [access for step in steps for placed in step.calls for access in placed.call.accesses]
    written = {access.memory for access in accesses if access.writes}
    kept = state + (inputs if written & {access.memory for access in inputs} else outputs)
    memory = _Memory(plan, itertools.count(1))
    # One output may lie inside another, which `verify` has found right. So all take the arena's own stamps.
    before = np.arange(1, plan.arena_bytes + 1)
    for access in kept:
        memory.write(access, address := plan.address_of(access), before[_offsets(access, address)])
    memory = _run_steps(steps, memory)
    for access in kept:
        memory.read(access, plan.address_of(access))
