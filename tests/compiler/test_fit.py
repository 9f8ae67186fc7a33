import os
import subprocess
import sys

import pytest

from arenite_host.compiler import search
from arenite_host.compiler.fit import compile_to_fit
from arenite_host.errors import ModelError
from arenite_host.program.target import TARGETS
from tests.support.commands import DIGITS
from tests.support.networks import Network

M0 = TARGETS["armv6m"]


@pytest.fixture
def graph(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENITE_CACHE", str(tmp_path))
    net = Network()
    net.dense(net.map((1, 8, 8, 8)), 100)
    return net.graph()


@pytest.mark.parametrize(
    ("free_heap", "largest_block", "weights"),
    [
        (None, None, "resident"),
        (80_000, 80_000, "resident"),
        (60_000, 60_000, "paged"),
        (80_000, 40_000, "paged"),
    ],
)
def test_weights_are_resident_where_they_fit(graph, free_heap, largest_block, weights):
    assert compile_to_fit(graph, M0, free_heap=free_heap, largest_block=largest_block).weights == weights


def test_a_second_compile_comes_from_the_cache_unless_the_model_changed(graph, monkeypatch):
    first = compile_to_fit(graph, M0, free_heap=None, largest_block=None)
    monkeypatch.setattr(search, "fastest_within", lambda *_: pytest.fail("compiled again"))
    assert compile_to_fit(graph, M0, free_heap=None, largest_block=None).image == first.image
    graph.operators[-1].input(1).data[0, 0] ^= 1
    with pytest.raises(pytest.fail.Exception):
        compile_to_fit(graph, M0, free_heap=None, largest_block=None)


def test_that_a_model_does_not_fit_is_cached_too(graph, monkeypatch):
    for _ in range(2):
        with pytest.raises(ModelError, match="does not fit"):
            compile_to_fit(graph, M0, free_heap=12_000, largest_block=None)
        monkeypatch.setattr(search, "fastest_within", lambda *_: pytest.fail("compiled again"))


@pytest.mark.parametrize("damage", ["flipped", "cut", "empty", "swapped", "folder"])
def test_a_damaged_file_in_the_cache_is_compiled_again(graph, tmp_path, damage):
    def compiled(**options):
        return compile_to_fit(graph, M0, free_heap=None, largest_block=None, **options)

    first = compiled()
    (path,) = (tmp_path / "models").iterdir()
    content = bytearray(path.read_bytes())
    content[content.index(first.image) + len(first.image) - 9] ^= 1
    if damage == "swapped":
        compiled(weights="paged")
        (content,) = (each.read_bytes() for each in path.parent.iterdir() if each != path)
    path.write_bytes({"cut": content[:-100], "empty": b""}.get(damage, content))
    if damage == "folder":
        path.unlink()
        path.mkdir()
    assert compiled().image == first.image


def test_another_process_finds_the_same_entry(tmp_path):
    for seed in "12":
        environment = os.environ | {"ARENITE_CACHE": str(tmp_path), "PYTHONHASHSEED": seed}
        words = ["compile", DIGITS, "--target", "armv7em", "-o", tmp_path / "out"]
        subprocess.run([sys.executable, "-m", "arenite_host.cli", *words], env=environment, check=True)
    assert len(list((tmp_path / "models").iterdir())) == 1
