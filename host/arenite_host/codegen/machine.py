"""A CPU emulated on the host, which runs compiled kernels with no firmware round them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple


class Count(NamedTuple):
    instructions: int
    cycles: int
    """By the timings in the CPU's description."""


class Machine(ABC):
    """An instruction that the target lacks stops it with an error."""

    arena: int
    image: int
    code: range
    stack: range
    """Where each lies in its memory."""

    @abstractmethod
    def read(self, address: int, size: int) -> bytes: ...

    @abstractmethod
    def write(self, address: int, data: bytes) -> None: ...

    @abstractmethod
    def run(self, record: int) -> int:
        """Runs a step from this offset in the image, called as MicroPython would. Gives its status."""

    @abstractmethod
    def count(self) -> Count:
        """All that has run since this was first called."""

    @abstractmethod
    def watch(self, allows: Callable[[bool, int, int], bool]) -> None:
        """Tells of each access, as (is a write, address, size), and stops at one that is not allowed."""
