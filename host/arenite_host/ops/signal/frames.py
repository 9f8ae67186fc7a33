"""SignalWindow and SignalFftAutoScale, which prepare a frame for its FFT."""

from arenite.kernels import framing
from arenite_host.graph.graph import Operator
from arenite_host.ops.definition import Definition
from arenite_host.ops.lowering import Lowering
from arenite_host.ops.rules import input_rank
from arenite_host.ops.signal.rules import FILLED, PREFIX, options_within, sizes_rule

_SAMPLES_PER_CALL = 2**15


def _lower_window(op: Operator, ctx: Lowering) -> None:
    src, weights, dst = ctx.read(op.input(0)), ctx.read(op.input(1)), ctx.write(op.output)
    size = op.input(1).size
    most = max(_SAMPLES_PER_CALL // size, 1) * weights.size
    for start in range(0, src.size, most):
        length = min(most, src.size - start)
        ctx.call(
            framing.taper,
            8 * length,
            src=src.part(start, length),
            dst=dst.part(start, length),
            weights=weights,
            frames=length // weights.size,
            size=size,
            shift=op.options["shift"],
        )


def _lower_auto_scale(op: Operator, ctx: Lowering) -> None:
    x, (dst, bits) = op.input(0), map(ctx.write, op.outputs)
    ctx.call(framing.auto_scale, 16 * x.size, src=ctx.read(x), dst=dst, bits=bits, count=x.size)


DEFINITIONS = [
    Definition(
        f"{PREFIX}Window",
        ["int16, int16 -> int16"],
        None,
        _lower_window,
        [
            input_rank(1, "window", 1),
            FILLED,
            options_within(0, 31, "shift"),
            sizes_rule("the input is whole frames", lambda op: op.input(0).size % op.input(1).size == 0),
        ],
        lambda op: [op.input(0).shape],
    ),
    Definition(
        f"{PREFIX}FftAutoScale",
        ["int16 -> int16, int32"],
        None,
        _lower_auto_scale,
        [input_rank(0, "input", 1), FILLED],
        lambda op: [op.input(0).shape, ()],
    ),
]
