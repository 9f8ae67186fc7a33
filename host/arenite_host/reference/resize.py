"""RESIZE_NEAREST_NEIGHBOR and RESIZE_BILINEAR."""

import math

from arenite_host.graph.graph import Array, Operator
from arenite_host.reference.floats import f32
from arenite_host.reference.integers import halve, nearest, wide
from arenite_host.reference.interpreter import References

_ONE = 1024


def _spans(op: Operator, old: int, new: int) -> tuple[int, int]:
    inset = int(bool(op.options["align_corners"]) and new > 1)
    return old - inset, new - inset


def _nearest_neighbour(op: Operator, x: Array, size: Array) -> Array:
    offset = f32(0.5 if op.options["half_pixel_centers"] else 0)
    for axis, new in enumerate(size.ravel().tolist(), 1):
        source, result = _spans(op, x.shape[axis], new)
        places = [(f32(i) + offset) * (f32(source) / f32(result)) for i in range(new)]
        whole = [
            int(nearest(place)) if op.options["align_corners"] else math.floor(place) for place in places
        ]
        x = x.take(whole, axis, mode="clip")
    return x


def _bilinear(op: Operator, x: Array, size: Array) -> Array:
    x = wide(x)
    for axis, new in enumerate(size.ravel().tolist(), 1):
        source, result = _spans(op, x.shape[axis], new)
        pace = (source * _ONE + result // 2) // result
        start = pace // 2 - _ONE // 2 if op.options["half_pixel_centers"] else 0
        before, past = wide([divmod(start + i * pace, _ONE) for i in range(new)]).T
        near, far = (x.take(before + step, axis, mode="clip") for step in (0, 1))
        x = near * _ONE + (far - near) * past.reshape(new, *(1,) * (3 - axis))
    return halve(x, 20)


REFERENCES: References = {"RESIZE_NEAREST_NEIGHBOR": _nearest_neighbour, "RESIZE_BILINEAR": _bilinear}
