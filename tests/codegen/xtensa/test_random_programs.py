"""Random programs, with more variables than registers, leave in memory what their IR says."""

import random
import struct

import pytest

from arenite.kernels.lang import Int8Ptr, Int16Ptr, Int32Ptr, UInt8Ptr, UInt16Ptr
from arenite_host.chips import TARGETS
from arenite_host.codegen import ir
from arenite_host.codegen.backends.xtensa.passes import kernel_code, machine_code
from arenite_host.codegen.frontend import statements
from arenite_host.codegen.ir import Op
from arenite_host.timing.xtensa_core import Simulator
from tests.support.layers import seeds

ARENA_BYTES = 4096
CONSTANTS = [
    0,
    1,
    -1,
    2,
    3,
    4,
    5,
    7,
    9,
    15,
    16,
    127,
    -128,
    128,
    255,
    256,
    257,
    4095,
    0xFFFF,
    1 << 16,
    -(2**31),
    2**31 - 1,
]
POINTERS = Int8Ptr, UInt8Ptr, Int16Ptr, UInt16Ptr, Int32Ptr
SHIFTS = Op.SHIFT_LEFT, Op.SHIFT_RIGHT, Op.SHIFT_RIGHT_UNSIGNED
MINIMUM, MAXIMUM = (
    ir.Intrinsic(name, (ir.Scalar.WORD,) * 2, (ir.Scalar.WORD,)) for name in ("minimum", "maximum")
)
MEANINGS = ir.FOLDS | {Op.OFFSET: ir.FOLDS[Op.ADD], MINIMUM: min, MAXIMUM: max}


class Writer:
    def __init__(self, seed):
        self.draw = draw = random.Random(seed)
        self.arena = ir.Variable("arena", ir.Scalar.ADDRESS)
        self.variables = [ir.Variable("v") for _ in range(draw.choice([3, 10, 24]))]
        self.counters, self.earlier = [], []

    def place(self, depth):
        draw = self.draw
        index = ir.binary(Op.AND, self.value(depth), 63)
        if self.counters and draw.random() < 0.6:
            index = ir.binary(Op.MULTIPLY, draw.choice(self.counters), draw.choice([1, 1, 2, 3, 11]))
        index = ir.binary(Op.ADD, index, draw.choice([0, 1, -2, 300]))
        return ir.Load(draw.choice(POINTERS), ir.binary(Op.OFFSET, self.arena, 128), index)

    def value(self, depth):
        """Often one that has been used before, which the back end may think that it still has."""
        if depth and self.earlier and self.draw.random() < 0.3:
            return self.draw.choice(self.earlier[-6:])
        value = self.new_value(depth)
        if isinstance(value, ir.Operation) and {*ir.variables_in(value)} <= {*self.variables}:
            self.earlier.append(value)
        return value

    def new_value(self, depth):
        draw = self.draw
        kind = draw.randrange(10 if depth else 3)
        if kind < 3:
            return draw.choice(CONSTANTS if kind == 0 else self.variables)
        if kind == 3:
            return self.place(depth - 1)
        a, b, bits = self.value(depth - 1), self.value(draw.randrange(depth)), draw.randrange(1, 26)
        if kind == 4:
            low = draw.choice([-1 << bits, 0, b])
            return ir.Operation(MINIMUM, (ir.Operation(MAXIMUM, (a, low)), (1 << bits) - 1))
        if kind == 5:
            return ir.binary(
                draw.choice(SHIFTS), ir.binary(draw.choice(SHIFTS), a, bits), draw.choice([bits, 2])
            )
        op = draw.choice([*ir.FOLDS, *SHIFTS, Op.ADD, Op.ADD, Op.SUBTRACT, Op.AND])
        return ir.binary(op, a, ir.binary(Op.AND, b, 31) if op in SHIFTS else b)

    def condition(self):
        return ir.Operation(self.draw.choice([*ir.COMPARISONS]), (self.value(1), self.value(0)))

    def loop(self, depth):
        """Of each shape that the front end writes."""
        draw, counter = self.draw, ir.Variable("i")
        step, stop = draw.choice([1, 1, 2, 3]), draw.choice([1, 5, ir.binary(Op.AND, self.value(0), 7)])
        limit = ir.Variable("stop")
        self.counters.append(counter)
        body = self.block(depth, draw.choice([1, 3, 3, 12]))
        self.counters.pop()
        if draw.random() < 0.2:
            body += [ir.If(self.condition(), [ir.Break()], []), *self.block(0, 1)]
        if draw.random() < 0.5:
            test = ir.Operation(Op.LESS, (counter, limit))
            loop = ir.Loop([*body, ir.Assign(counter, ir.binary(Op.ADD, counter, step))], test)
            return [ir.Assign(counter, 0), ir.Assign(limit, stop), ir.If(test, [loop], [])]
        ending = ir.If(ir.Operation(Op.EQUAL, (counter, 0)), [ir.Break()], [])
        loop = ir.Loop([*body, ir.Assign(counter, ir.binary(Op.SUBTRACT, counter, step)), ending], 1)
        return [ir.Assign(counter, ir.binary(Op.MULTIPLY, ir.binary(Op.ADD, stop, 1), step)), loop]

    def block(self, depth, length):
        draw, block = self.draw, []
        for _ in range(length):
            kind = draw.randrange(8 if depth else 6)
            if kind < 4:
                block.append(ir.Assign(draw.choice(self.variables), self.value(draw.randrange(3))))
            elif kind < 6:
                block.append(ir.Store(self.place(0), self.value(2)))
            elif kind == 6:
                branches = [self.block(depth - 1, draw.randrange(4)) for _ in range(2)]
                block.append(ir.If(draw.choice([self.condition(), *self.variables[:1]]), *branches))
            else:
                block += self.loop(depth - 1)
        return block

    def function(self):
        places = [ir.Load(Int32Ptr, self.arena, i) for i in range(len(self.variables))]
        first = [ir.Assign(*pair) for pair in zip(self.variables, places, strict=True)]
        last = [ir.Store(*pair) for pair in zip(places, self.variables, strict=True)]
        body = [*first, *self.block(2, 6), *self.loop(self.draw.randrange(2)), *last, ir.Return(0)]
        return ir.Function("k0", self.arena, ir.Variable("record", ir.Scalar.ADDRESS), body)


