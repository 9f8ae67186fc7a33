"""What `flash` takes of the filesystem for the sake of speed."""

from pathlib import Path

import pytest

from arenite_host import Build, ModelFile, flash, open_board
from arenite_host.deploy.request import Request
from arenite_host.deploy.session import plan_on
from tests.api.test_verdicts import fill
from tests.support.networks import Network
from tests.support.serial_boards import runs_as

K = 1024


def convolutions(seed=0):
    """Its layers are quicker with weights that are several times as large."""
    net = Network(seed)
    x = net.map((1, 8, 8, 32))
    for _ in range(8):
        x = net.convolve(x, 32, 3)
    return ModelFile(Path("net.tflite"), net.graph())


def sizes_of_plans(model, board):
    """The frugal one's, and the one's that `flash` would try first."""
    return [Request(model, board.info(), may_spend=each).compile().flash_bytes for each in (False, True)]


def test_room_is_left_for_the_model_that_will_replace_it():
    with open_board("qemu:m4") as board:
        frugal, quickest = sizes_of_plans(convolutions(), board)
    with open_board("qemu:m4", flash=512 * K) as board:
        assert frugal < sizes_of_plans(convolutions(), board)[1] < 256 * K < quickest
        for seed in range(2):
            assert flash(convolutions(seed), board).warnings == []
        assert runs_as(convolutions(1), board)


@pytest.mark.parametrize(("flash_bytes", "build"), [(320 * K, Build()), (448 * K, Build(ram=400 * K))])
def test_the_whole_filesystem_is_the_limit_if_half_is_too_little_or_ram_is_given(flash_bytes, build):
    model = convolutions()
    with open_board("qemu:m4", flash=flash_bytes) as board:
        frugal, _ = sizes_of_plans(model, board)
        assert flash(model, board, build=build).warnings == []
        assert board.info().free_flash < 128 * K and len(board.read_file("net.arn")) > frugal


def test_a_smaller_plan_is_flashed_where_the_quickest_has_no_room():
    model = convolutions()
    with open_board("qemu:m4") as board:
        fill(board, 280 * K)
        (warning,) = flash(model, board).warnings
        assert "no room for the quickest plan" in warning
        assert runs_as(model, board)
        assert plan_on(model, board, Build()).image == board.read_file("net.arn")
