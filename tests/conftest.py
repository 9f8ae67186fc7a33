import os
from importlib.util import find_spec

import numpy as np
import pytest

from arenite_host.boards.emulated import Emulator
from arenite_host.chips import TARGETS
from arenite_host.codegen import backend
from arenite_host.oracles import outside
from benchmarks.corpus import CORPUS, DOWNLOADS
from tests.support.bridge import Bridge
from tests.support.serial_boards import connect


def pytest_xdist_auto_num_workers():
    """Tests of boards spend some of their time waiting."""
    return os.cpu_count() + 1


@pytest.fixture(scope="session")
def corpus():
    """The folder of public models and inputs, which is not part of this repository."""
    if not CORPUS.is_dir():
        if os.environ.get("ARENITE_REQUIRE_CORPUS"):
            pytest.fail(f"there is no corpus at {CORPUS}")
        pytest.skip("the corpus of public models is not here: run `make corpus`")
    return CORPUS


@pytest.fixture(scope="session")
def whole_corpus(corpus):
    """The same, for a test that reads the files that have no public source."""
    if corpus == DOWNLOADS:
        pytest.skip("`make corpus` cannot download the operator cases or the prepared inputs")
    return corpus


@pytest.fixture(autouse=True)
def _skip_at_a_missing_tflite_micro(monkeypatch):
    if not find_spec("tflite_micro"):
        reason = "tflite-micro has wheels only for Linux on x86-64"
        monkeypatch.setattr(outside._WORKERS["tflm"], "ask", lambda *_: pytest.skip(reason))


@pytest.fixture(autouse=True)
def _seed_the_modules_generator(request):
    """Otherwise a test's numbers would depend on which others its worker had run."""
    if generator := getattr(request.module, "RNG", None):
        generator.bit_generator.state = np.random.default_rng(0).bit_generator.state


@pytest.fixture
def plain_intrinsics(monkeypatch):
    """Xtensa kernels get the plain definitions of all that an S2 has no instruction for."""
    xtensa, common, asked = backend.backend_of(TARGETS["esp32s2"]), TARGETS["esp32s2"].cpu.intrinsics, []
    monkeypatch.setattr(xtensa, "intrinsics", lambda target: asked.append(target) or common)
    monkeypatch.setattr(backend, "_kernel_code", backend._kernel_code.__wrapped__)
    backend.build_module.cache_clear()
    yield
    backend.build_module.cache_clear()
    assert asked


@pytest.fixture
def emulator():
    with Emulator("m4") as running:
        yield running


@pytest.fixture
def bridge(emulator):
    with Bridge(emulator.port) as running:
        yield running


@pytest.fixture
def board(emulator):
    with connect(emulator.port) as connected:
        yield connected
