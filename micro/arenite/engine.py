"""Runs a model's compiled code, and knows whose turn it is in the arena."""

import io

from arenite import IS_MICROPYTHON, part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

const = int  # MicroPython's compiler puts these numbers in place.
NEW = const(-1)
IDLE = const(0)
ANSWERED = const(1)
HALF_FED = const(2)
BUSY = const(3)
"""An arena's phases. In the last two it cannot be used for anything else."""

_FILE = const(0)
_WINDOWS = const(1)
_OFFSETS = const(2)
_STAMP = const(3)
_SEEN = const(4)
_CHECK = const(5)
_ENTRY = const(6)
_PRINTS = const(7)
"""The items of `pages`. If the file can be replaced, it has a stamp; and each page a fingerprint to check."""

_SPENT = bytearray(b"\x9d\x27\xe4\x5b\x0e\xc1\x76\xb3")
"""Left in an input that the program has a view of, so that it shows whether it has been written since."""
_PROBE: "Any" = io.BytesIO(bytearray(4))


class _Slices:
    def __getitem__(self, index: slice) -> slice:
        return index


WHOLE = _Slices()[:]
"""`view[WHOLE] = data` allocates nothing, where `view[:] = data` makes a slice."""
del _Slices, const  # Without these two, the table of the module's names is a size smaller.


def bytes_in(buffer: "Any") -> int:
    """A buffer's size, with no allocation. Its `len` counts items, or an image's rows; a stream, bytes."""
    if not IS_MICROPYTHON:
        return memoryview(buffer).nbytes
    least = most = len(buffer)
    while _PROBE.write(buffer, most, 1):
        _PROBE.seek(0)
        least, most = most + 1, 2 * most or 1
    size = most
    while least < most:
        if _PROBE.write(buffer, size - 1, 1):
            _PROBE.seek(0)
            least = size
        else:
            most = size - 1
        size = (least + most + 1) // 2
    return least


def _read(engine: "Engine", step: int) -> None:
    """Pages a step in. A file that has been replaced stays open, but its sectors may be given to another."""
    pages = engine.pages
    if pages[_STAMP] and not step:
        pages[_FILE].seek(4)
        if pages[_FILE].readinto(pages[_SEEN]) != 4 or pages[_SEEN] != pages[_STAMP]:
            raise part("faults").changed_image()
    pages[_FILE].seek(pages[_OFFSETS][step])
    size = pages[_FILE].readinto(pages[_WINDOWS][step])
    if (
        pages[_STAMP]
        and pages[_CHECK](engine, pages[_ENTRY], pages[_WINDOWS][step], size) != pages[_PRINTS][step]
    ):
        raise part("faults").changed_image()


def walk(engine: "Engine", step: int, stop: int) -> int:
    """A step gives 0 to go on, one more than the step to jump to, or a fault."""
    run, handle, places = engine.run_step, engine.handle, engine.places
    while True:
        if engine.pages and engine.pages[_WINDOWS][step]:
            _read(engine, step)
        if status := run(handle, places[step]):
            if status < 0:
                engine.status = status
                raise part("faults").rejected(engine)
            step = status - 1
        else:
            step += 1
        if step >= stop:
            return step


def _enter(engine: "Engine", entry: int, buffer: "Any") -> int:
    block = engine.block
    block[3] = 0
    if engine.lend_buffer and engine.lend_buffer(block, buffer):
        while entry >= 0:
            entry = engine.run_step(engine.handle, engine.entries + entry) - 1
    else:
        entry = part("plain").call(engine.code, entry, buffer)
    return entry + 1 or block[3]


def _take_answer(engine: "Engine") -> None:
    turn = engine.turn
    if turn.holder or engine.is_lent:  # Only then is `output` worth the time of a call.
        engine.output(0)
    phase, turn.phase = turn.phase, BUSY
    try:
        if phase != ANSWERED:
            raise part("faults").no_answer(engine, phase)
        return
    except:
        turn.phase = phase
        raise


def _answer(engine: "Engine", entry: int, buffer: "Any") -> int:
    try:
        entry = _enter(engine, entry, buffer)
        engine.turn.phase = ANSWERED
        return entry
    except:
        engine.turn.phase = ANSWERED
        raise


def spend(engine: "Engine", phase: int = IDLE) -> None:
    """Leaves the arena in this phase, with no input. A function takes a third as long to call as a method."""
    engine.unset = engine.all_unset
    if engine.is_lent and phase != HALF_FED:
        for spot in engine.spots:
            if spot:
                spot[WHOLE] = _SPENT
    engine.turn.phase = phase


def abandon(engine: "Engine") -> None:
    """Ends an inference that was cut short."""
    engine.is_torn = "remembers" in engine.facts
    spend(engine)


