"""What `analyze` says of a board's filesystem is what `flash` finds there."""

import pytest

from arenite_host import BoardError, flash
from arenite_host.api import verdicts
from arenite_host.deploy.request import Request
from arenite_host.deploy.room import flash_needed
from tests.support.serial_boards import dense_model

BLOCK = 4096


def fill(board, free_bytes):
    """Leaves exactly so much."""
    board.execute(f"""
import os
free = lambda: os.statvfs("/")[3] * {BLOCK}
os.mkdir("fill")
with open("fill/big", "wb") as file:
    for _ in range((free() - {free_bytes}) // {BLOCK} - 8):
        file.write(bytes({BLOCK}))
while free() > {free_bytes}:
    with open("fill/%d" % free(), "wb") as file:
        file.write(bytes(2000))
""")


@pytest.mark.parametrize("lacking", [0, BLOCK])
def test_they_agree_to_the_block(board, lacking):
    model = dense_model()

    def verdict():
        request = Request(model, board.info())
        return verdicts.verdict("this", request, request.compiler())

    needed = flash_needed(verdicts.file_sizes([Request(model, board.info()).compile()]), board.info())
    fill(board, needed - lacking)
    assert board.info().free_flash == needed - lacking
    assert verdict().fits == (not lacking)
    if lacking:
        with pytest.raises(BoardError, match=f"this needs {needed:,} bytes"):
            flash(model, board)
    else:
        assert flash(model, board).warnings == []
