"""Where a filter falls on a feature map, along one axis."""

from bisect import bisect_left
from dataclasses import dataclass

from arenite_host.graph.graph import Operator


@dataclass(frozen=True)
class Sliding:
    size: int
    """Of the map that the filter slides over."""
    taps: int
    stride: int
    dilation: int
    is_same: bool

    @property
    def _extent(self) -> int:
        return self.dilation * (self.taps - 1) + 1

    @property
    def count(self) -> int:
        """ComputeOutSize."""
        return max((self.size + self.stride - (1 if self.is_same else self._extent)) // self.stride, 0)

    @property
    def padding(self) -> int:
        """Before the first element. An odd total leaves the extra at the end."""
        return max(self.stride * (self.count - 1) + self._extent - self.size, 0) >> 1

    def covered(self, place: int) -> slice:
        """The elements under an undilated filter."""
        start = place * self.stride - self.padding
        return slice(max(start, 0), min(start + self.taps, self.size))

    def meetings(self, tap: int, count: int) -> tuple[slice, slice]:
        """Of `count` places of the filter, those where this tap is on the map, and where on it."""
        offset = tap * self.dilation - self.padding
        landings = range(offset, offset + count * self.stride, self.stride)
        first, stop = bisect_left(landings, 0), bisect_left(landings, self.size)
        inside = landings[first:stop]
        return slice(first, stop), slice(inside.start, inside.stop, self.stride) if inside else slice(0)


def sliding(op: Operator, shape: tuple[int, ...], taps: tuple[int, ...]) -> list[Sliding]:
    """Down and across a map of this shape."""
    options = op.options
    return [
        Sliding(
            size,
            count,
            options[f"stride_{axis}"],
            options.get(f"dilation_{axis}_factor", 1),
            options["padding"] == "SAME",
        )
        for size, count, axis in zip(shape[1:3], taps, "hw", strict=True)
    ]
