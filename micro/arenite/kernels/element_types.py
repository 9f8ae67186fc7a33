"""For kernels that serve several element types, chosen by a `Static` parameter."""

from arenite.kernels.lang import Int8Ptr, Int16Ptr, Int32Ptr, Pointer, UInt8Ptr

# The width in bytes, negated when the type is unsigned.
UINT8, INT8, INT16 = -1, 1, 2
FLOAT32 = 4
"""Read as its bits, by a kernel that takes no int32."""


def typed(pointer: Pointer, kind: int) -> Pointer:
    if kind == UINT8:
        return UInt8Ptr(pointer)
    if kind == INT8:
        return Int8Ptr(pointer)
    if kind == INT16:
        return Int16Ptr(pointer)
    return Int32Ptr(pointer)