def interpret(function, memory):
    values = {function.arena: 0}

    def span(place):
        start = value(ir.address_of(place))
        return slice(start, start + place.type.width)

    def value(expression):
        if isinstance(expression, ir.Operation):
            return ir.wrap(MEANINGS[expression.op](*map(value, expression.operands)))
        if isinstance(expression, ir.Load):
            return int.from_bytes(memory[span(expression)], "little", signed=expression.type.is_signed)
        return values.get(expression, expression)

    def breaks(block):
        for statement in block:
            match statement:
                case ir.Assign(variable, source):
                    values[variable] = value(source)
                case ir.Store(place, source):
                    memory[span(place)] = struct.pack("<i", value(source))[: place.type.width]
                case ir.If(condition, then, otherwise) if breaks(then if value(condition) else otherwise):
                    return True
                case ir.Loop(body, condition):
                    while not breaks(body) and value(condition):
                        pass
                case ir.Break():
                    return True
        return False

    breaks(function.body)
    return bytes(memory)


def assert_means_the_same(function, target, seed):
    code = machine_code(statements.dispatcher(), [kernel_code(function, target)], target)
    draw = random.Random(seed)
    machine = Simulator(target, code, struct.pack("<HHI", 1, 4, 0), ARENA_BYTES)
    machine.watch(lambda *_: True)
    for _ in range(4):
        words = [
            draw.choice([draw.choice(CONSTANTS), ir.wrap(draw.getrandbits(32))])
            for _ in range(ARENA_BYTES // 4)
        ]
        before = struct.pack(f"<{len(words)}i", *words)
        machine.write(machine.arena, before)
        assert machine.run(0) == 0
        assert machine.read(machine.arena, ARENA_BYTES) == interpret(function, bytearray(before))


@pytest.mark.parametrize("name", ["esp32s2", "esp32"])
@seeds(10, 200)
def test_a_random_program(name, seed):
    assert_means_the_same(Writer(f"{name} {seed}").function(), TARGETS[name], seed)


def test_a_loop_that_shifts_by_two_amounts_sets_each_every_time():
    arena, record = (ir.Variable(name, ir.Scalar.ADDRESS) for name in ("arena", "record"))
    amount, i = ir.Variable("amount"), ir.Variable("i")
    item = ir.Load(Int32Ptr, arena, i)
    twice = ir.binary(Op.SHIFT_RIGHT, ir.binary(Op.SHIFT_RIGHT, item, amount), i)
    body = [
        ir.Assign(amount, ir.binary(Op.AND, ir.Load(Int32Ptr, arena, 0), 7)),
        ir.Assign(i, 1),
        ir.Store(item, ir.binary(Op.SHIFT_RIGHT, item, amount)),
        ir.Loop([ir.Store(item, twice), ir.Assign(i, ir.binary(Op.ADD, i, 1))], ir.binary(Op.LESS, i, 20)),
        ir.Return(0),
    ]
    assert_means_the_same(ir.Function("k0", arena, record, body), TARGETS["esp32"], 0)