class Engine:
    """A model's kernels, the memory that they work in, and its steps. A call out of turn raises.

    MicroPython puts a large frame on the heap, which is slow, so the methods of an inference have few locals,
    and neither `finally` nor a named exception. It runs callbacks and raises Ctrl-C only at a branch, and at
    the end of a `try`. So the arena is taken before any branch, and while it is busy every branch lies in
    a `try` that frees it, and that returns.
    """

    def __init__(self, code: "Any", route: "Any", edges: "Any", facts: "Any") -> None:
        self.code = code
        """The kernels, the memory, the block of entry points, what runs a step, and the memory's address."""
        kernels, self.memory, self.block, self.run_step, self.handle = code
        self.lend_buffer = getattr(kernels, "lend", None)
        self.entries = kernels.address(self.block) if self.lend_buffer else 0
        self.steps, self.places, self.pages = route
        """How many steps make an inference, before those of a reset; their addresses; how to page them in."""
        self.inputs, self.outputs, self.spots = edges
        """Views. A spot is a few bytes of an input that no output lies on, or None."""
        self.facts = facts
        self.phase, self.holder = NEW, None
        self.turn: Any = self
        """What has the arena's `phase`, and its `holder` if it is shared. Models that share it share this."""
        self.unset = self.all_unset = (1 << len(self.inputs)) - 1
        self.is_lent = self.is_torn = False
        """The program has a view of an input. An inference was cut short, and left the state half changed."""
        self.writes = self.resets = 0
        """Counts, by which an inference or a pipeline can tell that it has been overtaken."""
        self.status = 0
        """The last kernel's fault, whose message cannot be made while the heap is locked."""

    def call(self, entry: int, buffer: "Any", count: int, value: int = 0) -> int:
        """Runs an entry point on `count` of the buffer's bytes or items. Gives its result, or its fault."""
        self.block[1] = count
        self.block[2] = value
        return _enter(self, entry, buffer)

    def take(self, allowed: int = ANSWERED) -> int:
        """Makes the arena busy, unless it is in a phase past the one allowed. Gives the phase that it had."""
        phase: int = self.turn.phase
        self.turn.phase = BUSY
        try:
            if phase > allowed or self.is_torn:
                raise part("faults").out_of_turn(self, phase)
            return phase
        except:
            self.turn.phase = phase
            raise

    def write(self, index: int, writer: "Any", data: "Any", unfinished: int = IDLE) -> bool:
        """Has `writer(engine, index, data)` fill an input. If that gives True, the input is not yet usable.

        The arena is then left in the phase `unfinished`, from which the next such write may go on.
        """
        self.take(unfinished or ANSWERED)
        try:
            if writer(self, index, data):
                spend(self, unfinished)
                return False
            self.unset &= ~(1 << index % len(self.inputs))
            self.writes = self.writes + 1 & 0xFFFF
            self.turn.phase = IDLE
            return True
        except:
            spend(self)
            raise

    def lend(self, index: int) -> memoryview:
        """An input, for the program to write whenever it likes."""
        phase = self.take()
        try:
            if not self.is_lent:
                self.is_lent = True
                if self.unset == self.all_unset:
                    spend(self, BUSY)
            self.turn.phase = phase
            return self.inputs[index]  # type: ignore[no-any-return]
        except:
            self.turn.phase = phase
            raise

    def begin(self, has_input: bool = False) -> None:
        """Starts an inference. A caller that `has_input` is about to write it."""
        if self.turn.holder:  # Only in a shared arena is `take` worth the time of a call.
            self.turn.phase = self.take()
        phase, self.turn.phase = self.turn.phase, BUSY
        try:
            if phase > ANSWERED or self.is_torn:
                raise part("faults").out_of_turn(self, phase)
            if self.unset:
                if has_input or (self.is_lent and _SPENT not in self.spots):
                    self.unset = 0
                # A new model may be run once on nothing, to time it. That leaves no answer.
                elif phase != NEW or self.is_lent or "needs_input" in self.facts:
                    raise part("faults").no_input(self)
            return
        except:
            self.turn.phase = phase
            raise

    def run(self, step: int, stop: int) -> int:
        """Runs a step, and any after it that are before `stop`. Gives the next."""
        try:
            if stop or self.steps:  # An old image that only hands its input on has no steps.
                step = walk(self, step, stop)
            if step == self.steps:
                if self.turn.phase != BUSY:
                    raise part("faults").was_reset()
                spend(self, IDLE if self.unset else ANSWERED)
            return step
        except:
            abandon(self)
            raise

    def output(self, index: int) -> memoryview:
        """An output of the last inference."""
        spots = self.spots
        if self.turn.phase != ANSWERED or (
            self.is_lent and spots.count(_SPENT) + spots.count(None) < len(spots)
        ):
            raise part("faults").no_answer(self, self.turn.phase)
        return self.outputs[index]  # type: ignore[no-any-return]

    def ask(self, entry: int, buffer: "Any", count: int, value: int = 0) -> int:
        """Calls an entry point that reads what the last inference left."""
        _take_answer(self)
        self.block[1] = count
        self.block[2] = value
        return _answer(self, entry, buffer)

    def reset(self) -> None:
        """Puts state back to its start, forgets what was fed, and stops an inference that is under way."""
        self.resets += 1
        self.is_torn = False
        if self.turn.phase > ANSWERED or ("feed" in self.facts and not self.unset):
            spend(self)
        if self.steps < len(self.places):
            phase = self.take()
            self.run(self.steps, len(self.places))
            self.turn.phase = phase
