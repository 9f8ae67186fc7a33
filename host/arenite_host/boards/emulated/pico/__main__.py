"""Set up the emulated Pico ahead of its first use, and print where its firmware is."""

import sys

from arenite_host.boards.emulated.pico import pico_command
from arenite_host.boards.emulated.pico.firmware import build_pico_firmware
from arenite_host.errors import AreniteError

try:
    pico_command(None)
    print(build_pico_firmware())
except AreniteError as error:
    print(error, file=sys.stderr)
    sys.exit(error.exit_status)
