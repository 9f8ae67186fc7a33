"""Where two arrays differ."""

from dataclasses import dataclass

import numpy as np

from arenite_host.graph.graph import Array


@dataclass(frozen=True)
class Mismatch:
    """How a tensor differs over one or more samples, and the first element that does."""

    output: int
    """Which of the model's outputs it is, or of the operator's."""
    count: int
    total: int
    largest_error: float
    sample: int
    element: int
    """Counted through the flattened tensor."""
    position: tuple[int, ...]
    actual: float
    expected: float

    def __str__(self) -> str:
        return (
            f"sample {self.sample}, element {self.element} at {list(self.position)} is {self.actual}, "
            f"expected {self.expected}; {self.count:,} of {self.total:,} values differ, "
            f"by at most {self.largest_error}"
        )


def find_mismatch(
    actual: Array, expected: Array, tolerance: float = 0, output: int = 0, first_sample: int = 0
) -> Mismatch | None:
    """Both have a leading sample axis. With no tolerance every bit counts, in floats too."""
    bits = f"u{actual.dtype.itemsize}"
    found, wanted = actual.ravel(), expected.ravel()
    places = np.flatnonzero(found.view(bits) != wanted.view(bits))
    errors = _distance(found[places], wanted[places])
    if tolerance:
        beyond = ~(errors <= tolerance)
        places, errors = places[beyond], errors[beyond]
    if not len(places):
        return None
    first = int(places[0])
    sample, element = divmod(first, actual[0].size)
    position = tuple(map(int, np.unravel_index(element, actual.shape[1:])))
    return Mismatch(
        output,
        len(places),
        actual.size,
        errors.max().item(),
        first_sample + sample,
        element,
        position,
        found[first].item(),
        wanted[first].item(),
    )


def _distance(a: Array, b: Array) -> Array:
    if a.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            return np.asarray(np.abs(a.astype(np.float64) - b))
    return np.asarray(np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64))
