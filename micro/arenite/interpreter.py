"""Walks the step table, and calls entry points."""

import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

IS_MICROPYTHON = hasattr(gc, "mem_free")


def part(name: str) -> "Any":
    """A part of the runtime takes RAM only once it is used."""
    if name not in sys.modules:
        tidy()
        __import__(name, {})  # A locked heap refuses that dict, before the import can damage sys.modules.
    return sys.modules[name]


def faults() -> "Any":
    return part("arenite.faults")


def tidy() -> None:
    """Lets what is kept next fill the gaps, so that the rest of the heap stays in one piece."""
    if IS_MICROPYTHON:
        gc.collect()


def unload(*names: str) -> None:
    """The code that loads a model is larger than the code that runs it, so it does not stay in RAM."""
    for name in names:
        if IS_MICROPYTHON and "arenite." + name in sys.modules:
            del sys.modules["arenite." + name]
            delattr(sys.modules["arenite"], name)


class Interpreter:
    """A step is three words: its place in the image, its place when paged in, and the bytes to read.

    `arenite.placing` and `arenite.tables` set the attributes.
    """

    if TYPE_CHECKING:
        _arena: memoryview
        _facts: dict[str, tuple[int, ...]]
        _messages: list[str]
        _windows: dict[int, memoryview]
        _steps: int
        _status: int
        _fault_address: int
        _base: int
        _check: int
        _block_base: int
        _table: Any
        _block: Any
        _data: Any
        _file: Any
        _handle: Any
        _kernels: Any
        _run: Any
        _lend: Any
        _prints: Any
        _stamp: bytes
        _seen: bytearray

    def _step(self, step: int) -> int:
        """Runs one step, and returns the next."""
        table = self._table
        at = 3 * step
        if file := self._file:
            if size := table[at + 2]:
                prints = self._prints
                if prints and not step:
                    file.seek(4)
                    if file.readinto(self._seen) != 4 or self._seen != self._stamp:
                        raise faults().changed_image()
                file.seek(4 * table[at])
                window = self._windows[table[at + 1]]
                # A slice would allocate, and CPython's readinto takes no count.
                count = file.readinto(window, size) if IS_MICROPYTHON else file.readinto(window[:size])
                # A file that has been replaced stays open, but its sectors may be given to another.
                if count != size or (prints and self._fingerprint(window, size) != prints[step]):
                    raise faults().changed_image()
            at += 1
        status: int = self._run(self._handle, self._base + table[at])
        if status < 0:
            self._status = status
            self._raise_fault()
        return status - 1 if status else step + 1

    def _call(self, entry: int, buffer: "Any", size: int, argument: int = 0) -> int:
        """Runs an entry point, and gives its result. `size` says how much of the buffer it is to use."""
        block = self._block
        block[1] = size
        block[2] = argument
        block[3] = 0
        if self._lend and self._lend(block, buffer):
            entry += 1
            while entry > 0:
                entry = self._run(self._handle, self._block_base + entry)
        else:
            entry = part("arenite.staging").call(self, entry, buffer)
        if entry:
            self._status = entry
            self._raise_fault()
        return block[3]  # type: ignore[no-any-return]

    def _fingerprint(self, page: memoryview, size: int) -> int:
        """As `_call` would do it, with less bytecode: the page has just emptied the flash cache."""
        block = self._block
        block[1] = size
        self._lend(block, page)
        self._run(self._handle, self._check)
        return block[3]  # type: ignore[no-any-return]

    def _raise_fault(self) -> None:
        """It stays pending if the heap is locked, since then its message cannot be made."""
        if self._status:
            error = faults().rejected(self._messages[-1 - self._status], self._arena, self._fault_address)
            self._status = 0
            raise error

    def invoke(self) -> None:
        """Runs the model on its inputs, which it may overwrite. Allocates nothing."""
        step, steps = 0, self._steps
        if not self._file:  # As `_step` would do it, in half the time.
            run, handle = self._run, self._handle
            base, table = self._base, self._table
            while 0 <= step < steps:
                status = run(handle, base + table[3 * step])
                step = status - 1 if status else step + 1
            if step < 0:
                self._status = status
                self._raise_fault()
        while step < steps:
            step = self._step(step)

    async def invoke_async(self) -> None:
        """`invoke()`, letting other tasks run between steps."""
        import asyncio

        step = 0
        while step < self._steps:
            step = self._step(step)
            await asyncio.sleep(0)

    def reset(self) -> None:
        """Puts recurrent state back to its start, and forgets what was fed."""
        step = self._steps
        while 3 * step < len(self._table):
            step = self._step(step)
