"""Tells whether a page that was read is the one that was compiled, where no kernel does."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STRIDE = 61
"""A filesystem reuses whole sectors, so a few bytes of each show that it has."""


def fingerprint(page: "Any", size: int, stride: int = STRIDE) -> int:
    total = 0
    while size > 0:
        total = (total * 33 + page[size - 1]) & 0xFFFFFF
        size -= stride
    return total


def _coarse_fingerprint(page: "Any", size: int) -> int:
    """For an image of format 1, whose kernels are too quick to wait for the other."""
    return fingerprint(page, size, 251)


def watch(model: "Any") -> None:
    """Has its pages checked in Python. Format 1 has no fingerprints, so they are taken now."""
    model._fingerprint = fingerprint
    if model._prints is None:
        table = model._table
        model._fingerprint, model._prints = _coarse_fingerprint, table[: len(table) // 3]
        for step in range(len(model._prints)):
            place, window, size = table[3 * step : 3 * step + 3]
            if size:
                model._file.seek(4 * place)
                model._file.readinto(model._windows[window][:size])
                model._prints[step] = _coarse_fingerprint(model._windows[window], size)
