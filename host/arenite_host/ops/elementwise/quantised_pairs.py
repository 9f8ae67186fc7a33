"""The arithmetic of two quantised tensors: its factors, its values and its lowering."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arenite.kernels import intrinsics
from arenite.kernels.eights import DIGIT_BITS
from arenite.kernels.elementwise import binary, pie_pairs
from arenite.kernels.fixed_point import Factor
from arenite.kernels.intrinsics import pie
from arenite.kernels.operands import Bounds, Output
from arenite_host.graph.graph import Array, Operator, Tensor
from arenite_host.graph.quantisation import output_range, quantise_multiplier
from arenite_host.ops.arithmetic import (
    INT32_MAX,
    doubling_high_multiply,
    leading_zeros,
    limits,
    rescale,
    rounding_shift_right,
    widen,
    wrap,
)
from arenite_host.ops.eights import BASE, Lines, goes_in_eights, shared_numbers, vector_constant
from arenite_host.ops.elementwise.add_tables import fit_plane, fit_tables, with_clamp_table
from arenite_host.ops.elementwise.fixed_functions import reciprocal
from arenite_host.ops.elementwise.floats import scale_of
from arenite_host.ops.elementwise.runs import lower_broadcast, lower_by_channel
from arenite_host.ops.elementwise.table import every_value
from arenite_host.ops.linear.requantise import Requantise, Rounding, Sums, as_words, choose_rounding
from arenite_host.ops.lowering import Lowering, array_constant, element_kind
from arenite_host.program.memory import Access
from arenite_host.program.program import Argument, Kernel

_IN_FLOAT32 = {"uint8": ("MUL", "DIV", "PRELU"), "int16": ("DIV",)}
"""Only LiteRT has these, and it divides their scales in float32."""
_WORTH_A_PLANE = 4
_WORTH_GOING_DOWN = 4
_DOUBT_BITS = range(4, 7)
"""With fewer, too many products are in doubt. More would hardly repay another copy of the kernel."""
_WORTH_TABLES = 512
"""Below this many elements, a faster ADD does not repay 2 KB of tables."""


@dataclass(frozen=True)
class Factors:
    """The inputs are shifted `left` and scaled by `a` and `b`; what is made of them is scaled by `output`."""

    output: float = 0.0
    a: float = 0.0
    b: float = 0.0
    left: int = 0


def factors(op: Operator) -> Factors:
    a, b, y = op.input(0), op.input(1), op.output
    in_float32 = op.kind in _IN_FLOAT32.get(a.dtype.name, ())
    a_scale, b_scale, scale = (scale_of(each) if in_float32 else np.float64(each.scale) for each in (a, b, y))
    common = 2 * max(a_scale, b_scale)
    if op.kind in ("ADD", "SUB"):
        left = 15 if a.dtype == np.int16 else 20
        return Factors(
            float(common / (2**left * scale)), float(a_scale / common), float(b_scale / common), left
        )
    if op.kind == "SQUARED_DIFFERENCE":
        left = 0 if a.dtype == np.int16 else 7
        return Factors(
            float(common * common / (4**left * scale)), float(a_scale / common), float(b_scale / common), left
        )
    if op.kind in ("MUL", "PRELU"):
        return Factors(float(a_scale * b_scale / scale), float(a_scale / scale) if op.kind == "PRELU" else 0)
    if op.kind == "DIV":
        return Factors(float(a_scale / (b_scale * scale)))
    return Factors(a=a.scale, b=b.scale, left=8)


def _steps(values: Array, tensor: Tensor) -> Array:
    return widen(values) - tensor.zero_point


def _stored(op: Operator, steps: Array) -> Array:
    return np.asarray(np.clip(wrap(steps + op.output.zero_point), *output_range(op)))


def _scaled(values: Array, factor: float) -> Array:
    return rescale(values, *quantise_multiplier(factor))


def on_one_scale(op: Operator, a: Array, b: Array) -> tuple[Array, Array]:
    by = factors(op)
    return _scaled(_steps(a, op.input(0)) << by.left, by.a), _scaled(_steps(b, op.input(1)) << by.left, by.b)


def add(op: Operator, a: Array, b: Array) -> Array:
    """Also SUB and SQUARED_DIFFERENCE."""
    x, y = on_one_scale(op, a, b)
    total = x + y if op.kind == "ADD" else x - y if op.kind == "SUB" else (x - y) ** 2
    return _stored(op, _scaled(total, factors(op).output))


def multiply(op: Operator, a: Array, b: Array) -> Array:
    """Also PRELU."""
    x, by = _steps(a, op.input(0)), factors(op)
    product = _scaled(x * _steps(b, op.input(1)), by.output)
    return _stored(op, np.where(x < 0, product, _scaled(x, by.a)) if op.kind == "PRELU" else product)


def divide(op: Operator, a: Array, b: Array) -> Array:
    y = _steps(b, op.input(1))
    x = _steps(a, op.input(0)) * np.sign(y)
    inverse, inverse_shift = reciprocal(np.abs(y), 31)
    headroom = leading_zeros(np.where(x < 0, -x - 1, x)) - 1
    multiplier, shift = quantise_multiplier(factors(op).output)
    quotient = doubling_high_multiply(rescale(x, inverse, headroom), multiplier)
    right = inverse_shift + headroom - shift
    # TFLite's rounding shift takes any other count modulo 32, and then rounds up what is not negative.
    overshot = (quotient >> (right % 32)) + (quotient >= 0)
    return _stored(op, np.where(right == right % 32, rounding_shift_right(quotient, right % 32), overshot))


def factor_of(real: float) -> Factor:
    return Factor(*quantise_multiplier(real))


def _output(op: Operator) -> Output:
    bounds = (0, 1) if op.output.dtype == np.bool_ else output_range(op)
    return Output(factor_of(factors(op).output), op.output.zero_point, *bounds)


def _lower(op: Operator, ctx: Lowering, kernel: Kernel, work_each: int, **arguments: Argument) -> None:
    sources = dict(zip("ab", op.present_inputs, strict=True))
    for name, x in sources.items():
        arguments |= {f"{name}.kind": element_kind(x.dtype), f"{name}.zero_point": x.zero_point}
    work_each *= 1 if ctx.target.cpu.has(intrinsics.multiply_high) else 2
    lower_broadcast(ctx, kernel, op.output, sources, work_each, **arguments)


def _terms(op: Operator) -> binary.Terms:
    by = factors(op)
    return binary.Terms(by.left, factor_of(by.a), factor_of(by.b), 1 if op.kind == "ADD" else -1)


def lower_sum(op: Operator, ctx: Lowering, result: int = binary.SUM, outcomes: int = 0) -> None:
    _lower(
        op,
        ctx,
        binary.add_quantised,
        90,
        terms=_terms(op),
        result=result,
        outcomes=outcomes,
        output=_output(op),
    )


def _slopes(op: Operator) -> tuple[float, float]:
    a, b, y = op.input(0), op.input(1), op.output
    return a.scale / y.scale, b.scale / y.scale * (1 if op.kind == "ADD" else -1)


def _lower_small_add(op: Operator, ctx: Lowering, wanted: Array) -> None:
    (a, b), y, (low, high) = op.present_inputs, op.output, output_range(op)
    plane = fit_plane(every_value(y), _slopes(op), wanted - low, high - low)
    if plane is None:
        lower_sum(op, ctx)
        return
    exact = binary.Exact(a.zero_point, b.zero_point, _terms(op), _output(op).factor, y.zero_point)
    if not plane.has_doubt:  # What all calls agree on takes no room in their records.
        exact = binary.Exact(0, 0, binary.Terms(0, Factor(0, 0), Factor(0, 0), 0), Factor(0, 0), 0)
    arguments: dict[str, Argument] = {"plane": plane, "exact": exact, "bounds": Bounds(low, high)}
    lower_broadcast(
        ctx, binary.add_by_plane, y, {"a": a, "b": b}, 20, kind=element_kind(y.dtype), **arguments
    )


def _lower_add_in_eights(op: Operator, ctx: Lowering, plane: binary.Plane) -> None:
    (a, b), (low, high) = op.present_inputs, output_range(op)
    upper, lower = np.divmod([plane.a_slope, plane.b_slope, plane.offset + (low << plane.bits)], BASE)
    digits = np.concatenate([lower, upper]).repeat(pie.HALVES)
    stored = vector_constant(shared_numbers(low, high, plane.bits - DIGIT_BITS), digits)
    lower_broadcast(ctx, pie_pairs.add_eights, op.output, {"a": a, "b": b}, 8, plane=stored)


def _exact_plane(op: Operator, wanted: Array) -> binary.Plane | None:
    """One that is never in doubt, and whose offset fits two digits."""
    low, high = output_range(op)
    plane = fit_plane(every_value(op.output), _slopes(op), wanted - low, high - low)
    return (
        plane if plane and not plane.has_doubt and abs(plane.offset + (low << plane.bits)) < BASE**2 else None
    )


def _every_sum(op: Operator) -> Array:
    return add(op, every_value(op.input(0))[:, None], every_value(op.input(1)))


def _sum_tables(op: Operator, wanted: Array) -> Array | None:
    a_steps, b_steps = (
        _steps(every_value(x), x) * slope for x, slope in zip(op.present_inputs, _slopes(op), strict=True)
    )
    return fit_tables(a_steps, b_steps, wanted, op.output.zero_point, *output_range(op))


def lower_add(op: Operator, ctx: Lowering) -> None:
    """Also SUB."""
    y = op.output
    if y.dtype.itemsize > 1 or y.size < _WORTH_A_PLANE:
        lower_sum(op, ctx)
        return
    wanted = ctx.once(_every_sum, op)
    if goes_in_eights(y, ctx.target.cpu) and (plane := _exact_plane(op, wanted)):
        _lower_add_in_eights(op, ctx, plane)
        return
    tables = _sum_tables(op, wanted) if y.size >= _WORTH_TABLES else None
    if tables is None:
        _lower_small_add(op, ctx, wanted)
        return
    low, high = output_range(op)
    # With no select, and only registers enough for the pointers, a clamp is half of the loop.
    cpu = ctx.target.cpu
    is_slow = cpu.has_few_registers and not (cpu.has_select or cpu.keeps_variables_in_memory)
    longer = with_clamp_table(tables, low, high) if is_slow else None
    stored = array_constant(tables if longer is None else longer)
    clamping: dict[str, Argument] = {"bounds": Bounds(low, high), "clamps_by_table": int(longer is not None)}
    sources = {"a": op.input(0), "b": op.input(1)}
    lower_broadcast(ctx, binary.add_by_tables, op.output, sources, 14, tables=stored, **clamping)


def _with_constants(sums: Sums, ctx: Lowering) -> tuple[Rounding, Access]:
    """For each channel, a first sum and then its words for requantising."""
    rounding = choose_rounding(sums, ctx.target.cpu)
    return rounding, array_constant(np.hstack([as_words(-rounding.origin), as_words(rounding.words)]))


def _as_sums(op: Operator, channels: Sequence[tuple[Array, float]]) -> Sums:
    """Values that are to be scaled by factors, as channels with one weight of 1."""
    ends = np.array([(values.min(), values.max()) for values, _ in channels])
    multipliers, shifts = np.array([quantise_multiplier(factor) for _, factor in channels]).T
    scaling = Requantise(multipliers, shifts, op.output.zero_point, *output_range(op), op.output.dtype)
    return Sums(np.ones_like(ends[:, :1]), np.zeros_like(shifts), (ends[:, :1], ends[:, 1:]), scaling)


def lower_squared_difference(op: Operator, ctx: Lowering) -> None:
    (a, b), y = op.present_inputs, op.output
    if y.dtype.itemsize > 1 or y.size < _WORTH_TABLES:
        lower_sum(op, ctx, binary.SQUARE)
        return
    tables = on_one_scale(op, every_value(a), every_value(b))
    squares = np.subtract.outer(*tables) ** 2
    rounding, scaling = _with_constants(_as_sums(op, [(squares, factors(op).output)]), ctx)
    arguments: dict[str, Argument] = {
        "tables": array_constant(np.concatenate(tables).astype(np.int16)),
        "scaling": scaling,
        "rounding": rounding.record(),
    }
    work = int(rounding.operations.instructions) + 16
    lower_broadcast(ctx, binary.square_by_tables, y, {"a": a, "b": b}, work, **arguments)


def _products(op: Operator) -> Sums:
    """The product, and for PRELU also the first input alone."""
    a, b = (_steps(np.array(limits(each.dtype)), each) for each in op.present_inputs)
    by = factors(op)
    return _as_sums(op, [(np.outer(a, b), by.output), (a, by.a)][: 1 + (op.kind == "PRELU")])


def _scales_channels(op: Operator, whole: Tensor, vector: Tensor) -> bool:
    """Whether it is an int8 MUL of many pixels by one value for each channel."""
    is_vector = vector.size > 1 and vector.size == vector.shape[-1] == op.output.shape[-1]
    is_whole = whole.size == op.output.size >= _WORTH_GOING_DOWN * vector.size
    return op.kind == "MUL" and whole.dtype == np.int8 and is_vector and is_whole


def _product_line(op: Operator, whole: Tensor, vector: Tensor) -> binary.Line | None:
    """Checked on every pair of bytes. The offset is the least that leaves no result too low."""
    x, y = _steps(every_value(whole), whole)[:, None], _steps(every_value(vector), vector)
    (low, high), factor, bits = output_range(op), factors(op).output, binary.LINE_BITS
    wanted = _stored(op, _scaled(x * y, factor)) - low
    slope = round(factor * 2**binary.SLOPE_BITS)
    if slope * 256 > INT32_MAX or not wanted.any():
        return None
    totals = x * (y * slope >> binary.SLOPE_BITS - bits)
    offset = int(((wanted << bits) - totals)[wanted > 0].max())
    totals += offset
    is_wrong = np.clip(totals >> bits, 0, high - low) != wanted
    doubt_bits = bits - int((totals[is_wrong] % (1 << bits)).max(initial=0)).bit_length()
    if doubt_bits < _DOUBT_BITS.start or np.abs(totals).max() > INT32_MAX:
        return None
    return binary.Line(slope, offset, min(doubt_bits, _DOUBT_BITS[-1]))


def _lower_channel_products(
    op: Operator, ctx: Lowering, whole: Tensor, vector: Tensor, rounding: Rounding, scaling: Access
) -> None:
    is_slow = not ctx.target.cpu.has(intrinsics.multiply_high)
    kernel: Kernel = binary.multiply_by_channel
    arguments: dict[str, Argument] = {"zeros": binary.Zeros(whole.zero_point, vector.zero_point)}
    if is_slow and (line := _product_line(op, whole, vector)):
        kernel = binary.multiply_by_lines
        arguments |= {"line": line, "output": _output(op)}
    else:
        arguments |= {"scaling": scaling, "rounding": rounding.record()}
    lower_by_channel(ctx, kernel, op.output, whole, vector, 60 if is_slow else 30, **arguments)


def lower_multiply(op: Operator, ctx: Lowering) -> None:
    """Also PRELU."""
    rounding, scaling = _with_constants(_products(op), ctx)
    a, b = sorted(op.present_inputs, key=lambda each: -each.size)
    if (
        op.kind == "MUL"
        and goes_in_eights(op.output, ctx.target.cpu)
        and a.dtype == np.int8
        and (lines := Lines.of(rounding))
    ):
        stored = vector_constant(lines.only_scaling, np.array([-a.zero_point, -b.zero_point]))
        arguments: dict[str, Argument] = {"scaling": stored, "keeps_negatives": int(lines.keeps_negatives)}
        lower_broadcast(ctx, pie_pairs.multiply_eights, op.output, {"a": a, "b": b}, 10, **arguments)
        return
    if _scales_channels(op, a, b):
        _lower_channel_products(op, ctx, a, b, rounding, scaling)
        return
    _lower(
        op,
        ctx,
        binary.multiply_quantised,
        30,
        bounds=Bounds(*output_range(op)),
        is_prelu=int(op.kind == "PRELU"),
        constants=scaling,
        rounding=rounding.kind,
    )


def lower_divide(op: Operator, ctx: Lowering) -> None:
    _lower(op, ctx, binary.divide_quantised, 150, output=_output(op))
