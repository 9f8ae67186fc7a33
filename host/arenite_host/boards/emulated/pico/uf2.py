"""UF2, the format in which firmware is copied to a Pico: 512-byte blocks that each say where they go."""

import struct
from pathlib import Path

from arenite_host.errors import UsageError

FLASH_ADDRESS = 0x10000000
_FLASH_BYTES = 16 << 20
_PAGE_BYTES = 256
_BLOCK = struct.Struct("<8s6I476s4s")
_OPENING, _CLOSING = b"UF2\nWQ]\x9e", b"0o\xb1\n"
_NOT_FOR_FLASH, _HAS_FAMILY = 0x1, 0x2000
_RP2040 = 0xE48BFF56
_ADVICE = "Give a .uf2 file for an RP2040, such as MicroPython's for RPI_PICO."


def write_uf2(image: bytes) -> bytes:
    pages = [image[start : start + _PAGE_BYTES] for start in range(0, len(image), _PAGE_BYTES)]
    return b"".join(
        _BLOCK.pack(
            _OPENING,
            *(_HAS_FAMILY, FLASH_ADDRESS + number * _PAGE_BYTES, _PAGE_BYTES, number, len(pages), _RP2040),
            page,
            _CLOSING,
        )
        for number, page in enumerate(pages)
    )


def read_uf2(path: Path) -> bytes:
    """An RP2040's flash, as far as this file writes it."""
    if not path.is_file():
        raise UsageError(f"there is no firmware file at {path}. {_ADVICE}")
    try:
        with path.open("rb") as file:
            data = file.read(4 * _FLASH_BYTES)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}.") from None
    if not data.startswith(_OPENING):
        raise UsageError(f"{path} is not a UF2 file. {_ADVICE}")
    damaged = UsageError(f"{path} is damaged or cut short. Download it again.")
    pieces, missing = dict[int, bytes](), set[int]()
    for block in _BLOCK.iter_unpack(data[: len(data) - len(data) % _BLOCK.size]):
        opening, flags, address, size, number, count, family, payload, closing = block
        if (opening, closing) != (_OPENING, _CLOSING):
            raise damaged
        if family != _RP2040 or not flags & _HAS_FAMILY or flags & _NOT_FOR_FLASH:
            continue
        if size != _PAGE_BYTES or address % size or not 0 <= address - FLASH_ADDRESS <= _FLASH_BYTES - size:
            raise UsageError(f"{path} has a block for {address:#x}, which is not a page of flash. {_ADVICE}")
        if count > len(data) // _BLOCK.size:
            raise damaged
        if not pieces:
            missing = set(range(count))
        missing.discard(number)
        pieces[address - FLASH_ADDRESS] = payload[:size]
    if missing or len(data) < _BLOCK.size:
        raise damaged
    if 0 not in pieces:
        raise UsageError(
            f"{path} has nothing that an RP2040 boots; a Pico 2's firmware will not do. {_ADVICE}"
        )
    return b"".join(pieces.get(at, b"\xff" * _PAGE_BYTES) for at in range(0, max(pieces) + 1, _PAGE_BYTES))
