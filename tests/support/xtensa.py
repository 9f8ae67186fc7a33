"""Runs a model's machine code on QEMU's Xtensa core. A few instructions call it, and no firmware."""

import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from arenite_host.codegen.backends.viper import Viper
from arenite_host.codegen.frontend import translate
from arenite_host.codegen.mpy_cross import cross_compile, split_last_function
from arenite_host.compiler.compile import Compilation
from arenite_host.compiler.image import Body, record_bytes
from arenite_host.program.target import TARGETS

RAM = 0x6000_0000
WINDOW_BASE, WINDOW_START, STATUS, WINDOWS_ON = 72, 73, 230, 1 << 18
WRITE, EXIT = 4, 1
RSYNC, SIMCALL, RETW, ENTRY = 0x2010, 0x5100, 0x90, 0x4136


class Memory:
    def __init__(self):
        self.data = bytearray()

    @property
    def end(self):
        return RAM + len(self.data)

    def add(self, data):
        self.data += bytes(-len(self.data) % 16)
        start = self.end
        self.data += data
        return start

    def words(self, *values):
        return self.add(struct.pack(f"<{len(values)}I", *values))

    def emit(self, *instructions):
        self.data += b"".join(each.to_bytes(3, "little") for each in instructions)

    def load(self, register, literal):
        self.emit(((literal - (self.end + 3 & ~3)) >> 2 & 0xFFFF) << 8 | register << 4 | 1)


def move(register, value):
    return value << 16 | 0xA002 | register << 4


def write_special(special, register):
    return 0x130000 | special << 8 | register << 4


def _function_object(memory):
    """Viper finds the runtime's table three loads from its function. Each entry gives back its argument."""
    link = memory.add(b"")
    memory.emit(ENTRY, RETW)
    for _ in range(4):
        link = memory.words(*[link] * 100)
    return link


def _driver(memory, calls, arena, arena_bytes):
    """Makes the calls, and prints the arena."""
    stack, function = memory.add(bytes(4096)) + 4000, _function_object(memory)
    arguments = [memory.words(arena // 4, record // 4) for _, record in calls]
    literals = memory.words(stack, WINDOWS_ON, function, arena, arena_bytes)
    places = [memory.words(code, argument) for (code, _), argument in zip(calls, arguments, strict=True)]
    start = memory.add(b"")
    memory.emit(move(2, 0), write_special(WINDOW_BASE, 2), RSYNC, move(2, 1), write_special(WINDOW_START, 2))
    memory.load(1, literals)
    memory.load(2, literals + 4)
    memory.emit(write_special(STATUS, 2), RSYNC)
    for place in places:
        for register, literal in ((8, place), (10, literals + 8), (13, place + 4)):
            memory.load(register, literal)
        memory.emit(move(11, 2), move(12, 0), 0x8E0)  # callx8 a8
    memory.load(4, literals + 12)
    memory.load(5, literals + 16)
    memory.emit(move(2, WRITE), move(3, 1), SIMCALL, move(2, EXIT), move(3, 0), SIMCALL)
    return start


def run_on_xtensa(graph, inputs):
    """One inference from reset, of a model with no control flow."""
    compilation = Compilation(graph, TARGETS["xtensawin"])
    planned = compilation.plan(compilation.layout("resident"), "resident")
    plan, body, memory = planned.plan, Body(planned.plan, planned.choices), Memory()
    module, codes = compilation.kernels(planned).content, []
    for kernel in planned.kernels:
        alone = cross_compile(Viper(translate(kernel, "k", frozenset())).source(), "k", "xtensawin")
        code = split_last_function(alone, least=len(alone) - 80)[1]
        assert code in module
        codes.append(memory.add(code))

    arena = bytearray(plan.arena_bytes)
    for access, values in zip(plan.program.inputs, inputs, strict=True):
        arena[plan.address_of(access) : plan.address_of(access) + access.size] = values.tobytes()
    image, calls = memory.add(body.data), {}
    for step, (offset, _, _) in zip(plan.invoke + plan.reset, body.steps, strict=True):
        for placed in step.running:
            position, kernel = planned.choices[placed]
            calls[placed] = codes[position], image + offset
            offset += record_bytes(kernel)
    in_order = [calls[placed] for step in plan.reset + plan.invoke for placed in step.running]
    start = _driver(memory, in_order, memory.add(arena), len(arena))

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ram").write_bytes(memory.data)
        machine = "qemu-system-xtensa -M sim -cpu de212 -display none -monitor none -serial none -semihosting"
        loaders = [
            "-device",
            f"loader,file=ram,addr={RAM},force-raw=on",
            "-device",
            f"loader,addr={start},cpu-num=0",
        ]
        after = subprocess.run(
            [*machine.split(), *loaders], cwd=folder, capture_output=True, timeout=120, check=True
        )
    outputs = zip(plan.program.outputs, graph.outputs, strict=True)
    return [
        np.frombuffer(after.stdout, y.dtype, y.size, plan.address_of(access)).reshape(y.shape)
        for access, y in outputs
    ]
