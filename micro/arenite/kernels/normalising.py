"""Softmax and its kin, over `rows` runs of `count` elements. `dst` may be `src` where their types match."""

from arenite.kernels.element_types import INT8, typed
from arenite.kernels.elementwise.tables import interpolated
from arenite.kernels.fixed_point import (
    INT32_MIN,
    Factor,
    clamp,
    doubling_high_multiply,
    inverse_square_root,
    logarithm,
    reciprocal,
    rescale,
    rounding_shift_right,
)
from arenite.kernels.intrinsics import leading_zeros, multiply_high_unsigned
from arenite.kernels.lang import (
    Int16Ptr,
    Int32Ptr,
    Pointer,
    Record,
    Static,
    UInt8Ptr,
    is_below,
    shift_right_unsigned,
    unrolled,
)
from arenite.kernels.operands import scaled

_LARGEST_SUM = -(1 << 20)
"""Unsigned, it leaves room to add one more exponential."""
LONGEST_SAFE_RUN = 8190
"""The sum of this many exponentials cannot pass that."""
_DOUBT = 1 << 16
"""The upper word of a product is less than this above the product of the upper halves."""


class Powers(Record):
    """`table[last - d]` is the exponential, in Q0, of d steps below the peak. `table[0]` serves beyond."""

    table: Int32Ptr
    last: int
    is_whole: Static
    """No two bytes are further apart than `last`."""


class Runs(Record):
    """Of bytes."""

    kind: Static
    at_once: Static
    """How many are loaded together, so that none waits for the one before."""
    may_overflow: Static
    """They are longer than LONGEST_SAFE_RUN."""


class Shares(Record):
    """How a softmax's outputs are made."""

    width: Static
    are_estimated: Static
    """A short multiply settles most of them, for a CPU with no long one."""


class _Aligned(Record):
    """The powers for one run: `table[x]` is that of the value x, from `first` up to the run's peak."""

    table: Int32Ptr
    first: int
    is_whole: Static


class _Divisor(Record):
    """A share is `power * mantissa * 2**(-32 - shift)`, rounded. The last two serve for estimates."""

    mantissa: int
    shift: int
    upper_half: int
    nudge: int


def _least(kind: int) -> int:
    return -128 if kind == INT8 else 0


def _aligned(powers: Powers, peak: int) -> _Aligned:
    return _Aligned(powers.table + (powers.last - peak), peak - powers.last, powers.is_whole)


def _power(powers: _Aligned, value: int) -> int:
    return powers.table[value if powers.is_whole else max(value, powers.first)]


def _blocks(runs: Runs) -> tuple[int, ...]:
    """A run is taken in whole blocks, and what is left a value at a time."""
    return (runs.at_once, 1) if runs.at_once > 1 else (1,)


def _peak(src: Pointer, count: int, runs: Runs) -> int:
    peak, at = _least(runs.kind), src
    for block in _blocks(runs):
        end = src + (count & -block)
        while at != end:
            for value in [at[i] for i in unrolled(block)]:
                peak = max(peak, value)
            at += block
    return peak


def _total(src: Pointer, count: int, powers: _Aligned, runs: Runs) -> int:
    """The sum in Q12 of the exponentials of each byte less the largest."""
    total, at = 0, src
    for block in _blocks(runs):
        end = src + (count & -block)
        while at != end:
            values = [at[i] for i in unrolled(block)]
            for power in [_power(powers, value) for value in values]:
                total += shift_right_unsigned(power + (1 << 11), 12)
                if runs.may_overflow and is_below(_LARGEST_SUM, total):
                    total = _LARGEST_SUM
            at += block
    return total


def _divisor(total: int, bits: int) -> _Divisor:
    inverse = reciprocal(total)
    mantissa, shift = inverse.mantissa, 42 - bits - inverse.zeros
    if shift > 30:  # Every share rounds to nothing.
        mantissa, shift = 0, 30
    return _Divisor(mantissa, shift, mantissa >> 16, 1 << shift - 1)


