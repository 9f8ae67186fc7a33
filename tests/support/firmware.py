"""Short scripts that use the runtime on real firmware."""

import textwrap

PRELUDE = """
import array, gc, micropython
from arenite import Model
def without_allocating(action):
    gc.collect()
    before = gc.mem_alloc()
    micropython.heap_lock()
    try:
        action()
    finally:
        micropython.heap_unlock()
    assert gc.mem_alloc() == before
def failure(action):
    try:
        action()
    except Exception as error:
        print(type(error).__name__, error)
"""


def printed(board, script):
    return board.execute(PRELUDE + textwrap.dedent(script)).splitlines()
