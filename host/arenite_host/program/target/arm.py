"""Cortex-M. The timings are from Arm's manuals for the M0+, M3 and M4 (DDI 0484, 0337 and 0439)."""

from dataclasses import replace

from arenite.kernels import vectors
from arenite_host.program.target.description import (
    LONG_ARITHMETIC,
    MIN_MAX,
    Cpu,
    InstructionSet,
    Target,
    Timings,
    intrinsics_in,
)

_NO_FPU = "+soft-float,-fpregs,+strict-align"
_V6 = InstructionSet("thumb", "armv6m", range(4, 9), "thumbv6m-none-eabi", _NO_FPU)
_V7 = InstructionSet("thumb", "armv7m", range(5, 9), "thumbv7m-none-eabi", _NO_FPU)
# Stamped armv7m, which every Thumb-2 firmware loads.
_V7_DSP = InstructionSet("thumb", "armv7m", range(6, 9), "thumbv7em-none-eabi", _NO_FPU)
_V8_MVE = replace(_V7_DSP, triple="thumbv8.1m.main-none-eabi", features="+mve,-mve.fp,+strict-align")

# With the single-cycle multiplier, as an RP2040 has.
_M0_PLUS = Cpu(
    "cortex-m0plus",
    registers=8,
    intrinsics=MIN_MAX,
    timings=Timings(load=2, store=2, call=2, branch_from_memory=2),
    clock_mhz=125,
    has_signed_loads=False,
    largest_offset=31,
    instruction_bytes=2,
)
_M3 = Cpu(
    "cortex-m3",
    registers=14,
    intrinsics=MIN_MAX | LONG_ARITHMETIC | {"leading_zeros", "store_pair"},
    timings=Timings(
        load=2,
        multiply=2,
        divide=7,
        indexed_store=1,
        address_use=1,
        branch_to_register=2,
        branch_from_memory=3,
        split_target=1,
        pipelines_loads=True,
    ),
    clock_mhz=120,
    has_multiply_add=True,
    has_select=True,
    has_post_increment=True,
)
_M4 = replace(
    _M3,
    name="cortex-m4",
    intrinsics=_M3.intrinsics | {"smlad", "sxtb16"},
    timings=replace(_M3.timings, multiply=1),
    clock_mhz=150,
)
# Its timings are the M4's, and serve only to choose between forms.
_M55 = replace(
    _M4,
    name="cortex-m55",
    intrinsics=_M4.intrinsics | intrinsics_in(vectors),
    clock_mhz=None,
    vector_bytes=16,
)

TARGETS = (
    Target("armv6m", "llvm", _V6, _M0_PLUS),
    Target("armv7m", "llvm", _V7, _M3),
    Target("armv7em", "llvm", _V7_DSP, _M4),
    Target("armv81m", "llvm", _V8_MVE, _M55),
)
