"""L2_POOL_2D, which exists only in float32 and is no function of one value, so no table can stand for it."""

import numpy as np

from arenite.kernels.l2_pool import l2_pool_row
from arenite_host.graph.graph import Operator
from arenite_host.ops import rules
from arenite_host.ops.definition import Definition
from arenite_host.ops.elementwise.floats import bits_of, float_bounds
from arenite_host.ops.linear.geometry import Window, share
from arenite_host.ops.linear.rules import window_rules
from arenite_host.ops.lowering import Lowering

_WORK_A_TAP, _WORK_AN_OUTPUT = 200, 700


def _covered(position: int, stride: int, before: int, size: int, limit: int) -> range:
    return range(max(position * stride - before, 0), min(position * stride - before + size, limit))


def _lower(op: Operator, ctx: Lowering) -> None:
    w = Window.of(op)
    arguments = {"in_width": w.in_width, "out_width": w.out_width, "depth": w.in_channels, "width": w.width}
    arguments |= {"stride": w.stride_x, "left": w.left}
    arguments["high"] = bits_of(float_bounds(op.options["fused_activation_function"])[1])
    whole = ctx.read(op.input(0))
    for batch, out_y in np.ndindex(w.batches, w.out_height) if op.output.size else ():
        rows = _covered(out_y, w.stride_y, w.top, w.height, w.in_height)
        src = share(share(whole, batch, w.batches), rows.start, w.in_height, len(rows))
        dst = share(share(ctx.write(op.output), batch, w.batches), out_y, w.out_height)
        work = w.out_width * w.in_channels * (len(rows) * w.width * _WORK_A_TAP + _WORK_AN_OUTPUT)
        ctx.call(l2_pool_row, work, src=src, dst=dst, rows=len(rows), **arguments)


DEFINITIONS = [
    Definition(
        "L2_POOL_2D",
        ["float32 -> float32"],
        None,
        _lower,
        [
            rules.input_rank(0, "input", 4),
            rules.FUSED_ACTIVATION,
            *window_rules("filter_height", "filter_width"),
        ],
        lambda op: [Window.of(op).out_shape],
        note="It runs in software floating point, which is slow.",
    )
]
