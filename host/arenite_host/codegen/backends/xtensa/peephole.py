"""Better instructions, from what made an instruction's operands: immediates, offsets and fused operations."""

from collections.abc import Callable, Mapping

from arenite_host.codegen import ir
from arenite_host.codegen.backends.xtensa.encoding import Unit
from arenite_host.codegen.backends.xtensa.machine import Instruction, Label, Register
from arenite_host.codegen.backends.xtensa.opcodes import OPPOSITE_BRANCH, fits
from arenite_host.codegen.backends.xtensa.selection import ARITHMETIC
from arenite_host.codegen.ir import Op

Facts = Mapping[Register, Instruction]
"""For a register, an instruction that would give its value if it ran now."""

_FOLDS: dict[str, Callable[..., int]] = {
    name: ir.FOLDS[op] for op, name in ARITHMETIC.items() if op in ir.FOLDS
}
_FOLDS |= {"min": min, "max": max, "addi": _FOLDS["add"], "slli": _FOLDS["shift_left"], "copy": int}
_FOLDS |= {"srli": _FOLDS["shift_right_unsigned"], "srai": _FOLDS["shift_right"]}
_TESTS: dict[str, Callable[..., int]] = {
    "beq": ir.FOLDS[Op.EQUAL],
    "blt": ir.FOLDS[Op.LESS],
    "bltu": ir.FOLDS[Op.IS_BELOW],
    "beqz": lambda value: value == 0,
}
_COMMUTATIVE = frozenset({"add", "mull", "and", "or", "xor", "min", "max", "beq", "bne"})
_ACCESS_BITS = {"l8ui": 8, "l16ui": 16, "l16si": 16, "l32i": 32, "s8i": 8, "s16i": 16, "s32i": 32}
_MULTIPLES = {3: "addx2", 5: "addx4", 7: "subx8", 9: "addx8"}


def value_of(operand: int, facts: Facts) -> int | None:
    if not isinstance(operand, Register):
        return operand
    fact = facts.get(operand)
    return fact.operands[1] if fact and fact.name == "constant" else None


def _made(register: Register, facts: Facts) -> tuple[object, ...]:
    """The name and the sources of the instruction that made it."""
    fact = facts.get(register)
    return (fact.name, *fact.operands[1:]) if fact else ()


def outcome(branch: Instruction, facts: Facts) -> bool | None:
    """Whether it is taken, if that is known."""
    name = branch.name if branch.name in _TESTS else OPPOSITE_BRANCH.get(branch.name)
    values = [value_of(each, facts) for each in branch.reads]
    if name not in _TESTS or None in values:
        return None
    return bool(_TESTS[name](*values)) == (name == branch.name)


def _sum(result: Register, source: Register, value: int) -> Instruction | None:
    name = "addi" if fits("addi", 2, value) else "addmi"
    return Instruction(name, result, source, value) if fits(name, 2, value) else None


def _masked(result: Register, source: Register, bits: int, facts: Facts) -> Instruction:
    match _made(source, facts):
        case "srai" | "srli", inner, int() as shift if shift + bits <= 32:
            return Instruction("extui", result, inner, shift, bits)
        case "sext", inner, int() as sign if bits <= sign + 1:
            return Instruction("extui", result, inner, 0, bits)
    return Instruction("extui", result, source, 0, bits)


def _with_constant(name: str, result: Register, a: Register, value: int, facts: Facts) -> Instruction | None:
    match name, value:
        case ("and" | "mull", 0):
            return Instruction("constant", result, 0)
        case ("or" | "xor" | "shift_left" | "shift_right" | "shift_right_unsigned", 0) | ("mull", 1):
            return Instruction("copy", result, a)
        case "add" | "sub", _:
            return _sum(result, a, value if name == "add" else -value)
        case "mull", _ if value in _MULTIPLES:
            return Instruction(_MULTIPLES[value], result, a, a)
        case "mull", _ if value > 0 and value.bit_count() == 1:
            return Instruction("slli", result, a, value.bit_length() - 1)
        case "and", _ if 0 < value < 1 << 16 and (value + 1).bit_count() == 1:
            return _masked(result, a, value.bit_length(), facts)
        case "shift_left", _ if 0 < value < 32:
            return Instruction("slli", result, a, value)
        case "shift_right", _ if 0 < value < 32:
            return Instruction("srai", result, a, value)
        case "shift_right_unsigned", _ if 0 < value < 16:
            return Instruction("srli", result, a, value)
        case "shift_right_unsigned", _ if 16 <= value < 32:
            return Instruction("extui", result, a, value, 32 - value)
        case "min", _ if (value + 1).bit_count() == 1 and value > 0 and fits("clamps", 2, value.bit_length()):
            match _made(a, facts):
                case "max", inner, Register() as low if value_of(low, facts) == ~value:
                    return Instruction("clamps", result, inner, value.bit_length())
    return None


