"""The order of the passes, from the IR to the bytes of a module's code."""

from collections.abc import Sequence

from arenite_host.chips import Target
from arenite_host.codegen import ir
from arenite_host.codegen.backends.xtensa import assembler, cleaning, flow, loops, scheduling
from arenite_host.codegen.backends.xtensa.allocation import allocate, coalesce
from arenite_host.codegen.backends.xtensa.machine import Code, Routine
from arenite_host.codegen.backends.xtensa.propagation import propagate
from arenite_host.codegen.backends.xtensa.selection import DispatcherSelector, Selector


def _simplify(routine: Routine) -> None:
    routine.code = cleaning.without_dead_code(cleaning.without_needless_jumps(propagate(routine.code)))
    routine.code = cleaning.separate_values(routine)


def _finish(routine: Routine, target: Target) -> Code:
    routine.code = cleaning.separate_values(routine)
    _simplify(routine)
    routine.code = loops.hoist(routine.code)
    routine.code = loops.reduce_strength(routine)
    _simplify(routine)
    routine.code = scheduling.fuse_loads(cleaning.without_needless_jumps(coalesce(routine.code)))
    return scheduling.schedule(loops.merge_guards(allocate(routine)), target.cpu.timings)


def kernel_code(function: ir.Function, target: Target) -> Code:
    """Only the finished code tells whether a loop is short enough for LOOP. If not, it is done again."""
    too_long: set[int] = set()
    while True:
        selector = Selector(function, too_long if "loop" in target.instruction_set.features else None)
        code = _finish(selector.select(), target)
        found = {
            selector.loop_heads.index(head)
            for head, span in flow.loops(code).items()
            if code[span[-1]].name == "loop_end"
            and assembler.most_bytes(code[span.start : span.stop]) > assembler.LOOP_BYTES
        }
        if not found:
            return code
        too_long |= found


def machine_code(dispatcher: ir.Function, kernels: Sequence[Code], target: Target) -> bytes:
    entries = [code[0].label for code in kernels]
    return assembler.assemble([_finish(DispatcherSelector(dispatcher, entries).select(), target), *kernels])
