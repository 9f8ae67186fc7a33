"""What `flash` takes of the heap, and what it says of the rest."""

import pytest

from arenite_host import Build, ModelError, flash, open_board, remove
from arenite_host.api.known_answer import known_answer
from arenite_host.api.room import compile_for_flashing, heap_warnings
from arenite_host.boards.board import BoardInfo
from arenite_host.boards.runtime import runtime_sources
from arenite_host.inputs.model_file import load_model
from arenite_host.program.target import TARGETS
from tests.support.commands import DIGITS, arenite, identity, saved
from tests.support.serial_boards import boot_with, dense_case, dense_model, files_on, runs_as
from tests.support.shared_cases import shared_case

K = 1024
STATEFUL = "hidden-state/model.tflite"
FREE_AFTER_LOADING = "import gc, arenite\nm = arenite.Model('net')\ngc.collect()\nprint(gc.mem_free())"


@pytest.fixture
def small():
    with open_board("qemu:m4", heap=100 * K) as board:
        yield board


def wide():
    """Its arena is most of a small board's heap, and no plan shrinks it."""
    return identity((1, 50 * K))


def test_reserve_is_left_free_and_the_rest_is_spent(small):
    model, build = dense_model(1000), Build(weights="paged")
    frugal = compile_for_flashing(model, small.info(), build)
    done = flash(model, small, name="net", build=build, reserve=60 * K)
    assert done.ram_bytes > frugal.ram_bytes
    assert done.heap_left >= 60 * K
    assert int(small.execute(FREE_AFTER_LOADING)) >= 60 * K
    assert done.warnings == []
    with pytest.raises(ModelError, match="with 92,160 bytes of the heap kept back by --reserve"):
        flash(model, small, reserve=90 * K)


def test_a_warning_comes_when_the_models_no_longer_fit_together(small):
    both = "from arenite import Model\nmodels = Model('a'), Model('b')"
    assert flash(wide(), small, name="a").warnings == []
    assert flash(dense_model(), small, name="b").warnings == []
    small.execute(both)
    (warning,) = flash(wide(), small, name="b").warnings
    assert "(a, b) do not fit together" in warning
    assert "MemoryError" in small.execute(f"try:\n exec({both!r})\nexcept MemoryError as e:\n print(repr(e))")
    remove("a", small)
    assert flash(wide(), small, name="b").warnings == []


@pytest.mark.parametrize(
    ("boot", "name", "warning"),
    [
        ("from arenite import Model\nspace = bytearray(Model.arena_size('net'))", "space", None),
        pytest.param("ARENA = bytearray(54000)", "ARENA", None, marks=pytest.mark.full),
        ("buf = bytearray(54000)", "buf", "fits only if it is given boot.py's buffer: arena=buf"),
        ("arena = bytearray(45000)", None, "has 45,000 bytes, and this model needs 51,200"),
        pytest.param("import arenite\nmodel = arenite.Model('net')", None, None, marks=pytest.mark.full),
    ],
    ids=["sized by the runtime", "named", "unnamed", "too small", "loaded"],
)
def test_what_boot_py_holds_for_the_model_does_not_count_against_it(small, boot, name, warning):
    flash(wide(), small, name="net")
    boot_with(small, boot)
    done = flash(wide(), small, name="net")
    assert len(done.warnings) == bool(warning), done.warnings
    assert all(warning in each for each in done.warnings)
    if name:
        script = f"from arenite import Model\nprint(len(Model('net', arena={name}).input()))"
        assert small.execute(script).strip() == str(50 * K)


def test_the_part_of_an_arena_that_a_model_leaves_unused_is_not_free(small):
    boot_with(small, "arena = bytearray(55000)")
    done = flash(model := dense_model(1000), small, name="net")
    assert done.weights == "paged"
    assert runs_as(model, small, "'net', arena=arena")


def test_an_esp32_keeps_room_for_its_radio_unless_asked():
    board = BoardInfo("", "", TARGETS["rv32imc"], 200 * K, 150 * K, shares_heap=True)

    def plan(model, build=Build(), reserve=None):  # noqa: B008
        compiled = compile_for_flashing(model, board, build, reserve=reserve, others=[])
        return compiled, " ".join(heap_warnings(compiled, "net", board, reserve, {}))

    modest, warning = plan(heavy := dense_model(1600))
    assert (modest.weights, "paged" in warning) == ("paged", True)
    assert modest.ram_bytes <= 90 * K
    assert modest.largest_block <= 50 * K
    for compiled, warning in (
        plan(heavy, Build(ram=150 * K)),
        plan(heavy, reserve=20 * K),
        plan(identity((1, 56 * K))),
    ):
        assert compiled.largest_block > 50 * K
        assert "Wi-Fi and TLS may run short" in warning


def test_a_model_from_mip_is_listed_and_removed_and_hiding_it_is_said(board):
    case = dense_case(40)
    board.write_file("lib/net.arn", case.model.image)
    board.write_file(f"lib/{case.model.kernels_file}", case.model.kernels)
    assert board.info().models == ["net"]
    assert (
        "/net.arn now hides the different /lib/net.arn" in flash(dense_model(), board, name="net").warnings[0]
    )
    remove("net", board)
    assert board.execute(case.script()).strip() == case.printed
    remove("net", board)
    assert not [path for path in files_on(board) if "ark_" in path or path.endswith(".arn")]


def test_every_part_of_the_runtime_is_put_on_the_board(board):
    flash(dense_model(), board)
    board.execute("\n".join(f"import arenite.{name}" for name in runtime_sources() if name != "__init__"))


def test_flash_says_when_a_model_keeps_state(emulator, tmp_path):
    def said(model):
        return arenite("flash", model, "--board", emulator.port, "--reserve", "64K").out

    assert "keeps state from one inference to the next: call model.reset()" in said(shared_case(STATEFUL))
    assert "model.reset()" not in said(saved(dense_model().graph, tmp_path / "net.tflite"))


@pytest.mark.parametrize("name", ["mlperf/kws_int8", "mlperf/resnet_int8", "emlearn/mnist_cnn_int8"])
def test_the_known_answer_is_not_saturated(corpus, name):
    _, (scores,) = known_answer(load_model(corpus / f"models/{name}.tflite"))
    assert len(set(scores.ravel().tolist()) - {-128, 127}) >= 2


def test_simulate_has_micropythons_gc(tmp_path):
    (tmp_path / "main.py").write_text(
        "import gc\nfrom arenite import Model\n"
        "gc.collect()\nfree, used = gc.mem_free(), gc.mem_alloc()\n"
        "model = Model('digits')\nmodel.predict([0] * 64)\n"
        "print(free - gc.mem_free() == gc.mem_alloc() - used == model.ram > 0)"
    )
    assert arenite("simulate", tmp_path / "main.py", DIGITS).out == "True\n"
    assert not hasattr(__import__("gc"), "mem_free")
