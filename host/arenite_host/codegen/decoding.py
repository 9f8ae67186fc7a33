"""Reads Arm and RISC-V instructions, as far as their timing depends on them."""

import re

import capstone
from capstone import arm_const as arm

from arenite_host.codegen.cycles import Instruction, Kind

_THUMB = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
_THUMB.detail = True
_RISCV = capstone.Cs(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC)
_ARM_KINDS: dict[str, Kind] = {
    "ldm|stm|push|pop|ldrd|strd": "multiple",
    "ldr|tbb|tbh": "load",
    "str": "store",
    "ml[as]|[su]mlal|[su]mull": "multiply",
    "[su]div": "divide",
    "it$": "it",
    "(b|bl|cbz|cbnz)$": "direct branch",
}
_RISCV_KINDS: dict[str, Kind] = {
    "l[bhw]u?(sp)?$": "load",
    "s[bhw](sp)?$": "store",
    "mul": "multiply",
    "div|rem": "divide",
    "b(eq|ne|lt|ge|gt|le)|j$|jal$": "direct branch",
    "jr|jalr|ret": "other branch",
}


def _kind(name: str, kinds: dict[str, Kind]) -> Kind:
    return next((kind for pattern, kind in kinds.items() if re.match(pattern, name)), "plain")


def _decode_thumb(code: bytes, address: int) -> Instruction:
    found = next(_THUMB.disasm(code, address, 1))
    name = found.insn_name()
    kind = _kind(name, _ARM_KINDS)
    places = [each.mem for each in found.operands if each.type == arm.ARM_OP_MEM]
    registers = [each.reg for each in found.operands if each.type == arm.ARM_OP_REG]
    needs = {register for place in places for register in (place.base, place.index) if register}
    if name.startswith(("ldm", "stm")):
        needs = {registers.pop(0)}
    words = len(registers) if kind == "multiple" else int(kind in ("load", "store"))
    is_indexed = any(place.index for place in places)
    writes = frozenset(found.regs_access()[1])
    return Instruction(address, found.size, kind, frozenset(needs), writes, words, is_indexed, name == "bl")


def _decode_riscv(code: bytes, address: int) -> Instruction:
    found = next(_RISCV.disasm(code, address, 1))
    name = found.mnemonic.removeprefix("c.")
    kind = _kind(name, _RISCV_KINDS)
    registers = re.findall(r"\b(?:[ast]\d+|[sgt]p|ra|zero)\b", found.op_str)
    writes = registers[:1] if kind in ("plain", "load", "multiply", "divide") else []
    is_in_place = found.size == 2 and kind == "plain" and name not in ("mv", "li", "lui", "addi4spn")
    needs = frozenset(registers if is_in_place or "branch" in kind else registers[1:])
    return Instruction(address, found.size, kind, needs, frozenset(writes), is_conditional=name[0] == "b")


DECODERS = {"thumb": _decode_thumb, "riscv": _decode_riscv}
