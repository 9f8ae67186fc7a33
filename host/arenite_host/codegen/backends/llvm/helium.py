"""The intrinsics of kernels/vectors.py, as LLVM has them for Helium."""

from typing import Any

from llvmlite import ir as ll

from arenite_host.codegen.backends.llvm.instructions import BYTE, WORD, Emit, access, call

_HALF = ll.IntType(16)
WORDS, _HALVES, _BYTES = ll.VectorType(WORD, 4), ll.VectorType(_HALF, 8), ll.VectorType(BYTE, 16)
_NO, _YES = WORD(0), WORD(1)


def _lanes_of(builder: Any, *words: Any) -> Any:
    vector = WORDS(ll.Undefined)
    for lane, word in enumerate(words):
        vector = builder.insert_element(vector, word, WORD(lane))
    return vector


def _load_bytes_as_halves(builder: Any, address: Any) -> Any:
    narrow = access(builder, address, ll.VectorType(BYTE, 8), alignment=1)
    return builder.bitcast(builder.sext(narrow, _HALVES), WORDS)


def _store_narrowed(builder: Any, address: Any, vector: Any, element: Any) -> None:
    kind = ll.VectorType(element, vector.type.count)
    access(builder, address, kind, builder.trunc(vector, kind), alignment=element.width // 8)


def _store_interleaved_bytes(builder: Any, address: Any, even: Any, odd: Any) -> None:
    order = ll.VectorType(WORD, 8)([WORD(lane) for lane in (0, 8, 2, 10, 4, 12, 6, 14)])
    halves = builder.shuffle_vector(builder.bitcast(even, _HALVES), builder.bitcast(odd, _HALVES), order)
    _store_narrowed(builder, address, halves, BYTE)


def _dot(builder: Any, x: Any, y: Any, total: Any) -> Any:
    vectors = builder.bitcast(x, _BYTES), builder.bitcast(y, _BYTES)
    return call(builder, "llvm.arm.mve.vmldava.v16i8", WORD, _NO, _NO, _NO, total, *vectors)


def _multiply_halves(is_top: Any) -> Emit:
    return lambda builder, x, y: call(
        builder,
        "llvm.arm.mve.vmull.v4i32.v8i16",
        WORDS,
        *(builder.bitcast(x, _HALVES), builder.bitcast(y, _HALVES), _NO, is_top),
    )


def _shift(rounds: Any) -> Emit:
    return lambda builder, x, counts: call(
        builder, "llvm.arm.mve.vshl.vector.v4i32.v4i32", WORDS, x, counts, _NO, rounds, _NO
    )


INTRINSICS: dict[str, Emit] = {
    "lanes_of": _lanes_of,
    "load_lanes": lambda builder, address: access(builder, address, WORDS, alignment=4),
    "store_lanes": lambda builder, address, x: access(builder, address, WORDS, x, alignment=4),
    "load_bytes_as_halves": _load_bytes_as_halves,
    "store_lanes_as_bytes": lambda builder, address, x: _store_narrowed(builder, address, x, BYTE),
    "store_lanes_as_halves": lambda builder, address, x: _store_narrowed(builder, address, x, _HALF),
    "store_interleaved_bytes": _store_interleaved_bytes,
    "dot_byte_lanes": _dot,
    "multiply_even_halves": _multiply_halves(_NO),
    "multiply_odd_halves": _multiply_halves(_YES),
    "add_lanes": ll.IRBuilder.add,
    "and_lanes": ll.IRBuilder.and_,
    "sign_lanes": lambda builder, x: builder.ashr(x, WORDS([WORD(31)] * 4)),
    "clamp_lanes": lambda builder, x, low, high: call(
        builder, "llvm.smin.v4i32", WORDS, call(builder, "llvm.smax.v4i32", WORDS, x, low), high
    ),
    "shift_lanes_left": _shift(_NO),
    "doubling_high_lanes": lambda builder, x, y: call(builder, "llvm.arm.mve.vqrdmulh.v4i32", WORDS, x, y),
    "round_lanes_right": _shift(_YES),
}
