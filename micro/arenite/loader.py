"""Finds and checks a model's image and its kernels."""

import io
import os
import sys

from arenite.image import Image, checksum
from arenite.interpreter import faults, tidy, unload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _find(name: str, folders: "list[str]") -> "Any":
    """The first file with this name, opened, and its path; or two Nones."""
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


def _warn_of_hidden(file: "Any", path: str, name: str) -> None:
    """`mip` installs to /lib, where an image is hidden by one that `flash` put in the root."""
    stamp = file.read(8)
    file.seek(0)
    for folder in sys.path:
        other, other_path = _find(name, [folder])
        if other:
            with other:
                if other.read(8) != stamp:
                    print("arenite: loading %s, which hides the different %s" % (path, other_path))


def open_image(source: "Any") -> "tuple[Image, str, Any]":
    """The checked image, the folder of its checked kernels, and its bytes if they are in memory."""
    tidy()
    folders = [""] + sys.path
    if isinstance(source, str):
        name = source if source.endswith(".arn") else source + ".arn"
        source, path = _find(name, folders)
        if not source:  # On FAT, a reset in the middle of replacing an image leaves only the new one.
            source, path = _find(name + ".new", folders)
        if not source:
            raise faults().no_image(name)
        if "/" not in name:
            _warn_of_hidden(source, path, name)
        folders[0] = _folder(path)
    file = source
    try:
        data = memoryview(source)  # Of files, only those in ROMFS have a buffer.
    except TypeError:
        data = None
    if isinstance(source, bytes):
        file = io.BytesIO(source)
    elif data is not None and not hasattr(source, "read"):
        from arenite.buffer_file import BufferFile

        file = BufferFile(data)
    try:
        tidy()
        image = Image(file)
        return image, _check_kernels(image, folders), data
    except Exception:
        file.close()
        raise


def _check_kernels(image: Image, folders: "list[str]") -> str:
    """Gives their folder. Kernels that are in no file may be frozen."""
    tidy()
    file, path = _find(image.kernels, folders)
    if not file:
        return ""
    with file:
        if checksum(file)[0] != image.kernels_crc:
            raise faults().damaged_kernels(image.kernels)
    return _folder(path)


def find(source: "Any") -> "dict[str, Any]":
    """What loading needs to know, in a form that keeps none of this code in RAM."""
    unload("image", "loader")
    image, folder, data = open_image(source)
    tidy()
    return dict(image.__dict__, folder=folder, data=data)
