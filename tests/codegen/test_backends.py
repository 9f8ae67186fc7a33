"""Every back end has all that the IR and its CPUs' descriptions promise."""

import importlib
import pkgutil

import pytest

import arenite.kernels
from arenite.kernels.lang import Int32Ptr, Register, Static, intrinsic
from arenite_host.chips import HOST, TARGETS
from arenite_host.chips.description import intrinsics_in
from arenite_host.codegen import ir
from arenite_host.codegen.backend import backend_of
from arenite_host.codegen.backends.llvm import writer
from arenite_host.codegen.frontend import statements
from arenite_host.codegen.frontend.source import KernelError
from arenite_host.codegen.specialise import Source, Specialisation


def every_operation():
    arena, record = (ir.Variable(name, ir.Scalar.ADDRESS) for name in ("arena", "record"))
    a, b = (ir.Load(Int32Ptr, record, slot) for slot in (1, 2))
    values = {op: ir.Operation(op, (a, b)) for op in ir.FOLDS} | {
        ir.Op.OFFSET: ir.Load(Int32Ptr, ir.Operation(ir.Op.OFFSET, (arena, a)), 0),
        ir.Op.MISALIGNMENT: ir.Operation(ir.Op.MISALIGNMENT, (arena,)),
        ir.Op.OPAQUE: ir.Operation(ir.Op.OPAQUE, (a,)),
    }
    assert {*values, ir.Op.CALL_KERNEL} == set(ir.Op)  # The dispatcher has the last.
    stores = [ir.Store(ir.Load(Int32Ptr, arena, i), value) for i, value in enumerate(values.values())]
    return ir.Function("k0", arena, record, [*stores, ir.Return(0)])


@pytest.mark.parametrize("target", [HOST, *TARGETS.values()], ids=lambda target: target.name)
def test_each_back_end_has_every_operation(target):
    backend = backend_of(target)
    module = backend.link(statements.dispatcher(), [backend.compile(every_operation(), target)], target)
    assert module.loaded_bytes > 4 * len(ir.Op)


def test_each_intrinsic_of_a_cpu_has_one_plain_definition_and_llvm_has_its_instruction():
    names = (each.name for each in pkgutil.walk_packages(arenite.kernels.__path__, "arenite.kernels."))
    defined = {
        getattr(module, name)
        for module in map(importlib.import_module, names)
        for name in intrinsics_in(module)
    }
    by_name = {each.__name__ for each in defined}
    assert len(by_name) == len(defined)
    for target in TARGETS.values():
        assert target.cpu.intrinsics <= by_name, target.name
        assert target.backend != "llvm" or target.cpu.intrinsics <= set(writer.INTRINSICS)


class Both(Register):
    low: int
    high: int


@intrinsic
def both_of(words: Int32Ptr, first: Static) -> Both:
    return Both(words[first], words[first + 1])


def peeks(words: Int32Ptr) -> None:
    words[0] = both_of(words, 0).low


def adds(words: Int32Ptr) -> None:
    words[0] = both_of(words, 0) + 1


def mistypes(words: Int32Ptr) -> None:
    both_of(words[0], 0)


def varies(words: Int32Ptr) -> None:
    both_of(words, words[0])


@pytest.mark.parametrize(
    ("kernel", "complaint"),
    [(peeks, "not a field"), (adds, "needs an integer"), (mistypes, "types"), (varies, "compile-time")],
)
def test_a_register_or_an_intrinsic_that_is_misused_is_refused(kernel, complaint):
    with pytest.raises(KernelError, match=complaint):
        statements.translate(Specialisation(kernel, (("words", Source.ARENA),)), frozenset({"both_of"}))
