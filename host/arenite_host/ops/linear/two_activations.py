"""Lowers an int8 BATCH_MATMUL whose operands are both computed, as those of attention are."""

import math
from dataclasses import replace

import numpy as np

from arenite.kernels.intrinsics import pie, smlad
from arenite.kernels.linear import two_activations as kernel
from arenite_host.chips import Cpu
from arenite_host.graph.graph import Operator
from arenite_host.ops.linear.geometry import matrix_sizes, of_channels, paired_matrices, share
from arenite_host.ops.linear.requantise import Requantise, Rounding, Sums, as_words, choose_rounding
from arenite_host.ops.linear.scaling import weight_zero_point
from arenite_host.ops.lowering import Lowering, array_constant, even_rows
from arenite_host.program.memory import WORD, Access, Buffer, round_up
from arenite_host.program.operations import Operations, loop
from arenite_host.program.program import Argument, Call, RowLayer

_PACKED_BYTES = 2048
"""For the columns that are packed at once, unless one tile takes more."""
_DEEPEST = 512
_FEWEST_LINES = 4
"""With fewer rows or columns, packing costs more than it saves."""
_ROWS_A_PACKING = 16
"""Each call packs its columns again, which these many rows repay."""
_COLUMNS = 4
_MOST_UNROLLED = {kernel.PAIRS: 16, kernel.DUAL: 8, kernel.VECTORS: 6}
"""Pairs stay within a short load's offset. A row's vectors leave two registers for a column's."""
_SPILLS = 1.3
_PACKING_A_VALUE = Operations(loads=1, stores=1, alu=3, stalls=1)


