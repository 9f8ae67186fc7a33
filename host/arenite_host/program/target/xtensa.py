"""The ESP32 family. Espressif publishes no timings, so these follow from the length of each pipeline."""

from dataclasses import replace

from arenite.kernels import mac16, pie
from arenite_host.program.target.description import (
    LONG_ARITHMETIC,
    MIN_MAX,
    Cpu,
    InstructionSet,
    Target,
    Timings,
    intrinsics_in,
)

_SEVEN_STAGES = Timings(divide=13, load_use=2, multiply_use=1, branch=3, call=3)
_FIVE_STAGES = Timings(divide=13, load_use=1, multiply_use=1, branch=2, call=2)

_ESP32S2 = Cpu(
    "esp32s2",
    registers=14,
    intrinsics=MIN_MAX | LONG_ARITHMETIC | {"leading_zeros"},
    timings=_SEVEN_STAGES,
    clock_mhz=240,
    has_signed_loads=False,
    instruction_bytes=2.7,
    code_budget=12_000,
    has_select=True,
)
_ESP32 = replace(_ESP32S2, name="esp32", intrinsics=_ESP32S2.intrinsics | intrinsics_in(mac16))
_ESP32S3 = replace(
    _ESP32,
    name="esp32s3",
    intrinsics=_ESP32.intrinsics | intrinsics_in(pie),
    timings=_FIVE_STAGES,
    vector_bytes=16,
    vector_alignment=16,
)


def _target(cpu: Cpu, *options: str) -> Target:
    """MicroPython has one number for all three, so its loader cannot tell their code apart."""
    instruction_set = InstructionSet("xtensa", "xtensawin", range(10, 11), features=",".join(options))
    return Target(cpu.name, "xtensa", instruction_set, cpu)


TARGETS = (_target(_ESP32S2), _target(_ESP32, "loop", "mac16"), _target(_ESP32S3, "loop", "mac16", "pie"))
