"""Where a filter falls on a feature map, along one axis."""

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
        inside = [place for place in range(count) if 0 <= place * self.stride + offset < self.size]
        if not inside:
            return slice(0), slice(0)
        first, last = inside[0], inside[-1]
        return slice(first, last + 1), slice(
            first * self.stride + offset, last * self.stride + offset + 1, self.stride
        )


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
