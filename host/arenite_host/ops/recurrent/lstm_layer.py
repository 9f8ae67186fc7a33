"""The parts of a UNIDIRECTIONAL_SEQUENCE_LSTM, and the numbers that TFLite Micro derives from them."""

import math
from dataclasses import dataclass

import numpy as np

from arenite_host.graph.graph import Array, Operator, Tensor
from arenite_host.graph.quantisation import quantise_multiplier
from arenite_host.ops.arithmetic import limits

# Positions among the inputs. Each range is the input, forget, cell and output gate.
INPUT_WEIGHTS, RECURRENT_WEIGHTS, BIASES = range(1, 5), range(5, 9), range(12, 16)
HIDDEN, CELL = 18, 19

_GATE_SCALE = 2.0**-12
_GATE_PRODUCT_SCALE = 2.0**-30


@dataclass(frozen=True)
class GateProduct:
    """What the input, or the hidden state, adds to the gates. Row `GATES * unit + gate` is one gate's."""

    weights: Array
    bias: Array
    multipliers: Array
    shifts: Array
    zero_point: int
    """Of the vector that it multiplies."""


@dataclass(frozen=True)
class Lstm:
    op: Operator

    @property
    def x(self) -> Tensor:
        return self.op.input(0)

    @property
    def hidden(self) -> Tensor:
        return self.op.input(HIDDEN)

    @property
    def cell(self) -> Tensor:
        return self.op.input(CELL)

    @property
    def is_time_major(self) -> bool:
        return bool(self.op.options["time_major"])

    @property
    def sizes(self) -> tuple[int, int, int]:
        """Batches, time steps and units."""
        first, second, _ = self.x.shape
        return *((second, first) if self.is_time_major else (first, second)), self.op.input(1).shape[0]

    def gate_scales(self, vector: Tensor, positions: range) -> list[float]:
        return [vector.scale * self.op.input(i).scale / _GATE_SCALE for i in positions]

    def _product(self, vector: Tensor, positions: range, bias: Array) -> GateProduct:
        weights = np.stack([self.op.input(i).value for i in positions], axis=1)
        pairs = [quantise_multiplier(scale) for scale in self.gate_scales(vector, positions)]
        multipliers, shifts = np.tile(pairs, (len(weights), 1)).T
        return GateProduct(weights.reshape(bias.size, -1), bias, multipliers, shifts, vector.zero_point)

    def products(self) -> tuple[GateProduct, GateProduct]:
        """From the input, and from the hidden state."""
        bias = np.stack([self.op.input(i).value for i in BIASES], axis=1).ravel()
        from_hidden = self._product(self.hidden, RECURRENT_WEIGHTS, np.zeros_like(bias))
        return self._product(self.x, INPUT_WEIGHTS, bias), from_hidden

    def product_scale(self, state: Tensor) -> float:
        """From the product of two gates to the cell or the hidden state."""
        return _GATE_PRODUCT_SCALE / state.scale

    @property
    def cell_range(self) -> tuple[int, int]:
        clip = self.op.options["cell_clip"]
        if not clip > 0:
            return limits(np.int16)
        bound = int(min(float(np.float32(clip)) / self.cell.scale, 2**15 - 1))
        return -bound, bound

    @property
    def tanh_scaling(self) -> tuple[int, int]:
        """The multiplier and shift of the cell's tanh, which takes its scale as the nearest power of two."""
        left = round(math.log2(self.cell.scale / _GATE_SCALE))
        return 3 << max(left, 0), max(-left, 0)
