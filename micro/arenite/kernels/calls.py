"""The work behind `predict`, `top` and `set_pixels`, and the check on a page that has been read.

A real number is a sign, a word `top` whose highest bit is set, and a `power`: top * 2**(power - 31).
"""

from arenite.kernels.caller import ARGUMENT, COUNT, RESULT, buffer_of, consume
from arenite.kernels.element_types import typed
from arenite.kernels.lang import (
    Int8Ptr,
    Int16Ptr,
    Int32Ptr,
    Record,
    Static,
    UInt8Ptr,
    UInt16Ptr,
    is_below,
    misalignment,
    shift_right_unsigned,
    unrolled,
)
from arenite.kernels.soft_float import INFINITY, MAGNITUDE, SIGN

FLOAT32 = 0
"""As a kind of element, beside those of `element_types`."""
_SINGLE, _DOUBLE, _INT8, _UINT8, _INT16, _UINT16, _INT32 = range(7)
"""An array's type, as `arenite.real` numbers them. The last is uint32."""
_MOST_BYTES = 4096
"""Of the caller's buffer in one step."""
_NOTHING = -1000
"""The power of zero."""


class Scale(Record):
    mantissa: int
    """From 2**23 to 2**24."""
    power: int
    zero_point: int


class Limits(Record):
    """What an input holds without clipping: stored values, or for floats, `_key`s."""

    low: int
    high: int


def _rounded(top: int, power: int) -> tuple[int, int]:
    """To a float32's 24 bits, with ties to even."""
    top = (top + 0x7F + (top >> 8 & 1)) & -256
    if top >= 0:
        top, power = SIGN, power + 1
    return top, power


def _float_bits(sign: int, top: int, power: int) -> int:
    return (sign & SIGN) | (((power + 126) << 23) + shift_right_unsigned(top, 8))


def _key(bits: int) -> int:
    """An integer that compares as the float does, with both zeros equal."""
    return SIGN - bits if bits < 0 else bits


def _read_real(src: UInt8Ptr, source: int) -> tuple[int, int, int, UInt8Ptr]:
    """The sign, top and power of an array's item, rounded to a float32; and the next item."""
    if source == _SINGLE:
        sign = Int32Ptr(src)[0]
        top, power = sign << 8 | SIGN, (sign >> 23 & 0xFF) - 127
        src += 4
    else:
        if source == _DOUBLE:
            low, sign = Int32Ptr(src)[0], Int32Ptr(src)[1]
            top = sign << 11 | shift_right_unsigned(low, 21) | SIGN | (low << 11 != 0)
            power = (sign >> 20 & 0x7FF) - 1023
            src += 8
        else:
            if source <= _UINT8:
                sign = src[0] if source == _UINT8 else Int8Ptr(src)[0]
                src += 1
            elif source <= _UINT16:
                sign = UInt16Ptr(src)[0] if source == _UINT16 else Int16Ptr(src)[0]
                src += 2
            else:
                sign = Int32Ptr(src)[0]
                src += 4
            top, power = sign, 31
            if source > _INT32:
                sign = 0
            if sign < 0:
                top = -top
            for step in unrolled(5):
                if shift_right_unsigned(top, 32 - (16 >> step)) == 0:
                    top, power = top << (16 >> step), power - (16 >> step)
            if top == 0:
                power = _NOTHING
        if top << 24:
            top, power = _rounded(top, power)
    return sign, top, power, src


def _steps(top: int, shift: int, divisor: int, reciprocal: int) -> int:
    """(top >> 8) * 2**(shift - 1) / divisor, rounded to a float32 and then to a whole number.

    A short product falls a little below the quotient, and the remainder, which is exact, mends it.
    """
    mantissa = shift_right_unsigned(top, 8)
    halves = shift_right_unsigned(shift_right_unsigned(top, 16) * reciprocal, 31 - shift)
    slack = divisor >> (24 - shift)
    if mantissa < divisor:
        slack >>= 1
    rest = (mantissa << shift) - halves * divisor + slack
    while rest >= divisor:
        rest -= divisor
        halves += 1
    return (halves + 1) >> 1


def quantised(sign: int, top: int, power: int, scale: Scale, reciprocal: int) -> int:
    """Not clipped, though right only to 16 bits. `reciprocal` is 2**39 // scale.mantissa."""
    shift = power - (scale.power - 1)
    steps = 1 << 17 if shift > 0 else 0
    if is_below(shift, 18):
        steps = _steps(top, shift, scale.mantissa, reciprocal)
    return scale.zero_point - steps if sign < 0 else scale.zero_point + steps


