"""Finds a model's image and its kernels, and checks them. docs/internals/formats.md gives the layout."""

import io
import os
import struct
import sys

from arenite import collect, part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

try:
    from binascii import crc32 as crc32
except ImportError:  # It is optional in firmware.
    crc32 = part("plain").crc32

MAGIC = b"ARN\0"
VERSION = 3
HEADER = "<4sIBBBB16s16sIIIIIIIHHHHII8s"
FIELDS = (
    "magic crc version is_paged lowest highest kernels target kernels_crc size arena_bytes paged_bytes ram "
    "fault_address steps inputs outputs labels messages alignment pages_start packed_at"
)
_HEADER_BYTES = {1: 80, 2: 88, 3: 96}
"""Each format has more fields than the one before."""


def _refusal(text: str) -> Exception:
    return ValueError(text + ": flash the model again")


def read_header(start: bytes) -> "dict[str, Any]":
    """The fields at the start of an image. Those that its format lacks are zero."""
    if start[:4] != MAGIC or len(start) < _HEADER_BYTES[1]:
        raise ValueError("this is not an Arenite image, or it is cut short: make one with `arenite flash`")
    if start[8] not in _HEADER_BYTES:
        raise _refusal(
            "the image has format %d, but this runtime reads formats 1 to %d" % (start[8], VERSION)
        )
    size = _HEADER_BYTES[start[8]]
    header = dict(zip(FIELDS.split(), struct.unpack_from(HEADER, start[:size] + bytes(16))))
    for name in ("kernels", "target"):
        header[name] = header[name].rstrip(b"\0")
    header["tables_start"] = size
    return header


def checksum(file: "Any") -> "tuple[int, int]":
    """The CRC-32 and the length of the rest of a file."""
    block = bytearray(512)
    crc = size = 0
    while count := file.readinto(block):
        crc = crc32(block if count == 512 else block[:count], crc)
        size += count
        if not size & 0x3FFFF:  # Each sum is garbage, and whatever is kept next would lie beyond it all.
            collect()
    return crc, size


def can_run(target: str, lowest: int, highest: int) -> bool:
    """Whether this chip runs a target's code. Firmware loads any of its family's, and then crashes on it."""
    facts: Any = sys.implementation
    architecture = getattr(facts, "_mpy", 0) >> 10 & 15
    if not lowest <= architecture <= highest:
        return False
    if target == "armv81m":  # Helium shows in a register of the FPU.
        return bool(architecture > 6 and __import__("machine").mem32[0xE000EF44] >> 8 & 15)
    if target in ("esp32", "esp32s3"):
        chip = facts._machine.split(" with ")[-1].upper().replace("-", "").replace("_", "")
        return bool(chip.startswith(target.upper()) and not chip.startswith("ESP32S2"))
    return True


def _open(name: str, folders: "list[str]") -> "Any":
    """The first file with this name, and its path; or two Nones."""
    for folder in folders:
        path = folder.rstrip("/") + "/" + name if folder else name
        try:
            os.stat(path)  # An `open` that fails leaves a kilobyte of garbage.
            return open(path, "rb"), path
        except OSError:
            pass
    return None, None


def _folder(path: str) -> str:
    return path[: max(path.rfind("/"), path[0] == "/")]


def _open_image(name: str) -> "Any":
    name = name if name.endswith(".arn") else name + ".arn"
    file, path = _open(name, [""] + sys.path)
    if not file:  # On FAT, a reset in the middle of replacing an image leaves only the new one.
        file, path = _open(name + ".new", [""] + sys.path)
    if not file:
        raise OSError("there is no %s here or on sys.path: put it on the board with `arenite flash`" % name)
    stamp = file.read(8)
    # `mip` installs to /lib, where an image is hidden by one that `flash` put in the root.
    for folder in () if "/" in name else sys.path:
        other, other_path = _open(name, [folder])
        if other:
            with other:
                if other.read(8) != stamp:
                    print("arenite: loading %s, which hides the different %s" % (path, other_path))
    return file, path


def _checked(file: "Any", data: "Any", place: str) -> "dict[str, Any]":
    if file:
        file.seek(0)
    image = read_header(file.read(96) if file else bytes(data[:96]))
    collect()
    if file:
        file.seek(8)
    if (checksum(file) if file else (crc32(data[8:]), len(data) - 8)) != (image["crc"], image["size"] - 8):
        raise _refusal("the image is damaged")
    target, module = image["target"].decode(), image["kernels"].decode()
    if not can_run(target, image["lowest"], image["highest"]):
        raise _refusal("the image is for the target %s, which this board cannot run" % target)
    collect()
    kernels, path = _open(
        module + (".mpy" if image["lowest"] else ".py"), [place and _folder(place)] + sys.path
    )
    if kernels:  # Or else they may be frozen.
        with kernels:
            if checksum(kernels)[0] != image["kernels_crc"]:
                raise _refusal("the kernels %s are damaged, or do not match the image" % path)
    image.update(file=file, data=data, path=place, kernels=module, folder=_folder(path) if path else "")
    return image


def arena_size(source: "Any") -> int:
    image = find(source)
    if image["file"]:
        image["file"].close()
    return int(image["paged_bytes"])


def find(source: "Any") -> "dict[str, Any]":
    """A checked image's header, its `file` and `path`, its `data` if in memory, and its kernels' `folder`."""
    file, path = _open_image(source) if isinstance(source, str) else (source, "")
    try:
        data = memoryview(file)  # Of files, only those in ROMFS have a buffer.
    except TypeError:
        data = None
    if not hasattr(file, "read"):  # BytesIO would copy anything but bytes.
        file = io.BytesIO(file) if isinstance(file, bytes) else None
    try:
        collect()
        return _checked(file, data, path)
    except Exception:
        if file:
            file.close()
        raise
