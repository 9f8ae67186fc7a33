"""Runs a few lines of assembly on an emulated Xtensa board."""

import subprocess
import tempfile
from pathlib import Path

from arenite_host.boards.emulated.xtensa_tools import xtensa_tool
from arenite_host.codegen.mpy_cross import native_module


def module_of(body):
    """A module whose `run(buffer)` runs `body`, with a2 at the bytearray's data."""
    source = f"entry a1, 48; l32i a2, a5, 0; l32i a2, a2, 12; {body}\n movi a2, 1; retw\n"
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "code")
        subprocess.run([xtensa_tool("as"), "--no-transform", "-o", built], input=source.encode(), check=True)
        subprocess.run([xtensa_tool("objcopy"), "-Obinary", "-j.text", built], check=True)
        return native_module(built.read_bytes(), "xtensawin")


def raw(*words):
    """Instructions that Debian's assembler does not know. Those that start with E or F have four bytes."""
    data = b"".join(word.to_bytes(4 if word & 15 >= 14 else 3, "little") for word in words)
    return f".byte {', '.join(map(str, data))}"


def script_of(body, data):
    return (
        f"import sys, time\nwith open('lines.mpy', 'wb') as file: file.write({module_of(body)!r})\n"
        f"sys.modules.pop('lines', 0)\nfrom lines import run\ndata = bytearray({bytes(data)!r})\n"
        "start = time.ticks_cpu()\nrun(data)\nprint(time.ticks_diff(time.ticks_cpu(), start), data.hex())\n"
    )


def run_lines(board, body, data=b"\0" * 16):
    """The instructions counted, and the data afterwards."""
    count, after = board.execute(script_of(body, data)).split()
    return int(count), bytes.fromhex(after)
