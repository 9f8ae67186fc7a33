"""Bilinear resizing."""

from arenite.kernels.element_types import INT8, INT16, typed
from arenite.kernels.lang import Int32Ptr, Static, UInt8Ptr, opaque, unrolled

FRACTION_BITS = 10
_ONE = 1 << FRACTION_BITS
_HALF = _ONE * _ONE // 2
COARSE_BITS = 4
"""With fractions of so few bits, four weighted bytes add up within half a word."""
_TOP_BITS = -0x7F7F7F80
_EVEN_BYTES = 0x00FF00FF
_EACH_HALF = 0x00010001


def _blend(near: int, far: int, fraction: int) -> int:
    return (near << FRACTION_BITS) + (far - near) * fraction


def _blend_and_round(top: int, bottom: int, fraction: int, kind: int) -> int:
    """Halves round away from zero."""
    if kind != INT16:
        total = _blend(top, bottom, fraction)
        return (total + _HALF + (total >> 31)) >> (2 * FRACTION_BITS)
    # The total has 36 bits, so its lowest ten are blended apart.
    high = _blend(top >> FRACTION_BITS, bottom >> FRACTION_BITS, fraction)
    low = _blend(top & (_ONE - 1), bottom & (_ONE - 1), fraction)
    sign = (high + (low >> FRACTION_BITS)) >> 31
    return (high + ((low + _HALF + sign) >> FRACTION_BITS)) >> FRACTION_BITS


def _rounded_halves(totals: int, kind: int) -> int:
    """To the upper byte of each. An int8 total is 2**15 too high, so a negative one has no top bit."""
    if kind == INT8:
        return totals + 127 * _EACH_HALF + (totals >> 15 & _EACH_HALF)
    return totals + 128 * _EACH_HALF


def _blend_words(
    corners: list[Int32Ptr], out: Int32Ptr, count: int, across: int, down: int, kind: int
) -> None:
    """Four channels at a time, as two pairs. The corners are the upper two, and then the lower."""
    whole, even_bytes = 1 << COARSE_BITS, opaque(_EVEN_BYTES)
    up, back = whole - down, whole - across
    weights = up * back, up * across, down * back, down * across
    flip = _TOP_BITS if kind == INT8 else 0
    for i in range(count):
        both, odd = 0, 0
        for corner in unrolled(4):
            word = corners[corner][i] ^ flip
            both += word * weights[corner]
            odd += (word >> 8 & even_bytes) * weights[corner]
        even = _rounded_halves(both - (odd << 8), kind) >> 8 & even_bytes
        out[i] = (even | _rounded_halves(odd, kind) & ~even_bytes) ^ flip


def resize_bilinear(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    origin: int,
    rows: Int32Ptr,
    height: int,
    columns: Int32Ptr,
    width: int,
    depth: int,
    kind: Static,
    by_words: Static,
) -> None:
    """Each output row and column has three words: its two neighbours' offsets, and the second's weight.

    Offsets are in elements, and `src` is at the offset `origin`. `by_words` is for whole words of bytes,
    where every weight has at most COARSE_BITS.
    """
    image = typed(src, kind) - origin
    out = typed(dst, kind)
    for _y in range(height):
        below = rows[1] - rows[0]
        down = rows[2]
        for x in range(width):
            left = image + rows[0] + columns[3 * x]
            right = image + rows[0] + columns[3 * x + 1]
            across = columns[3 * x + 2]
            if by_words:
                corners = [Int32Ptr(each) for each in (left, right, left + below, right + below)]
                coarser = FRACTION_BITS - COARSE_BITS
                _blend_words(corners, Int32Ptr(out), depth >> 2, across >> coarser, down >> coarser, kind)
            else:
                for channel in range(depth):
                    top = _blend(left[channel], right[channel], across)
                    bottom = _blend(left[below + channel], right[below + channel], across)
                    out[channel] = _blend_and_round(top, bottom, down, kind)
            out += depth
        rows += 3
