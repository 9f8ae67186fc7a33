"""What is kept of the past, and whether the present repeats it."""

from arenite.kernels.basic import copy_bytes
from arenite.kernels.lang import Record, UInt8Ptr

DIFFERS, DEPTH = 0, 1
"""The bytes of a verdict."""


class History(Record):
    """The latest `size` bytes, oldest first, of something that moves on by `step` bytes."""

    data: UInt8Ptr
    size: int
    step: int


def make_room(history: History) -> None:
    copy_bytes(history.data + history.step, history.data, history.size - history.step)


def compare_with_past(
    present: UInt8Ptr, past: UInt8Ptr, count: int, depth: UInt8Ptr, needed: int, verdict: UInt8Ptr
) -> None:
    """`depth` is how many inferences the histories hold, and `past` is good only if that is as `needed`.

    It is cleared, so that an inference that is cut short leaves them empty. The verdict has its next value.
    """
    differs = int(depth[0] < needed)
    for i in range(count):
        differs |= present[i] ^ past[i]
    verdict[DIFFERS] = differs
    verdict[DEPTH] = min(depth[0] + 1, needed)
    depth[0] = 0
