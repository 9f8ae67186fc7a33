"""Work that need not be done on every round of a loop."""

from collections import Counter

from arenite_host.codegen.backends.xtensa import flow
from arenite_host.codegen.backends.xtensa.encoding import File
from arenite_host.codegen.backends.xtensa.machine import SHIFT_AMOUNT, Code, Instruction, Register, Routine

_SCALES = {"addi": 1, "add": 1, "addx2": 2, "addx4": 4, "addx8": 8}


def _before(code: Code, span: range) -> int:
    """Where code goes that is to run once as the loop is entered."""
    return span.start - (code[span.start - 1].name == "loop")


def hoist(code: Code) -> Code:
    """Moves constants and invariant arithmetic out, as far as they go.

    If no register is left for one, it is loaded or made again where it is used, which costs no more.
    """
    code, everywhere = list(code), flow.definitions(code)
    for head in flow.loops(code):
        span = flow.loops(code)[head]
        body = code[span.start : span.stop]
        changed = set(flow.definitions(body))
        shift_amounts = {(each.name, *each.reads) for each in body if SHIFT_AMOUNT in each.writes}
        moved: Code = []
        kept: Code = []
        for each in body:
            is_invariant = each.is_pure and changed.isdisjoint(each.reads) and SHIFT_AMOUNT not in each.reads
            result = each.operands[0] if is_invariant else None
            if result is SHIFT_AMOUNT:
                is_invariant = len(shift_amounts) == 1
            elif result is not None:
                is_invariant = (
                    everywhere[result] == 1 and result.file is File.GENERAL and not result.is_physical
                )
                changed -= {result} if is_invariant else set()
            (moved if is_invariant else kept).append(each)
        start = _before(code, span)
        code[start : span.stop] = [*moved, *code[start : span.start], *kept]
    return code


def _advance(routine: Routine, use: Instruction, counter: Register, step: Instruction) -> Code | None:
    """For a use that is linear in the counter: what to run first, and then what keeps its result in step."""
    result, a, b = use.operands if len(use.operands) == 3 else (None, None, None)
    stride, amount = routine.new_register(), routine.new_register()
    first = Instruction("constant" if step.name == "addi" else "copy", stride, step.operands[2])
    if a == b or not (use.name in _SCALES or use.name in ("mull", "slli")):
        return None
    if use.name in _SCALES:
        scale = _SCALES[use.name] if a == counter else 1
        scaling = Instruction("slli", amount, stride, scale.bit_length() - 1)
        scaling = scaling if scale > 1 else Instruction("copy", amount, stride)
    else:
        scaling = Instruction(use.name, amount, stride, b if a == counter or use.name == "slli" else a)
    return [use, first, scaling, Instruction("add", result, result, amount)]


def _replace_a_counter(routine: Routine, span: range) -> bool:
    code = routine.code
    body = code[span.start : span.stop - 1]
    changed, everywhere = flow.definitions(body), flow.definitions(code)
    outside = Counter(each for this in code[: span.start] + code[span.stop :] for each in this.reads)
    for step in reversed(body):  # Only among the last, so that every use sees the counter before its step.
        counter = step.operands[0]
        if step.name not in ("add", "addi") or step.reads[0] != counter:
            return False
        uses = [each for each in body if counter in each.reads and each is not step]
        advances = [_advance(routine, use, counter, step) or [] for use in uses]
        sources = {each for use in (*uses, step) for each in use.reads} - {counter}
        if (
            uses
            and all(advances)
            and changed[counter] == 1
            and sources.isdisjoint(changed)
            and all(everywhere[use.writes[0]] == 1 and not outside[use.writes[0]] for use in uses)
            and not any(each.name in ("add", "addi") and each.reads[0] in each.writes for each in uses)
            and all(use.writes[0] not in later.reads for use in uses for later in body[body.index(step) :])
        ):
            start, kept = _before(code, span), [each for each in body if each not in uses]
            first = [each for advance in advances for each in advance[:-1]]
            steps = [advance[-1] for advance in advances]
            code[start : span.stop - 1] = [*first, *code[start : span.start], *kept, *steps]
            return True
    return False


def reduce_strength(routine: Routine) -> Code:
    """A zero-overhead loop needs no counter, so addresses that follow from one are stepped in its place."""
    for head in flow.loops(routine.code):
        if routine.code[flow.loops(routine.code)[head].stop - 1].name == "loop_end":
            while _replace_a_counter(routine, flow.loops(routine.code)[head]):
                pass
    return routine.code


def merge_guards(code: Code) -> Code:
    """LOOPGTZ does the work of the branch that skips a loop of no rounds."""
    spans, merged = flow.loops(code), code[:1]
    for this in code[1:]:
        guard = merged[-1]
        if (
            this.name == "loop"
            and guard.name == "blti"
            and guard.operands[:2] == (this.operands[0], 1)
            and guard.label in flow.labels_at(code, spans[this.label].stop)
        ):
            merged[-1] = Instruction("loopgtz", *this.operands)
        else:
            merged.append(this)
    return merged
