"""Requests to the agent, each carried out exactly once however the line mangles them."""

import json
import re
import time
from importlib.resources import files
from itertools import cycle
from typing import Any

from arenite_host.boards.link.frames import MAX_PAYLOAD, Frame, Kind, decode_reply, encode_request
from arenite_host.boards.link.port import Port
from arenite_host.boards.link.repl import reach_prompt
from arenite_host.errors import BoardError, LinkError, UsageError

_READY, _BUSY = b"~ready\n", b"~busy\n"
_SIGNS_OF_A_CRASH = (b"Guru Meditation", b"FATAL")
_SIGNS_OF_THE_REPL = (b"KeyboardInterrupt", b">>> ", b"MicroPython v", *_SIGNS_OF_A_CRASH)
_ILLEGAL_INSTRUCTION = re.compile(rb"illegal ?instruction|this chip has no", re.IGNORECASE)
"""As ESP-IDF says it on Xtensa and on RISC-V, and as the emulated boards do."""
_FIRST_PROD_S = 0.5
_LONGEST_REQUEST_S = 3600
_ATTEMPTS = 4
_READ_BYTES = 512


class RemoteError(BoardError):
    """The agent caught an exception."""

    def __init__(self, text: str) -> None:
        super().__init__(f"the board raised {text}")
        self.kind, _, self.detail = text.partition(": ")


class Silent(LinkError):
    """Nothing came from the board in time. That is no proof of a crash, since it may only be slow."""


class Channel:
    def __init__(self, port: Port, patience: float) -> None:
        self._port = port
        self._patience = patience * port.time_scale
        self._first_prod_s = _FIRST_PROD_S * port.time_scale
        self._sequences = cycle(range(1, 256))
        self._pings = cycle(range(1, 256))
        self.is_sound = True
        """False once a request has been abandoned, as the agent's state is then unknown."""

    def call(self, name: str, *arguments: object, slowness: float = 1) -> Any:
        """A method of firmware/agent.py's Agent, or a function of the board's `os`.

        The board may be silent for `slowness` times as long as usual.
        """
        payload = json.dumps([name, *arguments], ensure_ascii=False, separators=(",", ":")).encode()
        if len(payload) > MAX_PAYLOAD:
            raise UsageError(
                f"{arguments} is too long to send to the board; the limit is {MAX_PAYLOAD} bytes."
            )
        reply = self._exchange(Kind.VALUE, payload, slowness)
        return (
            reply.payload if reply.kind == Kind.BYTES else json.loads(reply.payload.decode(errors="replace"))
        )

    def send(self, data: bytes) -> None:
        """Write to the open file or selected input."""
        for start in range(0, len(data), MAX_PAYLOAD):
            self._exchange(Kind.DATA, data[start : start + MAX_PAYLOAD])

    def lend(self, data: bytes) -> None:
        """Leave this in the agent's `sink`."""
        self.call("select_input", None, len(data))
        self.send(data)

    def extend(self, name: str) -> None:
        """Run one of firmware/'s files that add a method to the agent."""
        self.lend((files("arenite_firmware") / name).read_bytes())
        self.call("extend")

    def fetch(self, name: str, source: object, start: int, size: int) -> bytes:
        """A range of bytes, in pieces that cost the board little RAM and a damaged line little time."""
        end = start + size
        return b"".join(
            self.call(name, source, at, min(_READ_BYTES, end - at)) for at in range(start, end, _READ_BYTES)
        )

    def wake_agent(self) -> bool:
        """Start or resume serving. From the normal REPL, so that Ctrl-C always leads back to its prompt."""
        for _ in range(_ATTEMPTS):
            reach_prompt(self._port)
            self._port.write(b"_agent.serve()\r")
            if self._port.read_until(_READY, b"NameError", timeout=1).endswith(_READY):
                return True
        return False

    def take_back(self) -> None:
        """Stops a request that was abandoned. The agent keeps all that it holds."""
        if not self.wake_agent():
            raise LinkError(self._described("does not stop for Ctrl-C. Reset it."))
        self.is_sound = True

    def _exchange(self, kind: Kind, payload: bytes, slowness: float = 1) -> Frame:
        self.is_sound = False
        reply = self._await_reply(Frame(next(self._sequences), kind, payload), self._patience * slowness)
        self.is_sound = True
        if reply.kind == Kind.ERROR:
            raise RemoteError(reply.payload.decode(errors="replace"))
        return reply

    def _await_reply(self, request: Frame, patience: float) -> Frame:
        """Silence is prodded with a newline, which the agent objects to. Any objection or noise is met with
        a ping, and nothing long is sent until its echo proves that the board's receiver is empty."""
        encoded = encode_request(request)
        self._port.write(encoded)
        started = last_heartbeat = last_traffic = time.monotonic()
        reply = ping = None
        silence = self._first_prod_s
        restarts = 0
        while time.monotonic() < min(last_heartbeat + patience, started + _LONGEST_REQUEST_S):
            line = self._read_line(deadline=last_heartbeat + patience)
            now = time.monotonic()
            frame = decode_reply(line)
            if frame and frame.kind != Kind.PING:
                reply = frame if frame.sequence == request.sequence else reply
            elif frame and frame.sequence == ping:
                ping, last_traffic, silence = None, now, self._first_prod_s
                if not reply:
                    self._port.write(encoded)
            elif line.endswith(_BUSY):
                last_heartbeat = last_traffic = now
            elif any(sign in line for sign in _SIGNS_OF_THE_REPL):
                restarts += 1
                self._resume(line, restarts)
                ping = self._ping()
            elif line and not frame:
                self._port.note(line.partition(b"~")[0])
                ping = ping or self._ping()
            if now - last_traffic >= silence:
                ping, last_traffic, silence = None, now, 2 * silence
                self._port.write(b"\n")
            if reply and not ping:
                return reply
        raise Silent(
            self._described(
                f"stopped answering for {patience:g} s. Check the cable and the power, and reset it. "
                "If it is only slow, give a longer --timeout."
            )
        )

    def _read_line(self, deadline: float) -> bytes:
        """A line, however slowly it comes; or what came before a pause."""
        line = b""
        while part := self._port.read_until(b"\n", timeout=_FIRST_PROD_S):
            line += part
            if part.endswith(b"\n") or time.monotonic() > deadline:
                break
        return line

    def _ping(self) -> int:
        number = next(self._pings)
        self._port.write(encode_request(Frame(number, Kind.PING)))
        return number

    def _resume(self, line: bytes, restarts: int) -> None:
        """A byte damaged into Ctrl-C stops the agent and loses nothing. A reset loses it."""
        self._port.note(line)
        if restarts > _ATTEMPTS:
            problem = "keeps dropping to its prompt. If it is short of RAM, compile with a smaller --ram."
            raise LinkError(self._described(problem))
        if not self.wake_agent():
            raise LinkError(self._described(_cause_of_reset(line)))

    def _described(self, problem: str) -> str:
        printed = self._port.take_notes()
        return f"the board on {self._port.name} {problem}" + f" It printed:\n{printed}" * bool(printed)


def _cause_of_reset(first_sign: bytes) -> str:
    if _ILLEGAL_INSTRUCTION.search(first_sign):
        return (
            "was reset by an instruction that its chip lacks. Give a --target that the chip can run, "
            "or none, and one is chosen."
        )
    if any(sign in first_sign for sign in _SIGNS_OF_A_CRASH) and b"wdt" not in first_sign:
        return "crashed, and was reset in mid-job. Check that the --target is one that its chip can run."
    return "was reset in mid-job. Check its power; if it has a watchdog, pass --watchdog."