def _tile_for(cpu: Cpu, depth: int) -> kernel.Tile:
    """Its inner loop has the fewest steps, counting those of padding, and half a one for each turn."""
    packing = (
        kernel.VECTORS if cpu.has(pie.add_dot_product) else kernel.DUAL if cpu.has(smlad) else kernel.PAIRS
    )
    groups = -(-depth // kernel.GROUP[packing])
    group_bytes = kernel.GROUP[packing] * kernel.VALUE_BYTES[packing]
    most = _MOST_UNROLLED[packing]
    whole_words = (each for each in range(1, most + 1) if round_up(groups, each) * group_bytes % WORD == 0)
    unroll = min(whole_words, key=lambda each: -(-groups // each) * (2 * each + 1))
    return kernel.Tile(packing, _COLUMNS, unroll, int(groups > unroll))


def _rounding(op: Operator, depth: int, cpu: Cpu) -> Rounding:
    """That of one channel, whose sums are those that any two matrices can give."""
    largest = depth * (128 + abs(op.input(0).zero_point)) * (128 + abs(weight_zero_point(op)))
    scaling = Requantise.of(op)
    scaling = replace(scaling, multipliers=scaling.multipliers[:1], shifts=scaling.shifts[:1])
    return choose_rounding(Sums(np.ones((1, 1), int), np.zeros(1, int), (-largest, largest), scaling), cpu)


class _Product:
    """What the matrices of one operator have in common."""

    def __init__(self, op: Operator, ctx: Lowering) -> None:
        self._op, self._ctx = op, ctx
        self._height, self._depth, _, self._width = matrix_sizes(op)
        self._tile = tile = _tile_for(ctx.target.cpu, self._depth)
        self._rounding = _rounding(op, self._depth, ctx.target.cpu)
        self._scaling = array_constant(as_words(self._rounding.words))
        self._padded = round_up(self._depth, kernel.GROUP[tile.packing] * tile.unroll)
        self._line_bytes = self._padded * kernel.VALUE_BYTES[tile.packing]
        size = max(_PACKED_BYTES // self._line_bytes // tile.columns, 1) * tile.columns
        self._blocks = [
            range(min(start, self._width - tile.columns), min(start + size, self._width))
            for start in range(0, self._width, size)
        ]

    def _operations(self, rows: int, columns: int) -> Operations:
        tile, groups = self._tile, self._padded // kernel.GROUP[self._tile.packing]
        a_group = {
            kernel.PAIRS: Operations(loads=1, next_loads=2, multiplies=2, alu=6),
            kernel.DUAL: Operations(loads=1, next_loads=4, multiplies=4),
            kernel.VECTORS: Operations(loads=5, multiplies=4, stalls=4),
        }[tile.packing]
        an_output = self._rounding.operations + Operations(loads=1, stores=1, alu=4)
        a_tile = a_group * groups + loop(2) * (groups // tile.unroll + 2) + an_output * tile.columns
        a_line = _PACKING_A_VALUE * self._depth + loop() * (self._depth // 4 + 12)
        tiles = -(-columns // tile.columns)
        return a_line * (rows + tiles * tile.columns) + a_tile * (rows * tiles) + loop(8) * 20

    def _counts(self, rows: range, _channels: range = range(1), _is_typical: bool = True) -> Operations:
        return sum((self._operations(len(rows), len(each)) for each in self._blocks), Operations())

    def _offset(self, zero_point: int) -> int:
        """Signed halves have room to take the zero point out, and then need no terms."""
        return {kernel.PAIRS: 128, kernel.DUAL: -zero_point, kernel.VECTORS: 0}[self._tile.packing]

    def _lines(self, matrix: Access, chosen: range, is_across: bool, zero_point: int) -> dict[str, Argument]:
        """`is_across` if each line's values are neighbours in the matrix."""
        line_step, depth_step = (self._depth, 1) if is_across else (1, matrix.size // self._depth)
        reach = (len(chosen) - 1) * line_step + (self._depth - 1) * depth_step + 1
        return {
            "values": matrix.part(chosen.start * line_step, reach),
            "count": len(chosen),
            "line_step": line_step,
            "depth_step": depth_step,
            "offset": self._offset(zero_point),
            "zero_point": zero_point + self._offset(zero_point),
        }

    def row_layer(self, left: Access, right: Access, dst: Access) -> RowLayer:
        op, tile, width = self._op, self._tile, self._width
        is_turned = bool(op.options["adjoint_lhs"])
        left_zero, right_zero = zeros = op.input(0).zero_point, weight_zero_point(op)
        both_zeros = math.prod(each + self._offset(each) for each in zeros)
        columns = round_up(len(self._blocks[0]), tile.columns)
        alignment = pie.BYTES if tile.packing == kernel.VECTORS else WORD
        scratch = self._ctx.scratch(self._line_bytes * (1 + columns) + WORD * columns, alignment)
        fixed: dict[str, Argument] = {
            "depth": self._depth,
            "line_words": self._line_bytes // WORD,
            "tile": tile,
            "scratch": scratch,
            "dst_pitch": width,
            "first_sum": self._depth * both_zeros - int(self._rounding.origin[0]),
            "scaling": self._scaling,
            "rounding": self._rounding.record(),
        }

        def call(rows: range, block: range) -> Call:
            written = dst.part(rows.start * width, len(rows) * width)
            arguments: dict[str, Argument] = {
                "left": self._lines(left, rows, not is_turned, left_zero),
                "right": self._lines(right, block, bool(op.options["adjoint_rhs"]), right_zero),
                "tiles": -(-len(block) // tile.columns),
                "dst": of_channels(written, width, block.start, block.stop),
            }
            work = int(_SPILLS * self._operations(len(rows), len(block)).instructions)
            return Call(kernel.multiply_activations, arguments | fixed, work)

        def emit(rows: range, _channels: range) -> list[Call]:
            return [call(rows, block) for block in self._blocks]

        inputs = even_rows(left, left.size, stride=0) if is_turned else even_rows(left, self._depth)
        inputs += even_rows(right, right.size, stride=0)
        band = min(_ROWS_A_PACKING, self._height)
        work = int(_SPILLS * self._counts(range(band)).instructions * self._height / band)
        assert isinstance(scratch.memory, Buffer)
        (output,) = even_rows(dst, width)
        return RowLayer(
            inputs, output, self._height, emit, work, scratch.memory, granule=band, counts=self._counts
        )


def lower_two_activations(op: Operator, ctx: Lowering) -> bool:
    """False for other types, for a constant operand, and where the general kernel is as quick."""
    (left, right), (height, depth, _, width) = op.present_inputs, matrix_sizes(op)
    is_computed = not (left.is_constant or right.is_constant)
    has_one_scale = not (right.quantisation and right.quantisation.is_per_channel)
    pays = min(height, width) >= _FEWEST_LINES and 0 < depth <= _DEEPEST
    if (
        not (left.dtype == np.int8 and is_computed and has_one_scale and pays)
        or ctx.target.cpu.allocates_words
    ):
        return False
    product, pairs = _Product(op, ctx), paired_matrices(op)
    for batch, (i, j) in enumerate(pairs):
        rows = ctx.read(left).part(i * height * depth, height * depth)
        columns = ctx.read(right).part(j * depth * width, depth * width)
        ctx.add(product.row_layer(rows, columns, share(ctx.write(op.output), batch, len(pairs))))
    return True
