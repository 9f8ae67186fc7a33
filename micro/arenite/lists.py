"""Lets a kernel read lists where they lie, on firmware that is seen to lay them out as it expects.

Bytecode takes over 250 instructions to hand it one number from a flat list, and twice that from a nested one.
"""

import sys
from array import array

from arenite.interpreter import unload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WORDS = 22


def _is_as_expected(words: "Any") -> bool:
    """Each address is followed only once what leads to it has been found right."""

    def holds(at: int, *wanted: "int | None") -> bool:
        return all(each is None or words[at + 4 * i] & 0xFFFFFFFF == each for i, each in enumerate(wanted))

    number = 1.5
    inner = (7, number)
    outer = [inner, -2, 0]
    shorts = array("h", [0])
    return (
        holds(id(inner), id(tuple), 2, 15, id(number))
        and holds(id(outer), id(list), None, 3)
        and holds(words[id(outer) + 12], id(inner), 0xFFFFFFFD, 1)
        and holds(id(number), id(float), 0x3FC00000)
        and words[id(shorts) + 4] & 255 == ord("h")
    )


def walk_for(address: "Any") -> "tuple[Any, Any]":
    """The kernel's buffer, and memory by words; or two Nones.

    The buffer has its own address, and those of three types. Then come the top of its stack, the object
    to read, and the stack: pairs of the next item's address and how many items are left.
    """
    unload("lists")
    try:
        mem32 = __import__("machine").mem32
    except (ImportError, AttributeError):
        return None, None
    # Where a float is no object, or has double precision, it is not where `id` says.
    if sys.maxsize != 0x7FFFFFFF or 1 + 2.0**-23 == 1 or 1 + 2.0**-30 > 1 or not _is_as_expected(mem32):
        return None, None
    walk = array("I", bytes(4 * _WORDS))
    walk[0], walk[1], walk[2], walk[3] = 4 * address(walk), id(float), id(list), id(tuple)
    return walk, mem32
