"""Makes an engine from a checked image. docs/internals/formats.md gives the tables that it reads."""

import io
import struct
import sys
from array import array

from arenite import IS_MICROPYTHON, collect, once, part
from arenite.engine import Engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TENSOR = "<IIfi8sB"
const = int  # MicroPython's compiler puts these numbers in place.
_SPOT = const(8)
_LARGEST_INTERNAL_HEAP = const(1 << 20)
_GAPS = const(8 * 1024)
"""Some multiple of this much of the free heap lies in gaps between what has been imported."""
_STEP_BYTES = const(12)
_SMALL_ARENA = const(1 << 16)


def _free() -> int:
    return __import__("gc").mem_free() if IS_MICROPYTHON else 0


def _import_kernels(name: str, folder: str) -> "Any":
    if name not in sys.modules:
        sys.path.insert(0, folder)
        collect()
        try:
            __import__(name)
        except ImportError:
            raise part("faults").no_kernels(name)
        finally:
            sys.path.pop(0)
            collect()
    return sys.modules[name]


def _on_top(size: int, room: int) -> bytearray:
    """A large block, at the top of the heap if that leaves `room` in one piece below it.

    MicroPython looks for free memory from the bottom up, so a program's allocations then need not cross it.
    An ESP32's heap would grow to hold the spacer.
    """
    spare = _free() - size if sys.platform != "esp32" and size > _GAPS else 0
    for gaps in range(_GAPS, min(spare - room - 4 * _GAPS, 8 * _GAPS), _GAPS):
        try:
            with io.BytesIO(spare - gaps):  # type: ignore[arg-type, unused-ignore]
                return bytearray(size)
        except MemoryError:
            pass
    return bytearray(size)


def _allocate(image: "Any", arena: "Any", address: "Any") -> "Any":
    """The arena; the weights, unless they are to be paged; and the byte of the image at which those start."""
    file, weights, alignment, start = image["file"], image["data"], image["alignment"] or 4, 0
    is_in_place = address and weights is not None and address(weights) >= 0
    is_in_place = is_in_place and not 4 * address(weights) % alignment
    is_paged = not address or (not is_in_place and image["is_paged"] and file)
    size = image["paged_bytes" if is_paged else "arena_bytes"]
    if arena is None and _free() > _LARGEST_INTERNAL_HEAP:
        arena = bytearray(size)  # It comes first, to lie in the fast part of a split heap.
    if is_paged:
        weights = None
    elif not is_in_place:
        start = image["pages_start"]
        weights = _on_top(image["size"] - start, size)
        if file:
            file.seek(start)
            file.readinto(weights)
        else:
            weights[:] = image["data"][start:]
    arena = memoryview(bytearray(size) if arena is None else arena)
    if len(arena) < size or (address and (address(arena) < 0 or 4 * address(arena) % alignment)):
        raise part("faults").small_arena(size, alignment)
    return arena, weights, start


def _read(file: "Any", layout: str) -> "Any":
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _strings(file: "Any", count: int) -> "list[str]":
    strings = [""] * count
    for at in range(count):
        strings[at] = file.read(_read(file, "<H")[0]).decode()
        if at % 16 == 15:
            collect()
    return strings


def _words(file: "Any") -> "Any":
    collect()
    return array("i", file.read(4 * _read(file, "<I")[0]))


def _tensors(file: "Any", arena: memoryview, count: int) -> "Any":
    """Their views, shapes, types, scales and zero points."""
    rows = []
    for _ in range(count):
        collect()
        address, size, scale, zero_point, dtype, rank = _read(file, TENSOR)
        shape, dtype = _read(file, "<%dI" % rank), dtype.rstrip(b"\0").decode()
        rows.append((arena[address : address + size], shape, dtype, scale, zero_point))
    return list(zip(*rows)) or [()] * 5


def _read_tables(image: "Any", arena: memoryview) -> None:
    """Adds the tables to the image's header, where they take the places of their lengths.

    That of the steps can be long, so it stays in the file.
    """
    file = image["file"] or io.BytesIO(image["data"][: image["pages_start"] or None])
    file.seek(image["tables_start"])
    names = [""] * (image["inputs"] + image["outputs"])
    for side in ("inputs", "outputs"):
        image[side] = _tensors(file, arena, image[side])
    image["labels"], messages = _strings(file, image["labels"]), _strings(file, image["messages"])
    image["rows"], image["block"], image["prints"] = _read(file, "<I")[0], None, None
    image["table"] = file, file.tell()
    file.seek(_STEP_BYTES * image["rows"], 1)
    facts: Any = {"layouts": tuple("%ds" % len(view) for view in image["inputs"][0])}
    image["facts"] = facts
    if messages:
        facts["faults"] = messages, image["fault_address"]
    if image["version"] > 1:
        names = _strings(file, len(names))
        for _ in range(_read(file, "<I")[0]):
            (name,) = _strings(file, 1)
            words = _words(file)
            facts[name] = words if len(words) > 2 else tuple(words)  # Whichever is smaller.
        image["block"], image["prints"] = _words(file), _words(file)
    image["names"], image["stream"] = tuple(names), "restart" in facts and _words(file)
    if image["version"] < 3:
        once("old_images", "upgrade", image)


def _table(image: "Any", step: int = 0) -> "Any":
    """A file at a step's row, and an array to read rows into: two places, in words, and a page's size."""
    file, start = image["table"]
    file.seek(start + _STEP_BYTES * step)
    return file, array("i", bytes(_STEP_BYTES))


