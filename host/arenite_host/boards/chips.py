"""From what firmware says of itself to the code that its chip can run."""

from arenite_host.program.target import TARGETS, Target

_NATIVE_ABI = 3 << 8 | 6
_XTENSA = 10
# By MicroPython's number for the architecture. Every Thumb-2 core without an FPU reports 6 (armv7em), even a
# Cortex-M3, so only an FPU (7 and 8) proves that the DSP instructions are there.
_TARGETS = {2: "x64", 4: "armv6m", 5: "armv7m", 6: "armv7m", 7: "armv7em", 8: "armv7em", 11: "rv32imc"}
_XTENSA_TARGETS = ("esp32s3", "esp32", "esp32s2", "xtensawin")
"""Each needs less of the chip than the one before. Firmware loads them all, even those it cannot run."""
_LARGEST_INTERNAL_HEAP = 512 * 1024


def targets_for(mpy: int, machine: str = "", has_helium: bool = False) -> list[Target]:
    """From `sys.implementation._mpy` and `_machine`: the best target, then those to fall back on."""
    architecture = mpy >> 10 & 15 if mpy & 0x3FF == _NATIVE_ABI else 0
    if architecture == _XTENSA:
        names = _XTENSA_TARGETS[_XTENSA_TARGETS.index(_xtensa_target(_chip(machine))) :]
    else:
        names = ("armv81m",) * has_helium * bool(architecture) + (_TARGETS.get(architecture, "portable"),)
    return [TARGETS[name] for name in names if name in TARGETS]


def shares_heap(machine: str, free_heap: int) -> bool:
    """An ESP32 without PSRAM grows its heap out of the memory that Wi-Fi and TLS will ask for."""
    return _chip(machine).startswith("ESP32") and free_heap < _LARGEST_INTERNAL_HEAP


def _chip(machine: str) -> str:
    """The firmware says "BOARD with CHIP", and spells a chip ESP32S3, ESP32-S3 or ESP32-S2FN4R2."""
    return machine.rpartition(" with ")[2].upper().replace("-", "").replace("_", "")


def _xtensa_target(chip: str) -> str:
    if chip.startswith("ESP32S3"):
        return "esp32s3"
    return "esp32" if chip.startswith("ESP32") and not chip.startswith("ESP32S2") else "esp32s2"
