"""The intrinsics of kernels/vectors.py, as LLVM has them for Helium. instructions.py has the notation."""

WORDS, _HALVES, _BYTES = "<4 x i32>", "<8 x i16>", "<16 x i8>"
_PAIR = f"{WORDS} {{0}}, {WORDS} {{1}}"


def _both_as(kind: str, first: int = 0) -> str:
    return f"%a = bitcast {WORDS} {{{first}}} to {kind}; %b = bitcast {WORDS} {{{first + 1}}} to {kind};"


def _store_narrowed(vector: str, kind: str, alignment: int) -> str:
    return f"%n = trunc {vector} to {kind}; store volatile {kind} %n, ptr {{0}}, align {alignment}"


def _multiply_halves(is_top: int) -> str:
    operands = f"{_HALVES} %a, {_HALVES} %b, i32 0, i32 {is_top}"
    return f"{_both_as(_HALVES)} %r = call {WORDS} @llvm.arm.mve.vmull.v4i32.v8i16({operands})"


def _shift(rounds: int) -> str:
    return f"%r = call {WORDS} @llvm.arm.mve.vshl.vector.v4i32.v4i32({_PAIR}, i32 0, i32 {rounds}, i32 0)"


_INTERLEAVED = ", ".join(f"i32 {lane}" for lane in (0, 8, 2, 10, 4, 12, 6, 14))
INTRINSICS = {
    "lanes_of": ";".join(
        f"{after} = insertelement {WORDS} {before}, i32 {{{lane}}}, i32 {lane}"
        for lane, (before, after) in enumerate([("undef", "%a"), ("%a", "%b"), ("%b", "%c"), ("%c", "%r")])
    ),
    "load_lanes": f"%r = load volatile {WORDS}, ptr {{0}}, align 4",
    "store_lanes": f"store volatile {WORDS} {{1}}, ptr {{0}}, align 4",
    "load_bytes_as_halves": (
        f"%a = load volatile <8 x i8>, ptr {{0}}, align 1; %b = sext <8 x i8> %a to {_HALVES};"
        f"%r = bitcast {_HALVES} %b to {WORDS}"
    ),
    "store_lanes_as_bytes": _store_narrowed(f"{WORDS} {{1}}", "<4 x i8>", 1),
    "store_lanes_as_halves": _store_narrowed(f"{WORDS} {{1}}", "<4 x i16>", 2),
    "store_interleaved_bytes": (
        f"{_both_as(_HALVES, 1)} %c = shufflevector {_HALVES} %a, {_HALVES} %b, <8 x i32> <{_INTERLEAVED}>;"
        + _store_narrowed(f"{_HALVES} %c", "<8 x i8>", 1)
    ),
    "dot_byte_lanes": (
        f"{_both_as(_BYTES)} %r = call i32 @llvm.arm.mve.vmldava.v16i8"
        f"(i32 0, i32 0, i32 0, i32 {{2}}, {_BYTES} %a, {_BYTES} %b)"
    ),
    "multiply_even_halves": _multiply_halves(0),
    "multiply_odd_halves": _multiply_halves(1),
    "add_lanes": f"%r = add {WORDS} {{0}}, {{1}}",
    "and_lanes": f"%r = and {WORDS} {{0}}, {{1}}",
    "sign_lanes": f"%r = ashr {WORDS} {{0}}, splat (i32 31)",
    "clamp_lanes": (
        f"%a = call {WORDS} @llvm.smax.v4i32({_PAIR});"
        f"%r = call {WORDS} @llvm.smin.v4i32({WORDS} %a, {WORDS} {{2}})"
    ),
    "shift_lanes_left": _shift(0),
    "doubling_high_lanes": f"%r = call {WORDS} @llvm.arm.mve.vqrdmulh.v4i32({_PAIR})",
    "round_lanes_right": _shift(1),
}
