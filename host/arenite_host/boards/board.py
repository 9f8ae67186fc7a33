"""What every board offers, whether it is simulated, emulated or on a cable."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from arenite_host.chips import Chip, Target
from arenite_host.compiler.compiled import CompiledModel
from arenite_host.errors import BoardError, LinkError
from arenite_host.graph.graph import Array


class OutOfRam(BoardError):
    """The board could not load `model`. One compiled to hold less may do."""

    def __init__(self, model: CompiledModel) -> None:
        super().__init__(
            f"the board ran out of RAM loading the model, which needs {model.ram_bytes:,} bytes, "
            f"{model.largest_block:,} of them in one block. Page its weights, or lower --ram."
        )
        self.model = model


class WrongAnswer(BoardError):
    """The board ran a model, and did not give its known answer."""


class Crashed(LinkError):
    """The board was reset or disconnected while it loaded or ran a model that was on trial."""


@dataclass(frozen=True)
class BoardInfo:
    name: str
    firmware: str
    chip: Chip
    free_heap: int | None = None
    """None where memory is no concern, as in the simulator."""
    largest_block: int | None = None
    free_flash: int | None = None
    models: Sequence[str] = ()
    counts_instructions: bool = False
    """The board's clock ticks one nanosecond an instruction."""
    boot_arenas: Mapping[str, int] = field(default_factory=dict)
    """The sizes of those that boot.py makes, by name. `free_heap` counts them as free."""
    filesystem_bytes: int | None = None
    """Its size, whether free or not."""
    flash_block: int = 4096
    """The unit in which files take `free_flash`."""
    has_tls_in_heap: bool = False
    """It has a network, and a secure connection takes its buffers from the heap."""
    may_be_usb_drive: bool = False
    warnings: Sequence[str] = ()
    """Given with a loaded model: what the board was found not to run, on the way to its plan."""

    @property
    def target(self) -> Target:
        return self.chip.target


class Session(ABC):
    """A model loaded on a board. State carries over from one sample to the next."""

    elapsed_us: float = 0
    """How long the last `run` spent in `invoke()`, by the board's clock."""
    heap_held: int | None = None
    """The growth in `gc.mem_alloc()` from importing the runtime and loading the model."""

    @abstractmethod
    def run(self, inputs: Sequence[Array] | None) -> list[Array]:
        """One inference, on what was fed if there are no inputs. A rejected value raises InputError."""

    @abstractmethod
    def trace(self, inputs: Sequence[Array]) -> dict[int, Array]:
        """One inference of a model compiled to watch tensors: its tensors, by their index in the file."""

    @abstractmethod
    def profile(self, inputs: Sequence[Array]) -> list[float]:
        """One inference of a model compiled to watch layers: the microseconds spent in each layer."""

    @abstractmethod
    def feed(self, data: bytes, unit: int) -> bool:
        """`model.feed`, in pieces that are a multiple of `unit`. True if the last makes an inference due."""

    @abstractmethod
    def was_fed(self, expected: Array) -> bool:
        """Whether the input that has just fallen due is this."""

    @abstractmethod
    def forget_fed(self) -> None:
        """Starts a new recording, and leaves recurrent state as it is."""

    @abstractmethod
    def decode(self, name: str, *arguments: int) -> Any:
        """What the model's method of this name gives, as `boxes` is one."""

    @abstractmethod
    def reset(self) -> None:
        """Recurrent state back to its start."""


class Board(AbstractContextManager["Board"]):
    """The simulator, or a real or emulated board, as `open_board` gives it. It is a context manager."""

    @abstractmethod
    def info(self) -> BoardInfo:
        """What it is, and what it has free."""

    @abstractmethod
    def load(self, model: CompiledModel) -> AbstractContextManager[Session]:
        """Load a model for a while, and leave the board as it was found."""

    @abstractmethod
    def close(self) -> None: ...

    def __exit__(self, *exception: object) -> None:
        self.close()