def _exact_share(power: int, by: _Divisor) -> int:
    """TFLite's doubling multiply and rounding shift, which are simpler for values that are not negative."""
    doubled = multiply_high_unsigned(power << 1, by.mantissa << 1) + 1
    return (shift_right_unsigned(doubled, by.shift + 1) + 1) >> 1


def _share(power: int, by: _Divisor, shares: Shares) -> int:
    if not shares.are_estimated:
        return _exact_share(power, by)
    estimate = (power >> 16) * by.upper_half + by.nudge
    share = estimate >> by.shift
    if share != (estimate + _DOUBT) >> by.shift:
        share = _exact_share(power, by)
    return share


def softmax_8(
    src: UInt8Ptr, dst: UInt8Ptr, rows: int, count: int, powers: Powers, runs: Runs, shares: Shares
) -> None:
    bits = 8 * shares.width
    at, out = typed(src, runs.kind), typed(dst, shares.width)
    for _ in range(rows):
        aligned = _aligned(powers, _peak(at, count, runs))
        by, end = _divisor(_total(at, count, aligned, runs), bits), at + count
        while at != end:
            share = min(_share(_power(aligned, at[0]), by, shares), (1 << bits) - 1)
            out[0] = share + (_least(runs.kind) << bits - 8)
            at += 1
            out += 1


def softmax_16(
    src: Int16Ptr, dst: Int16Ptr, rows: int, count: int, factor: Factor, powers: Int16Ptr, inverses: Int16Ptr
) -> None:
    """The tables are of exp(x) from -10 to 0, and of 1 / x from 1 to 2."""
    for _ in range(rows):
        peak = -32768
        for i in range(count):
            peak = max(peak, src[i])
        total = 0
        for i in range(count):
            position = clamp(scaled(src[i] - peak, factor) + 32767, -32768, 32767)
            dst[i] = interpolated(position, powers)
            total += dst[i]
        zeros = leading_zeros(total)
        position = shift_right_unsigned((total << (zeros - 1)) + (1 << 13), 14) - (3 << 15)
        inverse = interpolated(min(position, 32767), inverses)
        for i in range(count):
            dst[i] = min((((dst[i] * inverse) >> (30 - zeros)) + 1) >> 1, 32767)
        src += count
        dst += count


def log_softmax_8(
    src: UInt8Ptr,
    dst: UInt8Ptr,
    rows: int,
    count: int,
    powers: Powers,
    runs: Runs,
    radius: int,
    to_q5: Factor,
    back: Factor,
) -> None:
    """`to_q5` serves for up to `radius` steps of the input."""
    values = typed(src, runs.kind)
    for _ in range(rows):
        peak = _peak(values, count, runs)
        log_total = logarithm(_total(values, count, _aligned(powers, peak), runs))
        floor = max(-radius - 1, scaled(log_total + INT32_MIN, back))
        for i in range(count):
            below = values[i] - peak
            result = 0
            if below > floor:
                q5 = doubling_high_multiply(below << to_q5.shift, to_q5.multiplier)
                result = clamp(rounding_shift_right(q5 - log_total, 22) + 255, 0, 255)
            dst[i] = result + _least(runs.kind)
        values += count
        dst += count


def l2_normalise_8(src: UInt8Ptr, dst: UInt8Ptr, rows: int, count: int, flip: int, zero_point: int) -> None:
    """An exclusive or with `flip` makes bytes unsigned, and `zero_point` is that of the result."""
    for _ in range(rows):
        total = 0
        for i in range(count):
            value = (src[i] ^ flip) - zero_point
            total += value * value
        by = inverse_square_root(total)
        # TFLite applies the output's scale before it rounds for uint8, and with the shift for int8.
        early = 0 if flip else 7
        for i in range(count):
            value = rescale(((src[i] ^ flip) - zero_point) << early, by.multiplier, by.shift + 7 - early)
            dst[i] = clamp(value + 128, 0, 255) ^ flip
        src += count
        dst += count
