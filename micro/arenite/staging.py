"""Calls an entry point on a copy of the caller's buffer, for kernels that cannot reach the buffer itself."""

import struct

from arenite.interpreter import IS_MICROPYTHON
from arenite.model import bytes_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arenite.interpreter import Interpreter


def call(model: "Interpreter", entry: int, buffer: "Any") -> int:
    """Kernels with no addresses see one bytearray, so for them the arena is copied too."""
    address, block, arena = model._kernels.address, model._block, model._arena
    size = bytes_in(buffer)
    start = 0 if address else len(arena) + -len(arena) % 4
    given = start + 4 * len(block)
    block[0] = given - start
    data = struct.pack("%ds" % size, buffer if IS_MICROPYTHON else bytes(buffer))
    room = bytearray(given + size)
    room[: start and len(arena)] = arena[: start and len(arena)]
    room[start:given] = bytes(block)
    room[given:] = data
    status = entry + 1
    while status > 0:
        if address:
            status = model._run(model._handle, address(room) + status - 1)
        else:
            status = model._run(room, start // 4 + status - 1)
    view = memoryview(room)
    arena[: start and len(arena)] = view[: start and len(arena)]
    if (changed := bytes(view[given:])) != data:
        struct.pack_into("%ds" % size, buffer, 0, changed)
    block[3] = struct.unpack_from("<i", room, start + 12)[0]
    return status
