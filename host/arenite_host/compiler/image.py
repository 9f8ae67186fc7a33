"""Writes a plan as an image. docs/image-format.md gives the layout."""

import operator
import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arenite import image as layout
from arenite_host.codegen.ir import wrap
from arenite_host.codegen.module import KernelModule
from arenite_host.codegen.specialise import Specialisation
from arenite_host.compiler.compiled import TensorInfo
from arenite_host.compiler.planning.paging import alignment_of, place_constants
from arenite_host.compiler.planning.plan import Placed, Plan, Step
from arenite_host.program.memory import WORD, Access, Constant, round_up
from arenite_host.program.program import Fault, Label

STEP_BYTES = 3 * WORD

Choices = Mapping[Placed, tuple[int, Specialisation]]
"""For each call that runs, its kernel's position in the module, and that kernel."""


def record_bytes(kernel: Specialisation) -> int:
    return WORD * (1 + len(kernel.recorded))


def _padded(data: bytes) -> bytes:
    return data.ljust(round_up(len(data)), b"\0")


class Body:
    """The pages: each has its steps' records, and then the constants that they use."""

    def __init__(self, plan: Plan, choices: Choices) -> None:
        self.data = bytearray()
        self.faults: dict[str, int] = {}
        self.steps: list[tuple[int, int, int]] = []
        """The offset in `data`, the address when paged in, and the bytes to read first."""
        self.records: dict[Placed, range] = {}
        self._choices = choices
        steps = plan.invoke + plan.reset
        self._labels = {label: number for number, step in enumerate(steps) for label in step.labels}
        starts = [number for number, step in enumerate(steps) if step.page or not number]
        for start, stop in zip(starts, [*starts[1:], len(steps)], strict=False):
            self._add_page(steps[start:stop])

    def _add_page(self, steps: Sequence[Step]) -> None:
        calls = [placed for step in steps for placed in step.running]
        self.data += bytes(-len(self.data) % alignment_of(calls))
        page_start = len(self.data)
        records = WORD * len(steps) + sum(record_bytes(self._choices[placed][1]) for placed in calls)
        within_page, size = place_constants(calls, records)
        offsets = {data: page_start + offset for data, offset in within_page.items()}
        window = steps[0].page
        assert window is None or len(window) == size
        for step in steps:
            address = window.start + len(self.data) - page_start if window else 0
            self.steps.append((len(self.data), address, len(step.page or ())))
            for placed in step.running:
                record = self._record(placed, offsets)
                self.records[placed] = range(len(self.data), len(self.data) + len(record))
                self.data += record
            self.data += bytes(WORD)
        for data, offset in offsets.items():
            self.data += bytes(offset - len(self.data)) + _padded(data)

    def _record(self, placed: Placed, offsets: Mapping[bytes, int]) -> bytes:
        position, kernel = self._choices[placed]
        words = []
        for name in kernel.recorded:
            match placed.call.arguments[name]:
                case Access(Constant(data), start):
                    words.append(offsets[data] + start - len(self.data))
                case Access():
                    words.append(placed.addresses[name])
                case Label() as label:
                    words.append(1 + self._labels[label])
                case Fault(message):
                    words.append(-1 - self.faults.setdefault(message, len(self.faults)))
                case number:
                    words.append(wrap(operator.index(number)))  # type: ignore[arg-type]
        return struct.pack(f"<HH{len(words)}i", position + 1, record_bytes(kernel), *words)


@dataclass
class Description:
    inputs: Sequence[TensorInfo]
    outputs: Sequence[TensorInfo]
    labels: Sequence[str]


def write_image(
    plan: Plan, body: Body, about: Description, kernels: KernelModule, is_paged: bool, ram: int
) -> bytes:
    program = plan.program
    tables = bytearray()
    for info, access in zip([*about.inputs, *about.outputs], program.inputs + program.outputs, strict=True):
        fields = plan.address_of(access), info.nbytes, info.scale, wrap(info.zero_point), info.dtype.encode()
        tables += struct.pack(f"{layout.TENSOR}{len(info.shape)}I", *fields, len(info.shape), *info.shape)
    for text in map(str.encode, [*about.labels, *body.faults]):
        tables += struct.pack("<H", len(text)) + text
    tables += struct.pack("<I", len(body.steps))
    body_start = round_up(
        struct.calcsize(layout.HEADER) + len(tables) + STEP_BYTES * len(body.steps), plan.alignment
    )
    for offset, address, size in body.steps:
        tables += struct.pack("<3I", (body_start + offset) // WORD, address // WORD, size)

    architectures = program.target.instruction_set.loaded_by
    header = struct.pack(
        layout.HEADER,
        *(layout.MAGIC, 0, layout.VERSION, is_paged, architectures[0], architectures[-1]),
        *(kernels.name.encode(), program.target.name.encode(), zlib.crc32(kernels.content)),
        *(body_start + len(body.data), plan.arena_bytes, plan.paged_bytes, ram),
        *(plan.address_of(program.fault_value) if program.fault_value else 0, len(plan.invoke)),
        *(len(about.inputs), len(about.outputs), len(about.labels), len(body.faults)),
    )
    checked = ((header + tables).ljust(body_start, b"\0") + body.data)[8:]
    return layout.MAGIC + struct.pack("<I", zlib.crc32(checked)) + checked
