"""The board `pico`: MicroPython's own rp2 port, unedited, on the rp2040js emulator."""

from arenite_host.boards.emulated.pico.launch import MONITOR_PROMPT, PICO, pico_command

__all__ = ["MONITOR_PROMPT", "PICO", "pico_command"]
