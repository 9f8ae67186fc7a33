"""What an SVDF layer does after its matrix product."""

from arenite.kernels.element_types import INT16, typed
from arenite.kernels.intrinsics import odd_bytes, smlad, sxtb16
from arenite.kernels.lang import (
    Int8Ptr,
    Int16Ptr,
    Int32Ptr,
    Pointer,
    Record,
    Static,
    UInt8Ptr,
    UInt16Ptr,
    shift_right_unsigned,
    unrolled,
)
from arenite.kernels.operands import Output, stored

SIGNED, PACKED, UNSIGNED = 0, 1, 2


class Memories(Record):
    """Each filter's holds `length` values, a multiple of `block`, newest first."""

    values: UInt8Ptr
    sums: Int32Ptr
    """Only if UNSIGNED: how much each memory's sum has grown since it was reset."""
    length: int
    zero_point: int
    kind: Static
    block: Static
    layout: Static
    """PACKED takes whole words, for `smlad`. UNSIGNED has half their range added to values and weights."""


def _add_products(a: int, b: int, total: int, kind: int) -> int:
    """Of the elements of two words."""
    if kind == INT16:
        return smlad(a, b, total)
    return smlad(odd_bytes(a), odd_bytes(b), smlad(sxtb16(a), sxtb16(b), total))


def _elements(data: UInt8Ptr, memories: Memories) -> Pointer:
    if memories.layout == UNSIGNED:
        return UInt16Ptr(data) if memories.kind == INT16 else data
    return typed(data, memories.kind)


def svdf_memory(
    features: Int16Ptr,
    memories: Memories,
    weights: UInt8Ptr,
    bias: Int32Ptr,
    dst: Int8Ptr,
    count: int,
    rank: int,
    output: Output,
) -> None:
    """Push a feature into each filter's memory, and weigh the memories: `rank` filters to each unit.

    `bias` allows for the memories' zero point, and for UNSIGNED's fixed offsets.
    """
    past, weight, sums = _elements(memories.values, memories), _elements(weights, memories), memories.sums
    bits = 8 * memories.kind
    last = dst + count
    while True:
        total = bias[0]
        bias += 1
        for _ in range(rank):
            # TFLite Micro adds the zero point after it saturates, and lets the sum wrap.
            carried = (features[0] + memories.zero_point) << (32 - bits)
            features += 1
            value = carried >> (32 - bits)
            if memories.layout == UNSIGNED:
                value += 1 << (bits - 1)
                grown = sums[0] + value - past[memories.length - 1]
                sums[0] = grown
                sums += 1
                total -= grown << (bits - 1)
            end = past + memories.length
            while True:
                if memories.layout == PACKED:
                    for i in unrolled(memories.block * memories.kind // 4):
                        word = Int32Ptr(past)[i]
                        moved = (word << bits) | shift_right_unsigned(carried, 32 - bits)
                        Int32Ptr(past)[i] = moved
                        total = _add_products(moved, Int32Ptr(weight)[i], total, memories.kind)
                        carried = word
                else:
                    for i in unrolled(memories.block):
                        older = past[i]
                        past[i] = value
                        total += value * weight[i]
                        value = older
                past += memories.block
                weight += memories.block
                if past == end:
                    break
        dst[0] = stored(total, output)
        dst += 1
        if dst == last:
            break
