"""Finds the blocks of an image on the board's own littlefs, and proves that they hold it."""

import os
import struct

from arenite import collect, part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

const = int  # MicroPython's compiler puts these numbers in place.
_BLOCK_COUNT = const(4)
_BLOCK_SIZE = const(5)
_CHECKED_FROM = const(8)


def _device() -> "Any":
    """The one on which stock firmware mounts its filesystem."""
    try:
        return __import__("rp2").Flash()
    except ImportError:
        return __import__("flashbdev").bdev


class _Watched:
    """A device that cannot be written, and that notes the block that was last read."""

    def __init__(self, device: "Any") -> None:
        self._device, self.ioctl, self.block = device, device.ioctl, 0

    def readblocks(self, block: int, buffer: "Any", offset: int = 0) -> None:
        self.block = block
        self._device.readblocks(block, buffer, offset)


def _last_block(device: "Any", path: str, size: int) -> int:
    watched = _Watched(device)
    with __import__("vfs").VfsLfs2(watched).open(path, "rb") as file:
        file.seek(size - 1)
        file.read(1)
    return watched.block


def _pointer_bytes(number: int) -> int:
    """A file's nth block starts with a pointer to the one before, and one more for each factor of 2 in n."""
    count = 0
    while number and not number & (1 << count) - 1:
        count += 1
    return 4 * count


def _start(number: int, block_size: int) -> int:
    """Where in the file a block's data starts. Blocks 1 to n have 2n pointers, less n's set bits."""
    linked = max(number - 1, 0)
    return number * block_size - 4 * (2 * linked - bin(linked).count("1"))


def _chain(device: "Any", last: int, size: int, block_size: int) -> "list[int]":
    """The file's blocks, in order."""
    blocks, word = [last], bytearray(4)
    while (size := size - block_size + _pointer_bytes(len(blocks) - 1)) > 0:
        device.readblocks(blocks[0], word, 0)
        blocks.insert(0, struct.unpack("<I", word)[0])
        if blocks[0] >= device.ioctl(_BLOCK_COUNT, 0):
            raise OSError("not a chain of blocks")
    return blocks


def _pieces(blocks: "list[int]", block_size: int, place: int, window: "Any") -> "Any":
    """What `Blocks` needs to fill a window from a place in the file."""
    found: Any = [len(window)]
    rest, number = memoryview(window), place // block_size
    place -= _start(number, block_size)
    while rest and number < len(blocks):
        offset = _pointer_bytes(number) + place
        place = max(offset - block_size, 0)
        if offset < block_size:
            found += blocks[number], rest[: block_size - offset], offset
            rest = rest[block_size - offset :]
        number += 1
    found.append(-1)
    return tuple(found)


def _holds(device: "Any", blocks: "list[int]", block_size: int, image: "Any", spacing: int) -> bool:
    crc32, buffer = __import__("binascii").crc32, memoryview(bytearray(512))
    crc, left = 0, image["size"] - _CHECKED_FROM
    for number, block in enumerate(blocks):
        for offset in range(_pointer_bytes(number) or _CHECKED_FROM, block_size, 512):
            if view := buffer[: min(block_size - offset, left)]:
                device.readblocks(block, view, offset)
                crc, left = crc32(view, crc), left - len(view)
        if not (number + 1) % (4 * spacing):
            collect()
    return bool(crc == image["crc"])


def reader(image: "Any", windows: "Any", spacing: int) -> "Any":
    """What reads these windows, which are given by their places in the file. None unless it is sure to.

    Garbage is collected `spacing` times more rarely than in a small heap.
    """
    path = image["path"]
    try:
        device = _device()
        block_size = device.ioctl(_BLOCK_SIZE, 0)
        last = _last_block(device, path if path[0] == "/" else os.getcwd() + "/" + path, image["size"])
        blocks = _chain(device, last, image["size"], block_size)
        if _holds(device, blocks, block_size, image, spacing):
            reading = part("blocks").Blocks
            pieces: Any = {}
            for place, window in windows:
                if not len(pieces) % spacing:
                    collect()
                pieces[place] = _pieces(blocks, block_size, place, window)
            return reading(device.readblocks, pieces)
    except (ImportError, AttributeError, OSError, TypeError, MemoryError):
        pass  # It is on another filesystem or device, or there is no room: the file will do.
    return None
