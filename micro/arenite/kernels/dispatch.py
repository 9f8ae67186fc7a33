"""The way into a module of kernels. A call from bytecode costs over a thousand instructions, and this ten."""

from arenite.kernels.lang import Int32Ptr, UInt8Ptr, call_kernel


def run(arena: UInt8Ptr, record: Int32Ptr) -> int:
    """Walks a step's records. The first word of each has its size above its kernel's number.

    A word with no kernel is given back: 0 at the end, and less at the start of a step that has two lanes.
    """
    header = record[0]
    while header & 0xFFFF:
        status = call_kernel(header & 0xFFFF, arena, record)
        if status:
            return status
        record = Int32Ptr(UInt8Ptr(record) + (header >> 16))
        header = record[0]
    return header
