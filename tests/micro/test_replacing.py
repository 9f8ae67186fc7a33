"""A paged image that is replaced while a model has it open gives the old answer or an error, and no other."""

from pathlib import Path

import pytest

from arenite_host.boards.connect import open_board
from tests.support.firmware import printed
from tests.support.serial_boards import dense_case

SCRIPT = """
    import os, vfs
    class Disk:
        data = bytearray(96 * 1024)
        def readblocks(self, block, into, offset=0):
            into[:] = memoryview(self.data)[block * 512 + offset :][: len(into)]
        def writeblocks(self, block, data, offset=0):
            self.data[block * 512 + offset : block * 512 + offset + len(data)] = data
        def ioctl(self, operation, _):
            return {{4: len(self.data) // 512, 5: 512}}.get(operation, 0)
    def copy(source, path):
        with open(source, "rb") as given, open(path, "wb") as made:
            while data := given.read(512):
                made.write(data)
    def answer():
        try:
            for i in range(len(m.input_shape)):
                m.set_input(i, bytes(range(len(m.input(i)))) if i == 0 else bytes(4))
            m.invoke()
            print(bytes(m.output(0)).hex())
        except OSError:
            print("raised")
    vfs.{filesystem}.mkfs(Disk())
    vfs.mount(vfs.{filesystem}(Disk()), "/disk")
    copy("{old}.arn", "/disk/m.arn")
    m = Model("/disk/m")
    answer()
    if {renames}:
        copy("new.arn", "/disk/next")
        os.rename("/disk/next", "/disk/m.arn")
    else:
        copy("new.arn", "/disk/m.arn")
    for _ in range(40):
        answer()
        with open("/disk/log", "wb") as log:
            log.write(bytes(range(256)) * 20)
"""


@pytest.fixture(scope="module")
def board():
    with open_board("qemu:m0") as opened:
        for name, seed in (("old", 0), ("new", 1)):
            opened.install(dense_case(300, "armv6m", seed, weights="paged").model, name)
        for path in (Path(__file__).parents[1] / "released" / "format-1").iterdir():
            opened.write_file(path.name, path.read_bytes())
        yield opened


@pytest.mark.parametrize("old", ["old", "paged"], ids=["format 2", "format 1"])
@pytest.mark.parametrize("renames", [True, False], ids=["renamed over", "written over"])
@pytest.mark.parametrize("filesystem", ["VfsLfs2", "VfsFat"])
def test_no_answer_is_wrong(board, filesystem, renames, old):
    first, *later = printed(board, SCRIPT.format(filesystem=filesystem, renames=renames, old=old))
    assert first != "raised"
    assert set(later) <= {first, "raised"}
    if old == "old" and filesystem == "VfsLfs2":  # Its blocks are sure to have been used again.
        assert later[-1] == "raised"


def test_an_image_that_hides_another_says_so(board):
    board.write_file("lib/old.arn", dense_case(300, "armv6m", 1, weights="paged").model.image)
    assert printed(board, 'Model("new"), Model("/old"), Model("old")') == [
        "arenite: loading old.arn, which hides the different /lib/old.arn"
    ]
