"""Lays out routines whose registers are physical, and encodes them. The code runs at any word's address."""

import struct
from collections.abc import Sequence

from arenite_host.codegen.backends.xtensa.encoding import File, Unit
from arenite_host.codegen.backends.xtensa.machine import Code, Instruction, Label, Register
from arenite_host.codegen.backends.xtensa.opcodes import OPCODES, OPPOSITE_BRANCH, fits
from arenite_host.program.memory import WORD

LOOP_BYTES = 256 - 2
"""The most in the body of a zero-overhead loop, less a NOP that it may need at its end."""


def _numbers(operands: Sequence[int]) -> list[int]:
    return [each.number if isinstance(each, Register) else each for each in operands]


def _narrowed(instruction: Instruction) -> Instruction:
    if instruction.name == "or" and instruction.operands[1] == instruction.operands[2]:
        return Instruction("mov.n", *instruction.operands[:2])
    narrow = OPCODES.get(instruction.name + ".n")
    if narrow and narrow.takes(_numbers(instruction.operands)):
        return Instruction(narrow.name, *instruction.operands)
    return instruction


def _real(instruction: Instruction, literals: dict[int, Label]) -> Instruction:
    """What is written for a stand-in."""
    match instruction.name, instruction.operands:
        case "constant", (register, value):
            if fits("movi", 1, value):
                return Instruction("movi", register, value)
            return Instruction("l32r", register, literals.setdefault(value, Label()))
        case "copy", (register, source):
            return Instruction("ee.orq" if register.file is File.VECTOR else "or", register, source, source)
    return instruction


def most_bytes(code: Code) -> int:
    """Were every branch to need a jump."""
    return sum(_narrowed(_real(each, {})).opcode.size + 3 * (each.name in OPPOSITE_BRANCH) for each in code)


def _with_closed_loops(code: Code) -> Code:
    """LOOP names its end. It goes round only if it runs on to that, so no branch may aim there."""
    closed: Code = []
    for each in code:
        if each.opcode.option == "loop":
            end = Label()
            closed.append(Instruction(each.name, each.operands[0], end))
        elif each.name == "loop_end":
            closed += [Instruction("nop")] * (closed[-1].name == "label") + [each, Instruction("label", end)]
        else:
            closed.append(each)
    return closed


def _shortest(code: Code) -> Code:
    """Narrow where it can be, but wide where that spares a NOP before the body of a loop."""
    short = [_narrowed(each) for each in code]
    laid: Code = []
    spare: list[tuple[int, Instruction]] = []
    address, in_loop = 0, False
    for at, (wide, narrow) in enumerate(zip(code, short, strict=True)):
        if wide.opcode.option == "loop":
            # The chip fetches a body's first instruction from one word.
            first = next(each.opcode.size for each in short[at + 1 :] if each.opcode.size)
            gap = next(n for n in range(WORD) if (address + n + wide.opcode.size) % WORD + first <= WORD)
            address += gap
            if gap > len(spare):
                nops = {1: ("nop", "nop.n"), 2: ("nop.n",), 3: ("nop",)}[gap]
                laid += map(Instruction, nops)
            else:
                for place, widened in spare[len(spare) - gap :]:
                    laid[place] = widened
            spare, in_loop = [], True
        elif wide.name == "loop_end":
            in_loop = False
        elif narrow is not wide and not in_loop:
            spare.append((len(laid), wide))
        laid.append(narrow)
        address += narrow.opcode.size
    return laid


def _addresses(code: Code, start: int) -> tuple[list[int], dict[Label, int]]:
    addresses = [start]
    for each in code:
        addresses.append(addresses[-1] + each.opcode.size)
    return addresses, {each.label: addresses[at] for at, each in enumerate(code) if each.name == "label"}


def _lay_out(code: Code) -> Code:
    """A branch that cannot reach its label becomes the opposite branch, over a jump."""
    while True:
        laid = _shortest(_with_closed_loops(code))
        addresses, labels = _addresses(laid, 0)
        far = {
            each
            for each, address in zip(laid, addresses, strict=False)
            if each.name in OPPOSITE_BRANCH
            and not fits(each.name, -1, labels[each.label] - each.opcode.origin(address))
        }
        if not far:
            return laid
        code = [part for each in code for part in (_over_a_jump(each) if each in far else [each])]


def _over_a_jump(branch: Instruction) -> Code:
    past = Label()
    return [
        Instruction(OPPOSITE_BRANCH[branch.name], *branch.operands[:-1], past),
        Instruction("j", branch.label),
        Instruction("label", past),
    ]


def _encode(instruction: Instruction, address: int, labels: dict[Label, int]) -> bytes:
    origin = instruction.opcode.origin(address)
    operands = [labels[each] - origin if isinstance(each, Label) else each for each in instruction.operands]
    return instruction.opcode.encode(_numbers(operands))


def assemble(routines: Sequence[Code]) -> bytes:
    """The first is entered at the first byte, by a jump over the literals: L32R reaches only backwards."""
    literals: dict[int, Label] = {}
    laid = [_lay_out([_real(each, literals) for each in code]) for code in routines]
    labels = {label: WORD * (1 + i) for i, label in enumerate(literals.values())}
    first = end = WORD * (1 + len(literals))
    placed: list[tuple[Instruction, int]] = []
    for code in laid:
        addresses, own = _addresses(code, end)
        labels |= own
        placed += zip(code, addresses, strict=False)
        end = addresses[-1] + -addresses[-1] % WORD
    data = bytearray(end)
    data[:first] = OPCODES["j"].encode([first - 4]) + struct.pack(f"<x{len(literals)}i", *literals)
    for instruction, address in placed:
        if instruction.opcode.size:
            data[address : address + instruction.opcode.size] = _encode(instruction, address, labels)
        else:
            assert instruction.unit in (Unit.MARK, Unit.BRANCH), instruction
    return bytes(data)
