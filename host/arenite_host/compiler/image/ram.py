"""The heap that a loaded model holds on a 32-bit board. tests/micro/test_loading.py measures it."""

from collections.abc import Sequence
from dataclasses import dataclass

from arenite_host.program.memory import WORD, round_up

_GC_BLOCK = 16
RUNTIME_BYTES = 10_300
"""The runtime's bytecode, names and classes, a Model, and the module object of its kernels."""
SHARING_BYTES = 2_200
"""The part of the runtime for an arena that the program made."""
LOADING_BYTES = 7680
"""What loading needs for a moment, beyond what the model then holds. Most of it is the loader's own code."""
_OPEN_FILE = 1150
_DIRECT_READER, _DIRECT_PAGE, _DIRECT_PIECE = 800, 60, 28
_FLASH_BLOCK = 4096
_SECOND_CORE = 6_400
"""Its thread's stack, and the part of the runtime that drives it."""
_FEEDING = {False: 1000, True: 2000}
"""The part of the runtime that feeds a camera, or else a stage with memory of its own."""
_PLAIN = 1500
"""The part of the runtime that stands in for what kernels without addresses cannot do."""
_TENSOR = 100
_FACT = 24
_WINDOW = 16
_SMALL_MODEL = 11_000
_GAPS = 3072


def _block(size: int) -> int:
    return round_up(size, _GC_BLOCK)


@dataclass(frozen=True)
class Holdings:
    """What a loaded model keeps, besides kept pages. Sizes are in bytes."""

    code: int
    arena: int
    """With the room for pages."""
    resident_image: int
    """0 when weights stay in their file."""
    entry_blocks: Sequence[int]
    stream_memory: int
    steps: int
    windows: int
    """How many different places and sizes its pages have."""
    direct_pages: Sequence[int]
    """The sizes of its pages, if they are read from the flash's blocks and not through a file."""
    facts: Sequence[int]
    """How many numbers each has."""
    tensors: int
    texts: Sequence[str]
    """Labels, names and messages."""
    is_fed: bool
    has_lanes: bool
    is_interpreted: bool

    @property
    def largest_block(self) -> int:
        return max(self.code, self.arena, self.resident_image, self.stream_memory)

    @property
    def _reader_bytes(self) -> int:
        pieces = sum(_DIRECT_PAGE + _DIRECT_PIECE * size // _FLASH_BLOCK for size in self.direct_pages)
        return max(_DIRECT_READER + pieces, _OPEN_FILE) if pieces else _OPEN_FILE

    @property
    def heap_bytes(self) -> int:
        steps = _GC_BLOCK + _block(WORD * self.steps)
        held = (
            RUNTIME_BYTES
            + sum(map(_block, (self.code, self.arena, self.stream_memory, *self.entry_blocks)))
            + (_block(self.resident_image) or self._reader_bytes + 3 * steps)
            + _FEEDING[bool(self.stream_memory)] * self.is_fed
            + sum(_FACT + _block(WORD * (2 + numbers)) for numbers in self.facts)
            + _WINDOW * self.windows
            + steps
            + _TENSOR * self.tensors
            + sum(_GC_BLOCK + _block(len(text.encode()) + 1) + 2 * WORD for text in self.texts)
            + _SECOND_CORE * self.has_lanes
            + _PLAIN * self.is_interpreted
        )
        # Importing leaves gaps in the heap. A small model fills them, but a large one's blocks cannot.
        return held + min(max(held - _SMALL_MODEL, 0) // 12, _GAPS)
