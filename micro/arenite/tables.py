"""Reads an image's tables into a model that has its arena. docs/image-format.md gives the layout."""

import struct
from array import array

from arenite.interpreter import tidy, unload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from arenite.model import Model

TENSOR = "<IIfi8sB"


def _read(file: "Any", layout: str) -> "Any":
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _strings(file: "Any", count: int) -> "list[str]":
    strings = [""] * count
    for i in range(count):
        strings[i] = file.read(_read(file, "<H")[0]).decode()
        if i % 16 == 15:
            tidy()
    return strings


def _words(file: "Any", each: int = 1) -> "Any":
    return array("i", file.read(4 * each * _read(file, "<I")[0]))


def _tensors(model: "Model", file: "Any", side: str, count: int) -> None:
    rows = []
    for i in range(count):
        if i & 1:
            tidy()
        address, size, scale, zero_point, dtype, rank = _read(file, TENSOR)
        view = model._arena[address : address + size]
        rows.append((view, _read(file, "<%dI" % rank), dtype.rstrip(b"\0").decode(), scale, zero_point))
    for at, name in enumerate(("_%ss", "%s_shape", "%s_dtype", "%s_scale", "%s_zero_point")):
        setattr(model, name % side, tuple(row[at] for row in rows))


def _prepare_paging(model: "Model", image: "dict[str, Any]") -> None:
    table = model._table
    model._windows = windows = {}
    for at in range(1, len(table), 3):
        if table[at + 1] and table[at] not in windows:
            windows[table[at]] = model._arena[4 * table[at] :]
    model._prints = None
    if image["data"] is None:  # It is a file, which may be replaced.
        model._stamp, model._seen = image["stamp"], bytearray(4)
        model._prints = _words(image["file"]) if image["version"] > 1 else None
        if "fingerprint" in model._facts and model._lend and model._lend(model._block, model._arena):
            model._check = model._block_base + 1 + model._facts["fingerprint"][0]
        else:
            from arenite.paging import watch

            watch(model)


def describe(model: "Model", image: "dict[str, Any]") -> None:
    unload("tables")
    file, kernels = image["file"], model._kernels
    inputs, outputs, labels, messages = image["counts"]
    model.ram, model._steps, model._fault_address = image["ram"], image["steps"], image["fault_address"]
    model._status = 0
    model._run, model._lend = kernels.run, getattr(kernels, "lend", None)
    file.seek(image["tables_start"])
    _tensors(model, file, "input", inputs)
    _tensors(model, file, "output", outputs)
    model._layouts = ["%ds" % len(view) for view in model._inputs]
    model.labels, model._messages = _strings(file, labels), _strings(file, messages)
    model._table = _words(file, 3)
    model.input_name, model.output_name, model._facts = ("",) * inputs, ("",) * outputs, {}
    if image["version"] > 1:
        model.input_name, model.output_name = tuple(_strings(file, inputs)), tuple(_strings(file, outputs))
        for _ in range(_read(file, "<I")[0]):
            (name,) = _strings(file, 1)
            model._facts[name] = tuple(_words(file))
        model._block = _words(file)
        # Less one, as a jump gives one more than its place.
        model._block_base = kernels.address(model._block) - 1 if model._lend else 0
    if "lanes" in model._facts:
        from arenite.cores import Lanes

        model._lanes = lanes = Lanes(model._run)
        model._run, model.cores = lanes.run, lanes.cores
    starts = model._facts.get("pixels") if model._lend else None
    model._pixels = [
        (len(view), starts[i] and starts[i] + 1 + model._block_base if starts else 0)
        for i, view in enumerate(model._inputs)
    ]
    if model._file:
        _prepare_paging(model, image)
    else:
        file.close()
