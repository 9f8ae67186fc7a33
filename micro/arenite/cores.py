"""Runs the two lanes of a step on two cores. All models share one thread, which sleeps between steps."""

import sys
import time

try:
    import _thread
except ImportError:  # It is optional in firmware.
    _thread = None  # type: ignore[assignment]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FORK = -0xFFFF
"""A status below this is minus the words to the second lane, above 16 bits."""
_PATIENCE_MS = 3000


class _Worker:
    def __init__(self) -> None:
        self.owner = _thread.get_ident()
        self._go, self._done = _thread.allocate_lock(), _thread.allocate_lock()
        self._go.acquire()
        self._done.acquire()
        self._run: Any = None
        self._arena = self._record = 0
        self._is_busy = False
        self.users = 0
        _thread.start_new_thread(self._serve, ())

    def _serve(self) -> None:
        while self._go.acquire() and self._run:
            self._run(self._arena, self._record)
            self._run = None
            self._is_busy = False
            if self._done.locked():
                self._done.release()
        self._done.release()

    def share(self, run: "Any", arena: int, first: int, second: int) -> None:
        """A board raises Ctrl-C only at a jump, and there is none here while the other lane runs."""
        try:
            self._run, self._arena, self._record = run, arena, second
            self._is_busy = True
            self._go.release()
            run(arena, first)
            self._done.acquire()
            while self._is_busy:  # That release was left over from a step that was interrupted.
                self._done.acquire()
        except BaseException:
            # The unix port raises it anywhere, perhaps even before the other lane has been started.
            for _ in range(_PATIENCE_MS):
                if not self._is_busy:
                    break
                time.sleep(0.001)
            raise

    def stop(self) -> None:
        self._run = None
        self._done.acquire(False)
        self._go.release()
        self._done.acquire()
        time.sleep(0.001)  # The core is not free until the thread has quite ended.


_worker: "_Worker | None" = None


def _start() -> "_Worker | None":
    # Elsewhere threads share one core. Before 1.25, writing a file while a Pico's second core runs hangs.
    is_pico = sys.platform == "rp2" and sys.implementation.version >= (1, 25)
    try:
        return _Worker() if _thread and (is_pico or sys.platform in ("linux", "darwin")) else None
    except OSError:  # The program has the core.
        return None


class Lanes:
    """Stands in for a kernel module's `run`. With no second core, it runs one lane after the other."""

    def __init__(self, run: "Any") -> None:
        global _worker
        self._run = run
        self._worker = _worker = _worker or _start()
        if _worker:
            _worker.users += 1
        self.cores = 2 if _worker else 1

    def run(self, arena: int, record: int) -> int:
        run, worker = self._run, self._worker
        status: int = run(arena, record)
        if status >= _FORK:
            return status
        second = record - (status >> 16)
        if worker and worker.owner == _thread.get_ident():
            worker.share(run, arena, record + 1, second)
        else:
            run(arena, record + 1)
            run(arena, second)
        return 0

    def close(self) -> None:
        """The last model to close gives the core back."""
        global _worker
        worker, self._worker = self._worker, None
        if worker:
            worker.users -= 1
            if not worker.users:
                _worker = None
                worker.stop()
