"""What each target's code is made of, and that it runs where it can be run."""

import re

import capstone
import pytest
from llvmlite import binding as llvm

from arenite_host.boards.connect import open_board
from arenite_host.chips import TARGETS
from arenite_host.codegen.backend import build_module
from arenite_host.codegen.backends.llvm import machine_code, writer
from arenite_host.codegen.frontend.source import KernelError
from arenite_host.codegen.frontend.statements import dispatcher, translate
from arenite_host.graph.formats import load_graph
from arenite_host.reference import Reference
from tests.support.backends import assert_same
from tests.support.compiling import (
    compile_graph,
    drafter,
    viper_for,
)
from tests.support.layers import Draw, convolution, depthwise, fully_connected, seeds
from tests.support.models import random_samples
from tests.support.networks import random_network
from tests.support.serial_boards import case_of
from tests.support.unix_port import needs_unix_port, run_on_unix_port

FLOAT_EDGES = "models/tinyengine/lenet_nobias.tflite"


def mnemonics(graph, target):
    planned = drafter(graph, target)().contents.planned
    if target.name == "x64":
        code = build_module(tuple(planned.kernels), target).machine_code
        return {
            f"{each[2]} {each[3]}"
            for each in capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64).disasm_lite(code, 0)
        }
    # Thumb code has constants among it, so it is read from the assembly and not from the bytes.
    functions = [writer.kernel_text(translate(each, target.cpu.intrinsics)) for each in planned.kernels]
    machine = machine_code.target_machine(target)
    lines = machine.emit_assembly(
        machine_code.optimised_module(writer.module_text(dispatcher(), functions, 32), machine)
    ).splitlines()
    return {line.split()[0] for line in lines if line.startswith("\t") and line.strip()[:1].isalpha()}


@pytest.mark.parametrize("name", [name for name, target in TARGETS.items() if target.backend == "llvm"])
@pytest.mark.parametrize("model", ["models/mlperf/kws_int8.tflite", FLOAT_EDGES])
def test_there_is_no_floating_point_instruction(corpus, model, name):
    found = mnemonics(load_graph(corpus / model), TARGETS[name])
    assert len(found) > 15
    is_float = r"f|\S+\.f\d" if name == "armv81m" else r"[vf]|\S+ .*mm"
    assert not [each for each in found if re.match(is_float, each)]


def test_code_that_would_need_a_library_is_refused():
    machine = machine_code.target_machine(TARGETS["armv6m"])
    module = llvm.parse_assembly("define i32 @run(i32 %a, i32 %b) { %q = udiv i32 %a, %b\n ret i32 %q }")
    with pytest.raises(KernelError, match="would need linking against"):
        machine_code.text_section(machine.emit_object(module))


@pytest.mark.parametrize("core", ["m0", "m4", "rv32"])
@seeds(1, 12)
@pytest.mark.slow
def test_viper_is_exact_on_random_layers_and_networks(core, seed):
    seed = 3 * seed + len(core) + ord(core[1])
    layers = [
        make(Draw(seed, dtype))
        for make in (convolution, depthwise, fully_connected)
        for dtype in ("int8", "uint8")
    ]
    with open_board(f"qemu:{core}") as board:
        target = viper_for(board.info().target)
        for graph in [*layers, random_network(seed, length=4)]:
            (sample,) = random_samples(graph, 1)
            with board.load(compile_graph(graph, target)) as session:
                assert_same(session.run(sample), Reference(graph).run(sample), target.name)


def test_plain_python_runs_on_a_board():
    case = case_of(fully_connected(Draw(1)), "portable")
    with open_board("qemu:m0") as board, board.load(case.model) as session:
        assert_same(session.run(case.inputs), case.outputs, "portable")


@needs_unix_port
@pytest.mark.parametrize("weights", ["resident", "paged"])
@pytest.mark.parametrize(
    "name",
    [
        "kws_int8",
        *(pytest.param(each, marks=pytest.mark.full) for each in ("resnet_int8", "vww_int8", "ad01_int8")),
    ],
)
def test_x64_is_exact_on_the_unix_port(corpus, tmp_path, name, weights):
    case = case_of(load_graph(corpus / f"models/mlperf/{name}.tflite"), "x64", weights=weights)
    locked = "import micropython\nmicropython.heap_lock()\nmodel.invoke()\nmicropython.heap_unlock()"
    assert (
        run_on_unix_port(tmp_path, case.script().replace("model.invoke()", locked), net=case.model)
        == case.printed
    )
