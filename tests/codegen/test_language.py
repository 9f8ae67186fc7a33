"""A kernel means, on every back end, what the same source means to CPython."""

import numpy as np
import pytest

from arenite.kernels import intrinsics
from arenite.kernels.lang import (
    Int8Ptr,
    Int16Ptr,
    Int32Ptr,
    Record,
    Static,
    is_below,
    shift_right_unsigned,
    unrolled,
)
from arenite_host.boards.connect import open_board
from arenite_host.codegen.frontend.source import KernelError
from arenite_host.codegen.frontend.statements import translate
from arenite_host.codegen.ir import wrap
from arenite_host.codegen.specialise import Source, Specialisation, specialise
from arenite_host.ops.definition import Definition
from arenite_host.ops.registry import definitions
from arenite_host.program.program import Call
from arenite_host.reference.interpreter import references
from tests.support.backends import EVERYTHING, assert_exact, assert_same, session_on
from tests.support.compiling import compile_graph, viper_for
from tests.support.models import single, tensor

EDGES = [
    0,
    1,
    -1,
    2,
    7,
    255,
    -128,
    0x7FFF,
    0x8000,
    -0x8000,
    0x3FFFFFFF,
    1 << 30,
    2**31 - 1,
    -(2**31),
    0x12345678,
]
PAIRS = [(a, b) for a in EDGES for b in EDGES]
BOARDS = ["qemu:m0", "qemu:m4", "qemu:rv32"]


def operators(a, b):
    return a + b, a - b, a * b, a & b, a | b, a ^ b, ~a, -a, a << (b & 31), a >> (b & 31), a * 8 + 0x7FFFFFFF


def comparisons(a, b):
    logic = int(a < b and b != 0), int(a == b or not a), int(-5 < a <= b), a if b else 9
    return a < b, a >= b, is_below(a, b), shift_right_unsigned(a, b & 31), min(a, b), max(a, 3), abs(a), logic


def swaps(a, b):
    pair = a, b
    for _ in range(a & 3):
        pair = pair[1], pair[0] ^ 5
        a, b = b, a
    for step in (a, a + b):
        a += step
    return pair, a, b


def loops(a, b):
    total, seen = 0, 1
    for i in range(a & 7, 0, -2):
        total += i
        if i == b:
            seen = 2
            break
    count = a & 15
    while count > 2:
        count -= 3
        if count & 1:
            seen *= 3
        elif count:
            total += 100
    return total, seen, count


def _bump(items, by):
    for i in unrolled(len(items)):
        items[i] += by
    return items[0]


def lists(a, b):
    items = [a & 255] * 2
    for _ in range(b & 3):
        _bump(items, items[0])
    before = items[1] - _bump(items, 5)
    return before, [item + 1 for item in items]


class Span(Record):
    low: int
    high: int


class Stepped(Record):
    span: Span
    step: Static = 3


def _swapped(span):
    return Span(high=span.low, low=span.high + 1)


def records(a, b):
    walk = Stepped(Span(a & 255, 7))
    first = walk.span
    for _ in range(b & 3):
        walk = Stepped(_swapped(walk.span), walk.step + 1)
    return first.low, walk.span.low, walk.span.high, walk.step


def native(a, b):
    divisor = b | (b == 0)
    return (
        intrinsics.multiply_high(a, b), intrinsics.multiply_high_unsigned(a, b), intrinsics.leading_zeros(a),
        intrinsics.divide_unsigned(a, divisor), intrinsics.smlad(a, b, 5),
        intrinsics.sxtb16(a), intrinsics.odd_bytes(a),
    )  # fmt: skip


def native_by_numpy(a, b):
    unsigned_a, unsigned_b = a % 2**32, b % 2**32
    halves = [np.int32([each]).view(np.int16).astype(np.int64) for each in (a, b)]
    widened = [
        int(np.int32([a]).view(np.int8)[first::2].astype(np.int16).view(np.int32)[0]) for first in (0, 1)
    ]
    highs = a * b >> 32, unsigned_a * unsigned_b >> 32
    return (
        highs,
        32 - unsigned_a.bit_length(),
        unsigned_a // (unsigned_b or 1),
        int(halves[0] @ halves[1]) + 5,
        widened,
    )


FUNCTIONS = (operators, comparisons, swaps, loops, lists, records, native)
SHAPES = ((1,) * 11, (1,) * 7 + (4,), (2, 1, 1), (1, 1, 1), (1, 2), (1,) * 4, (1,) * 7)


def apply(src: Int32Ptr, dst: Int32Ptr, count: int, which: Static) -> None:
    for i in range(count):
        results = FUNCTIONS[which](src[2 * i], src[2 * i + 1])
        for position in unrolled(len(results)):
            group = results[position] if SHAPES[which][position] > 1 else (results[position],)
            for value in group:
                dst[0] = value
                dst += 1


def flat(values):
    return (
        [each for item in values for each in flat(item)]
        if isinstance(values, tuple | list)
        else [wrap(int(values))]
    )


