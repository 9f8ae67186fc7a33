"""The ways to multiply. Each has a twin, of the same name, in the board's kernels/forms/."""

from arenite_host.ops.linear.forms import (
    dual,
    mac16_dot,
    mac16_plane,
    one_pixel,
    pairs,
    pie_dot,
    pie_strip,
    plane_dual,
    plane_scalar,
    scalar,
    shared_halves,
    signed_pairs,
    vector_dot,
    vector_plane,
)
from arenite_host.ops.linear.forms.form import Form

FORMS: list[type[Form]] = [
    scalar.Scalar,
    pairs.Pairs,
    signed_pairs.SignedPairs,
    dual.Dual,
    shared_halves.SharedHalves,
    plane_scalar.PlaneScalar,
    plane_dual.PlaneDual,
    vector_dot.VectorDot,
    vector_plane.VectorPlane,
    one_pixel.OnePixel,
    mac16_dot.Mac16Dot,
    mac16_plane.Mac16Plane,
    pie_dot.PieDot,
    pie_strip.PieStrip,
]