def _fused(this: Instruction, facts: Facts) -> Instruction | None:
    """With the instruction that made an operand."""
    result, a, *rest = this.operands
    match this.name, _made(a, facts), rest:
        case "addi", _, [0]:
            return Instruction("copy", result, a)
        case "addi", ("addi", Register() as inner, int() as first), [second]:
            return _sum(result, inner, first + second)
        case "add" | "sub", ("slli", inner, 1 | 2 | 3 as shift), [b]:
            return Instruction(f"{this.name}x{1 << shift}", result, inner, b)
        case "add", _, [b] if _made(b, facts)[::2] in (("slli", 1), ("slli", 2), ("slli", 3)):
            return Instruction("add", result, b, a)
        case "addx2" | "addx4" | "addx8", ("constant", int() as value), [b]:
            return _sum(result, b, value * int(this.name[-1]))
        case "sub", ("addi", inner, int() as distance), [b] if inner == b:
            return Instruction("constant", result, distance)
        case "sub", ("add", first, second), [b] if b in (first, second):
            return Instruction("copy", result, second if b == first else first)
        case "sub", ("constant", 0), [b]:
            return Instruction("neg", result, b)
        case "srai", ("slli", inner, int() as left), [right] if left == right and fits("sext", 2, 31 - left):
            return Instruction("sext", result, inner, 31 - left)
    return None


def _access(this: Instruction, facts: Facts) -> Instruction | None:
    value, address, offset = this.operands
    match _made(address, facts):
        case "addi" | "addmi", base, int() as more if fits(this.name, 2, offset + more):
            return Instruction(this.name, value, base, offset + more)
        case "add", base, Register() as b if fits(
            this.name, 2, total := offset + (value_of(b, facts) or -1 << 20)
        ):
            return Instruction(this.name, value, base, total)
    match _made(value, facts) if this.unit is Unit.STORE else ():
        case "sext", whole, int() as sign if sign + 1 >= _ACCESS_BITS[this.name]:
            return Instruction(this.name, whole, address, offset)
        case "extui", whole, 0, int() as bits if bits >= _ACCESS_BITS[this.name]:
            return Instruction(this.name, whole, address, offset)
    return None


def _compared(name: str, a: Register, value: int, target: Label) -> Instruction | None:
    if value == 0 and not name.endswith("u"):
        return Instruction(name + "z", a, target)
    return Instruction(name + "i", a, value, target) if fits(name + "i", 1, value) else None


def _branch(this: Instruction, facts: Facts) -> Instruction | None:
    match this.operands:
        case Register() as a, Register() as b, target if this.name not in ("bnone", "bany"):
            if (value := value_of(b, facts)) is not None:
                return _compared(this.name, a, value, target)
            if (value := value_of(a, facts)) is not None and (value >= 0 or not this.name.endswith("u")):
                return _compared(OPPOSITE_BRANCH[this.name], b, value + 1, target)
        case Register() as a, target if this.name in ("beqz", "bnez") and _made(a, facts)[:1] == ("and",):
            return Instruction("bnone" if this.name == "beqz" else "bany", *facts[a].reads, target)
    return None


def improved(this: Instruction, facts: Facts) -> Instruction | None:
    """One step better, if there is one."""
    name, operands = this.name, this.operands
    values = [value_of(each, facts) for each in this.reads]
    if name in _FOLDS and None not in values:
        return Instruction(
            "constant", operands[0], ir.wrap(_FOLDS[name](*(value_of(x, facts) for x in operands[1:])))
        )
    if name in _COMMUTATIVE and values[0] is not None and values[1] is None:
        a, b = this.reads
        return Instruction(name, b, a, operands[2]) if this.jumps else Instruction(name, operands[0], b, a)
    if name in OPPOSITE_BRANCH:
        return _branch(this, facts)
    if name in _ACCESS_BITS:
        return _access(this, facts)
    if name == "ee.vld.128.xp" and values[1] is not None and fits("ee.vld.128.ip", 2, values[1]):
        return Instruction("ee.vld.128.ip", *operands[:2], values[1])
    if not this.is_pure or not this.reads:
        return None
    if len(values) == 2 and values[1] is not None:
        return _with_constant(name, operands[0], operands[1], values[1], facts) or _fused(this, facts)
    return _fused(this, facts)