def model_of(monkeypatch, lower, x, outputs, reference):
    definition = Definition(
        "TEST", ["any -> any..."], reference, lower, shapes=lambda op: [y.shape for y in outputs]
    )
    monkeypatch.setitem(definitions(), "TEST", definition)
    monkeypatch.setitem(references(), "TEST", reference)
    return single("TEST", [x], outputs)


@pytest.fixture
def every_function(monkeypatch):
    def lower(op, ctx):
        for which, y in enumerate(op.outputs):
            ctx.call(apply, src=ctx.read(op.input(0)), dst=ctx.write(y), count=len(PAIRS), which=which)

    def reference(_op, pairs):
        return [
            np.int32([flat(each(*pair)) for pair in pairs.tolist()])
            for each in (*FUNCTIONS[:-1], native_by_numpy)
        ]

    outputs = [tensor((len(PAIRS), sum(shape)), "int32") for shape in SHAPES]
    return model_of(monkeypatch, lower, tensor((len(PAIRS), 2), "int32"), outputs, reference)


def test_llvm_and_plain_python(every_function):
    assert_exact(every_function, [[np.int32(PAIRS)]], oracle=None, cores=EVERYTHING)


@pytest.mark.parametrize("board_name", BOARDS)
def test_viper(every_function, board_name):
    (expected,) = assert_exact(every_function, [[np.int32(PAIRS)]], oracle=None, cores=())
    with (
        open_board(board_name) as board,
        board.load(compile_graph(every_function, viper_for(board.info().target))) as session,
    ):
        assert_same(session.run([np.int32(PAIRS)]), expected, "viper")


def reads_past_the_end(src: Int8Ptr, dst: Int8Ptr) -> None:
    dst[0] = src[40]


def writes_its_input(src: Int8Ptr, dst: Int8Ptr) -> None:
    src[0] = 1


def reads_misaligned(src: Int8Ptr, dst: Int8Ptr) -> None:
    dst[0] = Int16Ptr(src + 1)[0]


@pytest.mark.parametrize("core", ["armv7em", "rv32imc"])
@pytest.mark.parametrize("kernel", [reads_past_the_end, writes_its_input, reads_misaligned])
def test_the_tests_own_trap_catches_a_stray_access(monkeypatch, kernel, core):
    def lower(op, ctx):
        ctx.call(kernel, src=ctx.read(op.input(0)), dst=ctx.write(op.output))

    graph = model_of(monkeypatch, lower, tensor([4]), [tensor([4])], lambda _op, x: x)
    with pytest.raises(AssertionError, match="misaligned or outside"):
        session_on(graph, core).run([np.zeros(4, np.int8)])


def uses_a_float(n: int) -> int:
    return n * 0.5


def divides(n: int) -> int:
    return n // 3


def unrolls_an_unknown(n: int) -> None:
    for _ in unrolled(n):
        pass


def calls_a_builtin(n: int) -> None:
    print(n)


def continues(n: int) -> None:
    while n:
        continue


def reads_what_may_be_unset(n: int) -> int:
    if n:
        value = 1
    return value


def _leaves_early(n):
    if n:
        return 1
    return 2


def calls_an_early_return(n: int) -> int:
    return _leaves_early(n)


@pytest.mark.parametrize(
    ("kernel", "source", "line", "complaint"),
    [
        (uses_a_float, uses_a_float, 1, "`0.5` is not in the kernel language"),
        (divides, divides, 1, "needs a compile-time value"),
        (unrolls_an_unknown, unrolls_an_unknown, 1, "needs a compile-time value"),
        (calls_a_builtin, calls_a_builtin, 1, "`print(n)` is not in the kernel language"),
        (continues, continues, 2, "`continue` is not in the kernel language"),
        (reads_what_may_be_unset, reads_what_may_be_unset, 3, "`value` is not set on every path"),
        (calls_an_early_return, _leaves_early, 2, "a helper returns only at its end"),
    ],
)
def test_what_is_outside_the_language_is_refused_with_its_line(kernel, source, line, complaint):
    with pytest.raises(KernelError) as refusal:
        translate(Specialisation(kernel, (("n", Source.WORD),)), frozenset())
    assert str(refusal.value).startswith(f"{__file__}:{source.__code__.co_firstlineno + line}: ")
    assert complaint in str(refusal.value)


def sized(walk: Stepped) -> None:
    pass


def test_calls_share_a_kernel_unless_a_static_parameter_differs():
    calls = [Call(sized, {"walk": Stepped(Span(4, n), kind)}) for n, kind in [(1, 0), (2, 1), (3, 0)]]
    kernels, chosen = specialise(calls)
    assert chosen == [0, 1, 0]
    assert [dict(each.parameters) for each in kernels] == [
        {"walk.span.low": 4, "walk.span.high": Source.WORD, "walk.step": 0},
        {"walk.span.low": 4, "walk.span.high": 2, "walk.step": 1},
    ]
