"""Arm and RISC-V cores, in Unicorn."""

import functools
import struct
from collections.abc import Callable
from typing import Any

import unicorn
from unicorn import arm_const, riscv_const

from arenite_host.codegen.cycles import Counter
from arenite_host.codegen.decoding import DECODERS
from arenite_host.codegen.machine import Count, Machine
from arenite_host.program.memory import WORD, round_up
from arenite_host.program.target import Target

CODE = 0x0010_0000
STACK_TOP = 0x0100_0000
STACK_BYTES = 0x1000
IMAGE = 0x1000_0000
ARENA = 0x2000_0000
_PAGE = 0x1000
_IT_STATE = 0x0600_FC00
_ARM_MODELS = {
    "thumbv6m": arm_const.UC_CPU_ARM_CORTEX_M0,
    "thumbv7m": arm_const.UC_CPU_ARM_CORTEX_M3,
    "thumbv7em": arm_const.UC_CPU_ARM_CORTEX_M4,
}


class Core(Machine):
    def __init__(self, target: Target, code: bytes, image: bytes, arena_bytes: int) -> None:
        self._target = target
        self._is_thumb = target.instruction_set.encoding == "thumb"
        self.arena, self.image = ARENA, IMAGE
        self.code, self.stack = range(CODE, CODE + len(code)), range(STACK_TOP - STACK_BYTES, STACK_TOP)
        self.cpu: Any
        if self._is_thumb:
            mode = unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS
            self.cpu = unicorn.Uc(
                unicorn.UC_ARCH_ARM, mode, _ARM_MODELS[target.instruction_set.triple.partition("-")[0]]
            )
            self._registers = [getattr(arm_const, f"UC_ARM_REG_{name}") for name in ("R0", "R3", "SP", "LR")]
        else:
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self._registers = [
                getattr(riscv_const, f"UC_RISCV_REG_{name}") for name in ("A0", "A3", "SP", "RA")
            ]
        regions = (
            (CODE, code),
            (STACK_TOP - STACK_BYTES, bytes(STACK_BYTES)),
            (IMAGE, image),
            (ARENA, bytes(arena_bytes)),
        )
        for address, data in regions:
            self.cpu.mem_map(address, round_up(len(data) + WORD, _PAGE))
            self.cpu.mem_write(address, data)

    def read(self, address: int, size: int) -> bytes:
        return bytes(self.cpu.mem_read(address, size))

    def write(self, address: int, data: bytes) -> None:
        self.cpu.mem_write(address, data)

    def run(self, record: int) -> int:
        result, arguments, stack, link = self._registers
        frame, end = STACK_TOP - 16, round_up(self.code.stop)
        self.cpu.mem_write(frame, struct.pack("<2I", ARENA // 2 | 1, (IMAGE + record) // 2 | 1))
        for register, value in ((arguments, frame), (stack, frame), (link, end | self._is_thumb)):
            self.cpu.reg_write(register, value)
        self.cpu.emu_start(CODE | self._is_thumb, end)
        return int(struct.unpack("<i", struct.pack("<I", self.cpu.reg_read(result)))[0] >> 1)

    @functools.cached_property
    def counter(self) -> Counter:
        counter = Counter(
            self._target.cpu.timings, DECODERS[self._target.instruction_set.encoding], self.read
        )
        self.cpu.hook_add(unicorn.UC_HOOK_BLOCK, counter.on_block)
        self.cpu.ctl_flush_tb()  # Code that has already run was translated without the hook.
        return counter

    def count(self) -> Count:
        return self.counter.count()

    def watch(self, allows: Callable[[bool, int, int], bool]) -> None:
        has_it_blocks = self._is_thumb and self._target.cpu.has_select

        def on_access(cpu: Any, kind: int, address: int, size: int, _value: int, _data: object) -> None:
            # Unicorn leaves an IT block's state behind when a hook runs inside one.
            if has_it_blocks and (status := cpu.reg_read(arm_const.UC_ARM_REG_XPSR)) & _IT_STATE:
                cpu.reg_write(arm_const.UC_ARM_REG_EPSR, status & ~_IT_STATE)
            if not allows(kind == unicorn.UC_MEM_WRITE, address, size):
                cpu.emu_stop()

        self.cpu.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, on_access)