def _kept_pages(image: "Any") -> "Any":
    """The steps whose pages stay in RAM, those pages, and the byte of the image at which they start."""
    if "kept" not in image["facts"]:
        return (0, 0), None, 0
    first, stop, size = image["facts"].pop("kept")
    start = 4 * _read(_table(image, first)[0], "<i")[0]
    slack = start % image["alignment"]  # A later page may need more alignment than the first.
    try:
        pages = _on_top(slack + size, 0)
    except MemoryError:  # They are then read each time, like the others.
        return (0, 0), None, 0
    image["file"].seek(start - slack)
    image["file"].readinto(pages)
    return (first, stop), pages, start - slack


def _places(image: "Any", arena_address: int, in_ram: "Any", image_address: int) -> "list[int]":
    """A page runs wherever it lies, so a step needs only the address of its first record."""
    places = [0] * image["rows"]
    table, row = _table(image)
    for step in range(len(places)):
        table.readinto(row)
        places[step] = image_address + row[0] if in_ram[0] <= step < in_ram[1] else arena_address + row[1]
    return places


def _pages(image: "Any", arena: memoryview, kernels: "Any", kept: "Any") -> "Any":
    """What the engine reads the other pages with. Steps that read as much to one place share a window."""
    file, facts = image["file"], image["facts"]
    views: Any = {}
    windows: Any = [None] * image["rows"]
    offsets = array("i", range(len(windows)))
    table, row = _table(image)
    spacing = 1 + len(arena) // _SMALL_ARENA  # A collection reads the whole arena, so it must then be rare.
    for step in range(len(windows)):
        table.readinto(row)
        offsets[step], start, size = 4 * row[0], 4 * row[1], row[2]
        if size and not kept[0] <= step < kept[1]:
            windows[step] = views.setdefault((start, size), arena[start : start + size])
        if not (step + 1) % (16 * spacing):
            collect()
    if not (file and image["is_paged"]):
        return part("plain").in_memory(image), windows, offsets, None
    if image["data"] is not None:  # Only a file can be replaced.
        return file, windows, offsets, None
    if "fingerprint" in facts and hasattr(kernels, "lend"):
        check = Engine.call, facts.pop("fingerprint")[0], image["prints"]
    else:
        check = part("plain").page_check(file, windows, offsets, image["prints"])
    seen = bytearray(4)
    if facts.pop("direct", None) is not None and image["path"]:
        read = [(4, seen)] + [each for each in zip(offsets, windows) if each[1]]
        if blocks := once("littlefs", "reader", image, read, spacing):
            file.close()
            file = blocks
    return (file, windows, offsets, struct.pack("<I", image["crc"]), seen) + check


def _assemble(image: "Any", given: "Any", kernels: "Any", module: str) -> "Any":
    address = kernels.address
    arena, weights, start = _allocate(image, given, address)
    _read_tables(image, arena)
    facts, inputs, outputs = image["facts"], image["inputs"], image["outputs"]

    in_ram, is_paged, pages = (0, image["rows"]), weights is None, None
    if is_paged:
        in_ram, weights, start = _kept_pages(image)
    collect()
    base = address(arena) if address else 0  # Kernels without addresses count from the arena's start.
    places = _places(image, base, in_ram, 0 if weights is None else address(weights) - start // 4)
    if is_paged:
        pages = _pages(image, arena, kernels, in_ram)
    elif image["file"]:
        image["file"].close()
    collect()

    lanes = "lanes" in facts and part("cores").Lanes(kernels.run)
    code = kernels, arena, image["block"], lanes.run if lanes else kernels.run, base or arena
    spots = tuple(arena[at : at + _SPOT] if at >= 0 else None for at in facts.pop("spots", ()))
    parts = code, (image["steps"], places, pages), (inputs[0], outputs[0], spots), facts
    engine = Engine(*parts) if given is None else part("sharing").SharedEngine(base or id(given), *parts)
    engine.reset()
    feeder = None
    if image["stream"]:
        feeder = part("stream").Stream(engine, image["stream"])
    elif "feed" in facts:
        feeder = part("frames").Frames(engine)
    held = module, weights, pages and pages[0], lanes, given is not None and engine
    inputs[0], outputs[0] = image["names"][: len(inputs[0])], image["names"][len(inputs[0]) :]
    return engine, feeder, held, (image["ram"], lanes.cores if lanes else 1, image["labels"]), inputs, outputs


def load(image: "Any", arena: "Any") -> "Any":
    """The engine; its feeder; its kernels' name, weights and what to close; its RAM, cores and labels; and
    the names, shapes, types, scales and zero points of its inputs and of its outputs."""
    # An ESP32, or any Xtensa core, never frees machine code, so there it must not be loaded twice.
    is_kept = sys.platform[:3] == "esp" or getattr(sys.implementation, "_mpy", 0) >> 10 & 15 in (9, 10)
    kernels = None
    try:
        kernels = _import_kernels(image["kernels"], image["folder"])
        return _assemble(image, arena, kernels, image["kernels"] if IS_MICROPYTHON and not is_kept else "")
    except Exception as error:
        if image["file"]:
            image["file"].close()
        if not isinstance(error, MemoryError):
            raise
    # These two are not among the other messages, for which there may be no room.
    collect()
    if is_kept and not kernels and _free() > image["ram"]:
        raise MemoryError("no RAM that can run code is left: soft-reset, and load models before Wi-Fi starts")
    block = image["paged_bytes"] if image["is_paged"] else max(image["size"], image["arena_bytes"])
    raise MemoryError(
        "the model needs %d bytes of RAM, %d in one block: load it sooner, or flash it with --ram"
        % (image["ram"], block)
    )
