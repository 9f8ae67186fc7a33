"""Gives a model its kernels, its arena, and its weights or the file that has them."""

import io
import sys

from arenite.interpreter import IS_MICROPYTHON, faults, tidy, unload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arenite.model import Model

_ATTRIBUTES = (
    "_kernels _module _arena _handle _base _file _steps _fault_address _status _run _lend _inputs _outputs "
    "_layouts _messages _table _facts _pixels ram labels input_name input_shape input_dtype input_scale "
    "input_zero_point output_name output_shape output_dtype output_scale output_zero_point"
)
"""They are made first: later, a nearly full heap would have no gap for their table to grow into."""


def _import_kernels(model: "Model", name: str, folder: str) -> None:
    if name not in sys.modules:
        sys.path.insert(0, folder)
        tidy()
        try:
            __import__(name)
        except ImportError:
            raise faults().no_kernels(name)
        finally:
            sys.path.pop(0)
            tidy()
    model._kernels = sys.modules[name]
    # An ESP32, or any Xtensa core, never frees machine code, so there it must not be loaded twice.
    is_kept = sys.platform[:3] == "esp" or getattr(sys.implementation, "_mpy", 0) >> 10 & 15 in (9, 10)
    model._module = name if IS_MICROPYTHON and not is_kept else ""


def _allocate(model: "Model", image: "dict[str, Any]", arena: "Any") -> None:
    address, file, data, alignment = model._kernels.address, image["file"], image["data"], image["alignment"]
    start = 0
    is_mapped = address and data is not None and address(data) >= 0 and not 4 * address(data) % alignment
    # A buffer that is not a stream cannot be paged without allocating.
    if not is_mapped and not (image["is_paged"] and hasattr(file, "tell")):
        start = image["pages_start"] if address else 0
        image["data"] = data = bytearray(image["size"] - start)
        file.seek(start)
        file.readinto(data)
        is_mapped = address
        if not address:
            file.close()
            image["file"] = file = io.BytesIO(data)
    size = image["arena_bytes" if is_mapped else "paged_bytes"]
    model._arena = arena = memoryview(bytearray(size) if arena is None else arena)
    if len(arena) < size or (address and (address(arena) < 0 or 4 * address(arena) % alignment)):
        raise faults().small_arena(size, alignment)
    # Kernels without addresses take the arena itself, and count from its start.
    model._handle = address(arena) if address else arena
    if is_mapped:
        model._data, model._base, model._file = data, address(data) - start // 4, None
        if 0 < start < 1024:  # The tables take less room than an open file.
            file.seek(0)
            image["file"] = io.BytesIO(file.read(start))
            file.close()
    else:
        model._base, model._file = model._handle if address else 0, file


def place(model: "Model", image: "dict[str, Any]", arena: "Any") -> None:
    unload("placing")
    try:
        for name in _ATTRIBUTES.split():
            setattr(model, name, None)
        _import_kernels(model, image["kernels"].split(".")[0], image["folder"])
        _allocate(model, image, arena)
    except MemoryError:
        # Not among the other messages, for which there may be no room.
        block = image["paged_bytes"] if image["is_paged"] else max(image["size"], image["arena_bytes"])
        raise MemoryError(
            "the model needs %d bytes of RAM, %d in one block: load it sooner, or flash it with --ram"
            % (image["ram"], block)
        )
