"""The instructions for the kernel language's intrinsics, and the files that its registers live in."""

from collections.abc import Sequence

from arenite_host.codegen.backends.xtensa.encoding import File
from arenite_host.codegen.backends.xtensa.machine import Register, Routine
from arenite_host.codegen.backends.xtensa.opcodes import OPCODES

FILES = {
    "Accumulator": File.ACCUMULATOR,
    "Halves": File.HALVES,
    "Bytes": File.VECTOR,
    "DotSum": File.VECTOR_SUM,
    "LaneSums": File.LANE_SUMS,
}

INSTRUCTIONS = {
    "minimum": "min",
    "maximum": "max",
    "multiply_high": "mulsh",
    "multiply_high_unsigned": "muluh",
    "divide_unsigned": "quou",
    "leading_zeros": "nsau",
    "set_accumulator": "wsr.acclo",
    "multiply_lowers": "mul.aa.ll",
    "get_accumulator": "rsr.acclo",
    "get_accumulator_top": "rsr.acchi",
    "load_next_halves": "ldinc",
    "add_lower_product": "mula.dd.ll",
    "add_upper_product": "mula.dd.hh",
    "add_lower_by_word": "mula.da.ll",
    "add_upper_by_word": "mula.da.hh",
    "add_lower_by_lower": "mula.aa.ll",
    "add_lower_by_upper": "mula.aa.lh",
    "add_upper_by_upper": "mula.aa.hh",
    "load_bytes": "ee.vld.128.xp",
    "zero_dot_sum": "ee.zero.accx",
    "add_dot_product": "ee.vmulas.s8.accx",
    "get_dot_sum": "rur.accx_0",
    "zero_lane_sums": "ee.zero.qacc",
    "add_lane_products": "ee.vmulas.s8.qacc",
}
"""Each takes its parameters in the order of the operands that are read, and gives those that are written."""

_LANE_STORES = (
    "ee.st.qacc_l.l.128.ip",
    "ee.st.qacc_l.h.32.ip",
    "ee.st.qacc_h.l.128.ip",
    "ee.st.qacc_h.h.32.ip",
)


def perform(routine: Routine, name: str, results: Sequence[Register], arguments: Sequence[Register]) -> None:
    if name == "store_lane_sums":
        sums, place = arguments[0], routine.compute("copy", arguments[1])
        for part in _LANE_STORES:
            routine.emit(part, sums, place, 16)
        return
    opcode, given, taken = OPCODES[INSTRUCTIONS[name]], iter(results), iter(arguments)
    operands = []
    for operand in opcode.operands:
        operands.append(next(given if operand.writes else taken))
        if operand.reads and operand.writes:
            routine.emit("copy", operands[-1], next(taken))
    routine.emit(opcode.name, *operands)
