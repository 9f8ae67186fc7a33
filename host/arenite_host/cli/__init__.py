"""The `arenite` command. Nothing heavy is imported until the arguments have been parsed."""

import gc
import importlib
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from typing import NoReturn

from arenite_host.cli.parser import make_parser
from arenite_host.errors import AreniteError
from arenite_host.phases import current_phase, phase
from arenite_host.wording import printable

_INTERRUPTED = 128 + signal.SIGINT
_LONG_WAIT_S = 1.6
_OBJECTS_A_COLLECTION = 100_000
"""Planning makes many objects that last, and by default a tenth of its time goes on looking them over."""


def main() -> NoReturn:
    # Being ended politely must still stop an emulator and tidy a board.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # One inference is too small to share between threads, and starting them takes longer than it does.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    threading.Thread(target=_name_long_waits, daemon=True).start()
    status = run_command(sys.argv[1:])
    gc.freeze()  # Collecting on the way out takes a noticeable time, and frees nothing that matters.
    sys.exit(status)


def _name_long_waits() -> None:
    """Says what is being done, if that has changed, whenever a quick command would have ended."""
    named, since = None, time.monotonic()
    while True:
        time.sleep(_LONG_WAIT_S / 8)
        if time.monotonic() - since >= _LONG_WAIT_S and (doing := current_phase()) not in (None, named):
            print(f"{doing}...", file=sys.stderr)
            named, since = doing, time.monotonic()


def run_command(words: Sequence[str]) -> int:
    """The exit status."""
    try:
        arguments = make_parser().parse_args(words)
        with phase("Starting"):
            command = importlib.import_module(f"arenite_host.cli.commands.{arguments.command}")
        return int(command.main(arguments) or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if os.environ.get("ARENITE_DEBUG"):
            raise
        message, status = _describe(error), getattr(error, "exit_status", AreniteError.exit_status)
    print(f"error: {printable(message)}", file=sys.stderr)
    if "--json" in words:
        print(json.dumps({"ok": False, "error": message}))
    return status


def _describe(error: Exception) -> str:
    if isinstance(error, AreniteError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename2 or error.filename}: {error.strerror}."
    return (
        f"internal error ({type(error).__name__}: {error}). This is a fault in Arenite: "
        "please report it, with what ARENITE_DEBUG=1 shows."
    )
