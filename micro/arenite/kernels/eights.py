"""Eight int8 values at a time in an ESP32-S3's vectors: loading, requantising and storing them.

Requantising is a straight line, `(sum * slope + offset) >> 45 + right`, which is exactly TFLite's two
roundings. The lanes multiply only halves, so it is a long multiplication, in digits of 15 bits.

A *scaling* is what eight channels need for that: a vector of numbers that they share, one for each of their
slopes' three digits, and one of their nudges.
"""

from arenite.kernels.intrinsics import pie
from arenite.kernels.intrinsics.pie import LaneSums, Vector
from arenite.kernels.lang import Int16Ptr, Int32Ptr, Pointer, Record, UInt8Ptr, VectorPtr

DIGIT_BITS = 15
SCALING_VECTORS = 5
ONE, DIGIT_MASK, NEGATED_BASE, LOW, HIGH, OFFSET, RIGHT, PLACE = range(8)
"""The shared numbers. PLACE is the kernel's own."""
_EACH_BYTE = 0x01010101


class Scaling(Record):
    """There are registers for only two of its vectors."""

    start: VectorPtr
    one: Vector
    low: Vector
    right: int


class Digits(Record):
    """Of sums that are below 2**29."""

    lower: Vector
    upper: Vector


def shared(scaling: VectorPtr, number: int) -> Vector:
    return pie.repeated_half(Int16Ptr(scaling) + number)


def held(scaling: VectorPtr) -> Scaling:
    return Scaling(scaling, shared(scaling, ONE), shared(scaling, LOW), Int16Ptr(scaling)[RIGHT])


def next_vector(places: list[VectorPtr]) -> Vector:
    """The one address in `places` moves on."""
    vector, places[0] = pie.load_vector(places[0], pie.BYTES)
    return vector


def load_bytes(at: Pointer) -> Vector:
    """By words, since a tensor may lie on any word's boundary."""
    return pie.with_lower_words(pie.zero_vector(), Int32Ptr(at)[0], Int32Ptr(at)[1])


def widened(bytes_: Vector) -> Vector:
    return pie.zip_bytes(bytes_, pie.bytes_below(bytes_, pie.zero_vector()))[0]


def repeated_byte(byte: int) -> Vector:
    """As halves. `byte` is from 0 to 255."""
    return widened(pie.with_lower_words(pie.zero_vector(), byte * _EACH_BYTE, byte * _EACH_BYTE))


def load_halves(at: UInt8Ptr, step: int) -> Vector:
    """With a `step` of 0, one value in every lane."""
    return widened(load_bytes(at)) if step else repeated_byte(at[0])


def widen_column(to: VectorPtr, at: UInt8Ptr, count: int, pitch: int) -> None:
    """Stores `load_halves` of places `pitch` apart. Each goes over the last, so none is cleared."""
    halves, zero = pie.zero_vector(), pie.zero_vector()
    for _ in range(count):
        bytes_ = pie.with_lower_words(halves, Int32Ptr(at)[0], Int32Ptr(at)[1])
        halves = pie.zip_bytes(bytes_, pie.bytes_below(bytes_, zero))[0]
        to = pie.store_vector(halves, to)
        at += pitch


def store_clamped(to: Pointer, halves: Vector, scaling: Scaling) -> None:
    high = shared(scaling.start, HIGH)
    floored = pie.larger_halves(halves, scaling.low)
    # Unzipping overwrites a second vector, whose values are not wanted.
    words = pie.lower_words(pie.unzip_bytes(pie.smaller_halves(floored, high), floored)[0])
    Int32Ptr(to)[0] = words[0]
    Int32Ptr(to)[1] = words[1]


def carried(sums: LaneSums) -> LaneSums:
    return pie.shift_lane_sums(sums, DIGIT_BITS)[1]


def digits_of_words(first: Vector, last: Vector, digit_mask: Vector) -> Digits:
    upper = pie.unzip_halves(
        pie.shift_words_right(first, DIGIT_BITS), pie.shift_words_right(last, DIGIT_BITS)
    )[0]
    return Digits(pie.and_vectors(pie.unzip_halves(first, last)[0], digit_mask), upper)


def with_lower_digit(sums: LaneSums, upper: Vector, negated_base: Vector) -> Digits:
    return Digits(pie.shift_lane_sums(pie.add_lane_products(sums, upper, negated_base), 0)[0], upper)


def digits_of_sums(sums: LaneSums, negated_base: Vector, spare: VectorPtr) -> Digits:
    """Reading the upper digit shifts the lower away, so the sums are put by in `spare`."""
    pie.store_lane_sums(sums, spare)
    upper = pie.shift_lane_sums(sums, DIGIT_BITS)[0]
    return with_lower_digit(pie.load_lane_sums(spare), upper, negated_base)


def store_requantised(to: Pointer, x: Digits, scaling: Scaling, keeps_negatives: int) -> None:
    """A nudge is what the first rounding adds. Negative sums lose it instead, unless all are clamped."""
    rest, sums = [scaling.start + 1], pie.zero_lane_sums()
    least = next_vector(rest)
    sums = pie.add_lane_products(sums, x.lower, least)
    middle = next_vector(rest)
    sums = pie.add_lane_products(pie.add_lane_products(carried(sums), x.upper, least), x.lower, middle)
    most = next_vector(rest)
    sums = pie.add_lane_products(pie.add_lane_products(carried(sums), x.upper, middle), x.lower, most)
    nudges, signs = next_vector(rest), scaling.one
    if keeps_negatives:
        signs = pie.or_vectors(pie.halves_below(x.upper, pie.zero_vector()), scaling.one)
    sums = pie.add_lane_products(carried(pie.add_lane_products(sums, signs, nudges)), x.upper, most)
    sums = pie.add_lane_products(sums, scaling.one, shared(scaling.start, OFFSET))
    store_clamped(to, pie.shift_lane_sums(sums, scaling.right)[0], scaling)