def write_reals(
    caller: Int32Ptr, dst: UInt8Ptr, kind: Static, scale: Scale, reciprocal: int, limits: Limits, again: int
) -> int:
    """Stores an array's items. The argument is 8 times the first one's position, plus the array's type.

    The result is how many were clipped, or -1 at a NaN.
    """
    source = caller[ARGUMENT] & 7
    count = min(caller[COUNT], _MOST_BYTES)
    src = buffer_of(caller)
    end = src + count
    consume(caller, count)
    while src != end:
        sign, top, power, after = _read_real(src, source)
        src = after
        if kind == FLOAT32:
            value = _float_bits(sign, top, power)
            if power < -126:
                value = sign & SIGN
            if power > 127 and (top == SIGN or (source == _DOUBLE and power < 1024)):
                value = sign & SIGN | INFINITY
            elif power > 127:
                value = MAGNITUDE
            if _key(value) < limits.low or _key(value) > limits.high:
                caller[RESULT] += 1
        else:
            value = quantised(sign, top, power, scale, reciprocal)
            if is_below(limits.high - limits.low, value - limits.low):
                if top != SIGN and power == (1024 if source else 128):
                    caller[RESULT] = -1
                    return 0
                value = limits.low if value < limits.low else limits.high
                caller[RESULT] += 1
        position = caller[ARGUMENT]
        typed(dst, kind)[position >> 3] = value
        caller[ARGUMENT] = position + 8
    return again if caller[COUNT] else 0


def read_reals(caller: Int32Ptr, src: UInt8Ptr, kind: Static, scale: Scale) -> None:
    """Fills an array of floats, each rounded once."""
    dst = Int32Ptr(buffer_of(caller))
    for i in range(caller[COUNT] >> 2):
        bits = typed(src, kind)[i] - scale.zero_point
        if bits:
            steps, power = abs(bits) << (16 - 8 * abs(kind)), scale.power + 8 * abs(kind)
            while steps < 0x8000:
                steps, power = steps << 1, power - 1
            low = steps * (scale.mantissa & 0xFF)
            top = (steps * (scale.mantissa >> 8) + (low >> 8)) | (low << 24 != 0)
            if top >= 0:
                top, power = top << 1, power - 1
            top, power = _rounded(top, power)
            bits = _float_bits(bits, top, power)
        dst[i] = bits


def _score(src: UInt8Ptr, kind: int, position: int) -> int:
    value = typed(src, kind)[position]
    return _key(value) if kind == FLOAT32 else value


def rank(caller: Int32Ptr, src: UInt8Ptr, kind: Static, count: int) -> None:
    """Fills an array of 1 to `count` words with the positions of the best scores, the earliest of equals."""
    best = Int32Ptr(buffer_of(caller))
    last = (caller[COUNT] >> 2) - 1
    worst = 0
    for position in range(count):
        score = _score(src, kind, position)
        if score > worst or position <= last:
            at = min(position, last)
            while at and _score(src, kind, best[at - 1]) < score:
                best[at] = best[at - 1]
                at -= 1
            best[at] = position
            worst = _score(src, kind, best[min(position, last)])


def write_pixels(caller: Int32Ptr, dst: UInt8Ptr, count: int, flip: int) -> None:
    """The caller has `count` bytes. `flip` has the bits to flip in each of four."""
    src = buffer_of(caller)
    end = src + count
    blocks_end = src + (count & -8)
    if misalignment(src) == 0:
        while src != blocks_end:
            for i in unrolled(2):
                Int32Ptr(dst)[i] = Int32Ptr(src)[i] ^ flip
            src, dst = src + 8, dst + 8
    while src != blocks_end:
        for i in unrolled(8):
            dst[i] = src[i] ^ flip
        src, dst = src + 8, dst + 8
    while src != end:
        dst[0] = src[0] ^ flip
        src, dst = src + 1, dst + 1


def fingerprint(caller: Int32Ptr, stride: int) -> None:
    """As `arenite.paging.fingerprint`."""
    src = buffer_of(caller)
    total = 0
    at = caller[COUNT] - 1
    while at >= 0:
        total = total * 33 + src[at]
        at -= stride
    caller[RESULT] = total & 0xFFFFFF
