"""Copies that rearrange elements of any type. Sizes, strides and offsets are in bytes."""

from arenite.kernels.element_types import typed
from arenite.kernels.lang import Int32Ptr, Record, Static, UInt8Ptr, is_below, unrolled


def _move(src: UInt8Ptr, dst: UInt8Ptr, unit: int, burst: int) -> None:
    kind = -1 if unit == 1 else unit
    source = typed(src, kind)
    target = typed(dst, kind)
    for i in unrolled(burst):
        target[i] = source[i]


def _move_piece(src: UInt8Ptr, dst: UInt8Ptr, size: int, unit: int) -> None:
    end = dst + size
    while dst != end:
        _move(src, dst, unit, 1)
        src += unit
        dst += unit


class Loop(Record):
    length: int
    src_step: int
    dst_step: int


def copy_strided(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    first: int,
    blocks: Loop,
    planes: Loop,
    rows: Loop,
    moves: Loop,
    unit: Static,
    burst: Static,
) -> None:
    """Four nested loops round a move of `burst` aligned units of 1, 2 or 4 bytes.

    Reading starts at `src + first`, so that source steps may be negative. `moves.dst_step` is positive.
    """
    src += first
    span = moves.length * moves.dst_step
    for _block in range(blocks.length):
        for _plane in range(planes.length):
            for _row in range(rows.length):
                end = dst + span
                while True:
                    _move(src, dst, unit, burst)
                    src += moves.src_step
                    dst += moves.dst_step
                    if dst == end:
                        break
                src += rows.src_step - moves.length * moves.src_step
                dst += rows.dst_step - span
            src += planes.src_step - rows.length * rows.src_step
            dst += planes.dst_step - rows.length * rows.dst_step
        src += blocks.src_step - planes.length * planes.src_step
        dst += blocks.dst_step - planes.length * planes.dst_step


def gather(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    offsets: Int32Ptr,
    count: int,
    size: int,
    repeats: int,
    step: int,
    unit: Static,
    scatters: Static,
) -> None:
    """Pack the pieces of `size` bytes at `count` offsets in `src`; repeat that, `step` further on each time.

    If it `scatters`, the offsets and the step are in `dst`, and `src` is packed.
    """
    for _repeat in range(repeats):
        for i in range(count):
            if scatters:
                _move_piece(src, dst + offsets[i], size, unit)
                src += size
            else:
                _move_piece(src + offsets[i], dst, size, unit)
                dst += size
        if scatters:
            dst += step
        else:
            src += step


def gather_part(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    offsets: Int32Ptr,
    count: int,
    size: int,
    first: int,
    span: int,
    unit: Static,
) -> None:
    """`gather`, where `src` is the `span` bytes of a table from `first` on. Other pieces are left alone."""
    for i in range(count):
        if is_below(offsets[i] - first, span):
            _move_piece(src + (offsets[i] - first), dst, size, unit)
        dst += size
