"""Checks a model image, and reads its header. docs/image-format.md gives the layout."""

import struct
import sys

from arenite.interpreter import faults, tidy

try:
    from binascii import crc32 as crc32
except ImportError:  # It is optional in firmware.
    from arenite.crc import crc32  # type: ignore[assignment]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAGIC = b"ARN\0"
VERSION = 2
HEADER = "<4sIBBBB16s16sIIIIIIIHHHH"
LATER_HEADER = "<II"
"""What format 2 adds to it."""


def checksum(file: "Any") -> "tuple[int, int]":
    """The CRC-32 and the length of the rest of a file."""
    block = bytearray(512)
    crc = size = 0
    while count := file.readinto(block):
        crc = crc32(block if count == 512 else block[:count], crc)
        size += count
    return crc, size


def _text(field: bytes) -> str:
    return field.rstrip(b"\0").decode()


class Image:
    """An image's header, from a file that is at its start."""

    def __init__(self, file: "Any") -> None:
        header = file.read(struct.calcsize(HEADER))
        if header[:4] != MAGIC or len(header) < struct.calcsize(HEADER):
            raise faults().not_an_image()
        fields = struct.unpack(HEADER, header)
        crc, version, self.is_paged, lowest, highest, kernels, target = fields[1:8]
        self.kernels_crc, self.size, self.arena_bytes, self.paged_bytes, self.ram = fields[8:13]
        self.fault_address, self.steps = fields[13:15]
        self.counts = fields[15:]
        if not 1 <= version <= VERSION:
            raise faults().wrong_version(version, VERSION)
        file.seek(8)
        if checksum(file) != (crc, self.size - 8):
            raise faults().damaged_image()
        if not lowest <= getattr(sys.implementation, "_mpy", 0) >> 10 & 15 <= highest:
            raise faults().wrong_target(_text(target))
        tidy()
        self.file = file
        self.version, self.stamp = version, header[4:8]
        file.seek(len(header))
        self.alignment, self.pages_start = (
            struct.unpack(LATER_HEADER, file.read(8)) if version > 1 else (4, 0)
        )
        self.tables_start = len(header) + 8 * (version > 1)
        self.kernels = _text(kernels) + (".mpy" if lowest else ".py")
