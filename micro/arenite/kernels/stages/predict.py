"""The work behind `predict`, `top` and `set_pixels`, and the check on a page that has been read."""

from arenite.kernels.element_types import typed
from arenite.kernels.lang import (
    Int8Ptr,
    Int16Ptr,
    Int32Ptr,
    Static,
    UInt8Ptr,
    UInt16Ptr,
    is_below,
    misalignment,
    unrolled,
)
from arenite.kernels.softfloat.float32 import INFINITY, MAGNITUDE, ordered
from arenite.kernels.softfloat.reals import (
    FLOAT32,
    Limits,
    Number,
    Scale,
    nearest_float,
    of_float,
    steps_of,
    steps_of_short,
)
from arenite.kernels.stages.caller import ARGUMENT, COUNT, RESULT, buffer_of

_SINGLE, _UNSIGNED, _SIGNED = range(3)
"""What the caller's buffer holds, as `arenite.inputs` numbers them."""


def _read_integer(src: UInt8Ptr, source: int, width: int) -> int:
    if width == 1:
        value = src[0] if source == _UNSIGNED else Int8Ptr(src)[0]
    elif width == 2:
        value = UInt16Ptr(src)[0] if source == _UNSIGNED else Int16Ptr(src)[0]
    else:
        value = Int32Ptr(src)[0]
    return value


def write_reals(caller: Int32Ptr, dst: UInt8Ptr, kind: Static, scale: Scale, limits: Limits) -> None:
    """Stores COUNT values. The argument is 256 * the first one's position + 16 * their width + their type.

    The result is how many were clipped. It is -1 after a NaN, or an integer that must come as a float.
    """
    width = abs(kind) if kind != FLOAT32 else 4
    source, step = caller[ARGUMENT] & 15, caller[ARGUMENT] >> 4 & 15
    dst += (caller[ARGUMENT] >> 8) * width
    end = dst + caller[COUNT] * width
    src = buffer_of(caller)
    while dst != end:
        if kind == FLOAT32:
            if source != _SINGLE:
                caller[RESULT] = -1
                return
            value = Int32Ptr(src)[0]
            if ordered(value) < limits.low or ordered(value) > limits.high:
                caller[RESULT] += 1
        else:
            if source == _SINGLE:
                sign = Int32Ptr(src)[0]
                steps = -1 if sign & MAGNITUDE > INFINITY else steps_of(of_float(sign), scale)
            else:
                sign = _read_integer(src, source, step)
                steps = steps_of_short(abs(sign), scale, 8 * width)
            if steps < 0:
                caller[RESULT] = -1
                return
            value = scale.zero_point - steps if sign < 0 else scale.zero_point + steps
            if is_below(limits.high - limits.low, value - limits.low):
                value = limits.low if value < limits.low else limits.high
                caller[RESULT] += 1
        typed(dst, kind)[0] = value
        src, dst = src + step, dst + width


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
            bits = nearest_float(Number(bits, top, power))
        dst[i] = bits


def _score(src: UInt8Ptr, kind: int, position: int) -> int:
    value = typed(src, kind)[position]
    return ordered(value) + (value < 0) if kind == FLOAT32 else value  # So that -0 ties with 0.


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
    if misalignment(src) == 0:
        blocks_end = src + (count & -8)
        while src != blocks_end:
            for i in unrolled(2):
                Int32Ptr(dst)[i] = Int32Ptr(src)[i] ^ flip
            src, dst = src + 8, dst + 8
    while src != end:
        dst[0] = src[0] ^ flip
        src, dst = src + 1, dst + 1


def fingerprint(caller: Int32Ptr, stride: int) -> None:
    """As `arenite.plain.fingerprint`."""
    src = buffer_of(caller)
    total = 0
    at = caller[COUNT] - 1
    while at >= 0:
        total = total * 33 + src[at]
        at -= stride
    caller[RESULT] = total & 0xFFFFFF
