import os

import pytest

from arenite_host.boards.emulated import Emulator
from benchmarks.corpus import CORPUS
from tests.support.absences import pytest_runtest_call, pytest_runtest_setup  # noqa: F401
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
