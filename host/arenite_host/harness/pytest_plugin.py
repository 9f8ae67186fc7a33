"""The `board` fixture. Pytest loads this in every project, so it imports nothing heavy until it is used."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from arenite_host.boards.board import Board

_HELD = pytest.StashKey[dict[object, str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("arenite").addoption(
        "--board",
        action="append",
        default=[],
        help="Where the `board` fixture runs: sim (the default), auto, a port, a pyserial URL, pico, or "
        "qemu:NAME. Given several, each test runs on each; with -n, each worker has its own.",
    )


def _boards(config: pytest.Config) -> list[str]:
    return config.getoption("board") or ["sim"]


def _is_shareable(board: str) -> bool:
    return board.lower().partition(":")[0] in ("sim", "pico", "qemu")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> int | None:
    boards = _boards(config)
    return None if len(boards) == 1 and _is_shareable(boards[0]) else len(boards)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config: pytest.Config, specs: list[object]) -> None:
    boards = _boards(config)
    if len(specs) < len(boards) or (len(specs) > len(boards) and not all(map(_is_shareable, boards))):
        raise pytest.UsageError(
            f"each worker needs a --board of its own: there are {len(boards)}, so use -n {len(boards)}."
        )


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """A worker that replaces a crashed one takes over its board."""
    boards = _boards(node.config)
    held = node.config.stash.setdefault(_HELD, {})
    held[node] = min(boards, key=list(held.values()).count)
    node.workerinput["arenite_board"] = held[node]


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    node.config.stash[_HELD].pop(node, None)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    boards = _boards(metafunc.config)
    if (
        "arenite_board_name" in metafunc.fixturenames
        and len(boards) > 1
        and not hasattr(metafunc.config, "workerinput")
    ):
        metafunc.parametrize("arenite_board_name", boards, scope="session")


@pytest.fixture(scope="session")
def arenite_board_name(pytestconfig: pytest.Config) -> str:
    """What the `board` fixture opens."""
    return str(getattr(pytestconfig, "workerinput", {}).get("arenite_board") or _boards(pytestconfig)[0])


@pytest.fixture(scope="session")
def board(arenite_board_name: str) -> Iterator["Board"]:
    """An open board, chosen with --board, to pass to arenite_host.run, diff, bench or flash."""
    from arenite_host.boards.connect import open_board

    with open_board(arenite_board_name) as opened:
        yield opened
