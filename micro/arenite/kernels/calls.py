"""The work behind `predict`, `top` and `set_pixels`, and the check on a page that has been read."""

from arenite.kernels.caller import ARGUMENT, COUNT, RESULT, buffer_of
from arenite.kernels.element_types import typed
from arenite.kernels.float32 import INFINITY, MAGNITUDE, SIGN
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
from arenite.kernels.reals import (
    FLOAT32,
    NOTHING,
    Limits,
    Number,
    Scale,
    float_bits,
    float_key,
    of_float,
    rounded,
    steps_of,
    steps_of_short,
)

_SINGLE, _UNSIGNED, _SIGNED, _DOUBLE, _OBJECTS = range(5)
"""What the caller's buffer holds, as `arenite.real` numbers them."""
_ADDRESS, _FLOAT, _LIST, _TUPLE, _DEPTH, _ROOT, _STACK = range(7)
"""The words of a buffer that stands for objects, as `arenite.lists` describes them."""
_DEEPEST = 12


def _as_float(number: Number, limits: Limits, caller: Int32Ptr) -> int:
    """Counts it, if the model will clip it."""
    bits = float_bits(number)
    if number.power < -126:
        bits = number.sign & SIGN
    if number.power > 127:
        bits = MAGNITUDE if _is_nan(number, caller) else number.sign & SIGN | INFINITY
    if float_key(bits) < limits.low or float_key(bits) > limits.high:
        caller[RESULT] += 1
    return bits


def _is_nan(number: Number, caller: Int32Ptr) -> int:
    return number.power == (1024 if caller[ARGUMENT] & 15 == _DOUBLE else 128) and number.top != SIGN


def _read_integer(src: UInt8Ptr, source: int, width: int) -> Number:
    """Not normalised: `top` is its magnitude."""
    if width == 1:
        value = src[0] if source == _UNSIGNED else Int8Ptr(src)[0]
    elif width == 2:
        value = UInt16Ptr(src)[0] if source == _UNSIGNED else Int16Ptr(src)[0]
    else:
        value = Int32Ptr(src)[0] >> (source >> 2)  # A small int is twice its value, and one.
    sign = 0
    if value < 0 and source != _UNSIGNED:
        sign, value = value, -value
    return Number(sign, value, 31)


def _normalised(number: Number) -> Number:
    top, power = number.top, NOTHING
    if top:
        power = number.power
        while shift_right_unsigned(top, 24) == 0:
            top, power = top << 8, power - 8
        while top > 0:
            top, power = top << 1, power - 1
    return Number(number.sign, top, power)


def _read_double(src: Int32Ptr) -> Number:
    low, high = src[0], src[1]
    top = high << 11 | shift_right_unsigned(low, 21) | SIGN | (low << 11 != 0)
    return Number(high, top, (high >> 20 & 0x7FF) - 1023)


class _Places(Record):
    src: UInt8Ptr
    dst: UInt8Ptr


def _write_integers(
    src: UInt8Ptr, dst: UInt8Ptr, end: UInt8Ptr, caller: Int32Ptr, kind: int, scale: Scale, limits: Limits
) -> _Places:
    """A tighter loop, for an array of them. It stops at one that needs the long way."""
    source, step = caller[ARGUMENT] & 15, caller[ARGUMENT] >> 4 & 15
    while dst != end:
        number = _read_integer(src, source, step)
        steps = steps_of_short(number.top, scale, 8 * abs(kind))
        if steps < 0:
            break
        value = scale.zero_point - steps if number.sign < 0 else scale.zero_point + steps
        if is_below(limits.high - limits.low, value - limits.low):
            value = limits.low if value < limits.low else limits.high
            caller[RESULT] += 1
        typed(dst, kind)[0] = value
        src, dst = src + step, dst + abs(kind)
    return _Places(src, dst)


def write_reals(caller: Int32Ptr, dst: UInt8Ptr, kind: Static, scale: Scale, limits: Limits) -> None:
    """Stores COUNT values. The argument is 256 * the first one's position + 16 * their width + their type.

    The result is how many were clipped, or below zero after a NaN. Objects are MicroPython's own lists,
    tuples, floats and small ints: the result is -1 if there is anything else, or another count of numbers.
    """
    width = abs(kind) if kind != FLOAT32 else 4
    source, step = caller[ARGUMENT] & 15, caller[ARGUMENT] >> 4 & 15
    dst += (caller[ARGUMENT] >> 8) * width
    end = dst + caller[COUNT] * width
    src = buffer_of(caller)
    walk = Int32Ptr(src)
    while dst != end:
        if kind != FLOAT32 and is_below(source - _UNSIGNED, 2):
            reached = _write_integers(src, dst, end, caller, kind, scale, limits)
            src, dst = reached.src, reached.dst
            if dst == end:
                break
        reading = source
        if source == _OBJECTS:
            while True:
                depth = walk[_DEPTH]
                if depth < 0:
                    caller[RESULT] = -1
                    return
                level = walk + _STACK + depth
                item, left = level[0], level[1] - 1
                level[0], level[1] = item + 4, left
                if left == 0:
                    depth -= 2
                    walk[_DEPTH] = depth
                memory = UInt8Ptr(walk) - walk[_ADDRESS]
                src = memory + item
                item = Int32Ptr(src)[0]
                if item & 1:
                    break
                found = Int32Ptr(memory + item)
                kind_of = 0 if item & 2 else found[0]
                if kind_of == walk[_FLOAT]:
                    src, reading = UInt8Ptr(found + 1), _SINGLE
                    break
                if kind_of == walk[_LIST]:
                    item, left = found[3], found[2]
                elif kind_of == walk[_TUPLE]:
                    item, left = item + 8, found[1]
                else:
                    depth = _DEEPEST
                if depth >= _DEEPEST or left == 0:
                    caller[RESULT] = -1
                    return
                walk[_DEPTH] = depth + 2
                level = walk + (_STACK + 2) + depth
                level[0], level[1] = item, left
        if reading == _SINGLE:
            number = of_float(Int32Ptr(src)[0])
        else:
            if reading == _DOUBLE:
                number = _read_double(Int32Ptr(src))
            else:
                number = _normalised(_read_integer(src, reading, step))
            number = rounded(number)
        if kind == FLOAT32:
            Int32Ptr(dst)[0] = _as_float(number, limits, caller)
        else:
            steps = steps_of(number, scale)
            value = scale.zero_point - steps if number.sign < 0 else scale.zero_point + steps
            if is_below(limits.high - limits.low, value - limits.low):
                value = limits.low if value < limits.low else limits.high
                caller[RESULT] = -(1 << 29) if _is_nan(number, caller) else caller[RESULT] + 1
            typed(dst, kind)[0] = value
        src, dst = src + step, dst + width
    if source == _OBJECTS and walk[_DEPTH] >= 0:
        caller[RESULT] = -1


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
            bits = float_bits(rounded(Number(bits, top, power)))
        dst[i] = bits


def _score(src: UInt8Ptr, kind: int, position: int) -> int:
    value = typed(src, kind)[position]
    return float_key(value) if kind == FLOAT32 else value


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
