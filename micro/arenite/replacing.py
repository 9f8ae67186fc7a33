"""The order of changes that replaces a model, so that a reset at any write leaves the old one or the new.

`arenite flash` follows it too, and sends `recover`. A folder here is empty, or ends with a slash.
"""

import os
import sys

STAGING = ".arenite"
PENDING = ".new"
"""On an image that is about to take its name, and which `Model` falls back on: FAT's rename deletes first."""
SUSPECT = ".suspect"
"""On an empty file in the staging folder: these kernels are to go unless an image still names them."""
_TWIN = "twin"


def _start(path: str, size: int = 8) -> "bytes | None":
    """An image's first eight bytes hold its checksum. None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return bytes(file.read(size))
    except OSError:
        return None


def _kernels_of(path: str) -> str:
    return (_start(path, 28) or b"")[12:].rstrip(b"\0").decode()


def _names(folder: str, suffix: str = "") -> "list[str]":
    try:
        return [
            name for name in os.listdir(folder.rstrip("/") or folder or os.getcwd()) if name.endswith(suffix)
        ]
    except OSError:
        return []


def _remove(path: str) -> None:
    try:
        os.remove(path)
    except OSError:  # It is a folder, or is not there.
        for name in _names(path):
            _remove(path + "/" + name)
        try:
            os.rmdir(path)
        except OSError:
            pass


def _folders() -> "list[str]":
    """Where `Model` looks, less what cannot be written."""
    return [""] + [each.rstrip("/") + "/" for each in sys.path if each[:1] == "/" and each[:4] != "/rom"]


def folder_of(name: str) -> str:
    """Where the model of this name is, or else the current folder."""
    for folder in _folders():
        if _start(folder + name + ".arn") or _start(folder + name + ".arn" + PENDING):
            return folder
    return ""


def _are_alike(path: str, other: str) -> bool:
    from arenite.image import checksum

    try:
        with open(path, "rb") as first, open(other, "rb") as second:
            return checksum(first) == checksum(second)
    except OSError:
        return False


def renames(folder: str, image: str, kernels: str, is_replacing: bool) -> "list[tuple[str, str]]":
    """What puts a staged model in place, once its kernels and the old one's are marked as suspects.

    `kernels` is empty if the folder has them already.
    """
    staging = folder + STAGING + "/"
    moves = [(staging + kernels, folder + kernels)] if kernels else []
    staged, final = staging + image, folder + image
    if is_replacing:
        moves.append((staged, final + PENDING))
        staged = final + PENDING
    moves.append((staged, final))
    return moves


def commit(folder: str, image: str, kernels: str) -> None:
    staging = folder + STAGING + "/"
    for module in (_kernels_of(folder + image), kernels.split(".")[0]):
        open(staging + module + SUSPECT, "wb").close()
    if _are_alike(staging + kernels, folder + kernels):  # The old model may be using them.
        kernels = ""
    for source, destination in renames(folder, image, kernels, _start(folder + image) is not None):
        os.rename(source, destination)


def _separate(twin: str, image: str, staging: str, name: str) -> None:
    """A rename that was cut short on FAT leaves two names for one file, and removing either spoils both."""
    if twin != staging + _TWIN:
        os.rename(twin, staging + _TWIN)
    with open(image, "rb") as source, open(staging + name, "wb") as copy:
        while data := source.read(1024):
            copy.write(data)
    os.rename(staging + name, image + PENDING)
    os.remove(image)
    os.remove(staging + _TWIN)
    os.rename(image + PENDING, image)


def recover(folder: str) -> None:
    """Finishes or undoes what was left half done. Whichever image `Model` would load, it keeps."""
    staging = folder + STAGING + "/"
    if suspects := _names(staging, SUSPECT):
        for name in _names(folder, ".arn"):
            image = folder + name
            for twin in (staging + _TWIN, image + PENDING, staging + name):
                if _start(twin) == _start(image):
                    _separate(twin, image, staging, name)
                    break
            _remove(image + PENDING)
        for name in _names(folder, ".arn" + PENDING):
            os.rename(folder + name, folder + name[: -len(PENDING)])
        used = [_kernels_of(each + name) for each in _folders() for name in _names(each, ".arn")]
        for suspect in suspects:
            if (module := suspect[: -len(SUSPECT)]) and module not in used:
                _remove(folder + module + ".mpy")
                _remove(folder + module + ".py")
    _remove(staging[:-1])
