"""Counts a compiled model's instructions and cycles without a board."""

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from arenite_host.codegen.backend import backend_of
from arenite_host.codegen.machine import Count
from arenite_host.codegen.module import build_module
from arenite_host.compiler.compiled import CompiledModel, Stretch
from arenite_host.errors import UsageError
from arenite_host.graph.graph import Array
from arenite_host.program.memory import WORD

# What the runtime's bytecode and littlefs take on a Pico, in cycles. `make bench TABLES=pico` checks them.
_AN_INVOKE = 14_000
_A_STEP = {"resident": 1_800, "paged": 9_500}
_TWO_LANES = 15_000
_A_PAGE = 30_000
_A_PAGED_BYTE = 19

_MOST_STEPS = 10_000
"""A WHILE may never end on made-up input."""
_WORK_COUNTED_WHOLE = 60_000_000
_WORK_SAMPLED = 12_000_000
"""Counting is slow, so of a model with more instructions than the first, about this many are counted."""


@dataclass(frozen=True)
class Estimate:
    layers: list[Count]
    """Of the kernels alone. With two lanes, the cycles are the slower one's."""
    runtime_cycles: int
    """For the interpreter, and for paging."""
    longest_step: int
    """The most instructions that one core runs between two returns to bytecode."""

    @property
    def instructions(self) -> int:
        return sum(layer.instructions for layer in self.layers)

    @property
    def cycles(self) -> int:
        return sum(layer.cycles for layer in self.layers) + self.runtime_cycles


def can_estimate(model: CompiledModel) -> bool:
    return backend_of(model.target).can_emulate(model.target)


def _runtime_cycles(model: CompiledModel, step: int) -> int:
    stretches, page_bytes = model.listing.steps[step], model.listing.page_bytes[step]
    paging = _A_PAGE + _A_PAGED_BYTE * page_bytes if page_bytes else 0
    return _A_STEP[model.weights] + paging + _TWO_LANES * any(each.lane for each in stretches)


def _weights_of_steps(model: CompiledModel) -> list[float]:
    """What each step's count is multiplied by: 0 if it is left out, and stood for by others of its layer."""
    steps = model.listing.steps[: len(model.listing.page_bytes)]
    works = [sum(each.work for each in stretches) for stretches in steps]
    every = 1 if sum(works) <= _WORK_COUNTED_WHOLE else sum(works) // _WORK_SAMPLED
    alike = defaultdict(list)
    for number, stretches in enumerate(steps):
        layers = {each.layer for each in stretches}
        if len(layers) == 1 and works[number] and model.layers[min(layers)].kind not in ("WHILE", "IF"):
            alike[min(layers)].append(number)
    weights = [1.0] * len(steps)
    for numbers in alike.values():
        for start in range(0, len(numbers), every):
            group = numbers[start : start + every]
            sample, total = group[len(group) // 2], sum(works[number] for number in group)
            for number in group:
                weights[number] = total / works[sample] if number == sample else 0
    return weights


class Stopwatch:
    """A model on an emulated CPU, with its state kept from one inference to the next."""

    def __init__(self, model: CompiledModel) -> None:
        if not can_estimate(model):
            raise UsageError(f"cycles cannot be counted for {model.target.name} without a board.")
        self._model, self._listing = model, model.listing
        self.machine = backend_of(model.target).machine(
            model.target, self._listing.code, self._listing.body, model.arena_bytes
        )
        self._weights = _weights_of_steps(model)
        self._is_cancelled = threading.Event()
        self.reset()

    def reset(self) -> None:
        step = len(self._weights)
        while step < len(self._listing.steps):
            status = next(filter(None, map(self._run, self._listing.steps[step])), 0)
            step = status - 1 if status > 0 else step + 1

    def _run(self, stretch: Stretch) -> int:
        """The step is cut short after it, for the moment."""
        end = self.machine.image + stretch.records.stop
        following = self.machine.read(end, WORD)
        self.machine.write(end, bytes(WORD))
        status = self.machine.run(stretch.records.start)
        self.machine.write(end, following)
        return status

    def time(self, inputs: Sequence[Array]) -> Estimate:
        for address, values in zip(self._listing.input_addresses, inputs, strict=True):
            self.machine.write(self.machine.arena + address, values.tobytes())
        # In this thread, a signal's exception would be raised inside the emulator's callback, and lost.
        with ThreadPoolExecutor(1) as pool:
            try:
                return pool.submit(self._invoke).result()
            except BaseException:
                self._is_cancelled.set()
                raise

    def _invoke(self) -> Estimate:
        instructions, cycles = Counter[int](), Counter[int]()
        step, longest, runtime, before = 0, 0, _AN_INVOKE, self.machine.count()
        for _ in range(len(self._weights) + _MOST_STEPS):
            if step >= len(self._weights) or self._is_cancelled.is_set():
                break
            stretches, weight, status = self._listing.steps[step], self._weights[step], 0
            runtime += _runtime_cycles(self._model, step)
            first_lane, by_lane = 0, [0, 0, 0]
            for stretch in stretches if weight else ():
                status, after = self._run(stretch), self.machine.count()
                spent = after.cycles - before.cycles
                instructions[stretch.layer] += round(weight * (after.instructions - before.instructions))
                cycles[stretch.layer] += round(weight * max(spent - first_lane, 0))
                by_lane[stretch.lane] += after.instructions - before.instructions
                before, first_lane = after, spent if stretch.lane == 1 else 0
                if status:
                    break
            longest = max(longest, *by_lane)
            # Made-up input may be at fault, and the layers after that still have a cost.
            step = status - 1 if status > 0 else step + 1
        layers = range(len(self._model.layers))
        return Estimate([Count(instructions[each], cycles[each]) for each in layers], runtime, longest)


def worst_case(model: CompiledModel) -> Estimate:
    kernels = [each.slowest() for each in model.listing.kernels]
    if kernels != list(model.listing.kernels):
        code = build_module(kernels, model.target).machine_code
        model = replace(model, listing=replace(model.listing, code=code))
    random = np.random.default_rng(0)
    # An input that is not quantised may be an index or a count, for which zero is safest.
    data = [random.bytes(each.nbytes) if each.scale else bytes(each.nbytes) for each in model.inputs]
    return Stopwatch(model).time(
        [info.from_bytes(each) for info, each in zip(model.inputs, data, strict=True)]
    )
