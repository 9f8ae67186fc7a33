"""How much of a board's heap and flash a model may take, and what to say of the rest."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from arenite_host.boards.board import BoardInfo
from arenite_host.boards.link.storage import space_needed
from arenite_host.boards.names import Header
from arenite_host.boards.runtime import compiled_runtime
from arenite_host.compiler.compiled import CompiledModel
from arenite_host.compiler.fit.budget import Budget, Limits
from arenite_host.compiler.image.ram import LOADING_BYTES, RUNTIME_BYTES
from arenite_host.deploy.build import Build
from arenite_host.errors import UsageError

_PROGRAM_SHARE = 0.2
_PROGRAM_BYTES = 48 * 1024
"""Unless told otherwise, a model leaves that share of the heap, up to this much, to the user's program."""
_PROGRAM_BYTES_WITH_TLS = 64 * 1024
"""Where a secure connection is in the heap too, with its 20 KB of buffers and its handshake."""
_SHARED_HEAP_BYTES, _SHARED_BLOCK_BYTES = 90 * 1024, 50 * 1024
"""What a model can take of a shared heap, in all and in one block, and still leave room for Wi-Fi and TLS."""
_FOLDER_BLOCKS = 14
"""What the filesystem's folders take, and the ends of a model's files, once there is a model."""


def room_for_program(board: BoardInfo, reserve: int | None = None) -> int:
    if reserve is None:
        return _PROGRAM_BYTES_WITH_TLS if board.has_tls_in_heap else _share_for_program(board)
    if reserve < 0:
        raise UsageError(f"reserve is {reserve}; it must be a number of bytes, from 0 up.")
    return reserve


def _share_for_program(board: BoardInfo) -> int:
    return min(int((board.free_heap or 0) * _PROGRAM_SHARE), _PROGRAM_BYTES)


def budgets_for(
    board: BoardInfo, build: Build, reserve: int | None, others: Collection[Header], may_spend: bool
) -> list[Budget]:
    """What a model may take of a board, most modest first. A later one is for a model that fits no earlier.

    They leave `reserve` bytes free. Without it they leave room for the user's program, if any plan can.
    """
    room = room_for_program(board, reserve)
    rooms = [room] if reserve is not None else list(dict.fromkeys((room, _share_for_program(board), 0)))
    limits = [_leaving(each, board, build.ram) for each in rooms]
    flash = _flash_for_speed(board, build)
    if build.ram is not None or board.free_heap is None:
        return [Budget(each, each if build.ram else None, build.weights, flash) for each in limits]
    modest = _beside_wifi(board, room) if board.chip.shares_heap else board
    # Other models may never be loaded beside this one, so they bound only what it spends.
    for_speed = _leaving(room + _beside_one(others), modest)
    # In external RAM a larger plan may be a slower one, and an arena from boot.py has a settled size.
    spends = may_spend and not board.chip.has_external_heap and not board.boot_arenas
    weights = build.weights
    if board.chip.shares_heap and reserve is None:
        # A model that must take some of the radio's memory takes as little as it can.
        limits, weights = [_leaving(room, modest), *limits], weights or "paged"
    first = Budget(limits[0], for_speed if spends else None, build.weights, flash)
    return [first, *(Budget(each, None, weights) for each in limits[1:])]


def flash_needed(files: Sequence[int], board: BoardInfo) -> int:
    """The free space that `flash` asks of a board that has neither files of these sizes nor the runtime."""
    runtime = compiled_runtime()
    return space_needed([*files, *map(len, (runtime.pointer, *runtime.modules.values()))], board.flash_block)


def _flash_for_speed(board: BoardInfo, build: Build) -> tuple[float, ...]:
    """Half of the filesystem if that will do, since a model is replaced only once the new one lies beside it.

    What is free at the moment plays no part, or `run` would choose another plan than `flash` had.
    """
    if board.filesystem_bytes is None:
        return (math.inf,)
    whole = board.filesystem_bytes - flash_needed([], board) - _FOLDER_BLOCKS * board.flash_block
    return (whole,) if build.ram else (whole // 2, whole)


def _leaving(room: int, board: BoardInfo, ram: int | None = None) -> Limits:
    """Those of a plan that leaves so much of the heap free, and takes at most `ram`."""
    if board.free_heap is None:
        return Limits(ram)
    # The model may use the largest of boot.py's arenas. The others are no use to it.
    *unused, lent = sorted([0, *board.boot_arenas.values()])
    most = max(board.free_heap - room - sum(unused) - LOADING_BYTES, 0)
    return (
        Limits(most, board.largest_block, lent)
        if ram is None or most < ram
        else Limits(ram, board.largest_block)
    )


def _shared_limit(board: BoardInfo, room: int) -> int:
    """How much of a shared heap a model, and a program with this `room`, can have between them."""
    return board.chip.heap_with_wifi or _SHARED_HEAP_BYTES + room


def _beside_wifi(board: BoardInfo, room: int) -> BoardInfo:
    return replace(
        board,
        free_heap=min(board.free_heap or 0, _shared_limit(board, room)),
        largest_block=min(board.largest_block or 0, _SHARED_BLOCK_BYTES),
    )


def heap_left(compiled: CompiledModel, board: BoardInfo) -> int:
    return (board.free_heap or 0) - compiled.ram_bytes - _unused_arena_bytes(compiled, board)


def heap_left_with_wifi(compiled: CompiledModel, board: BoardInfo) -> int | None:
    if board.chip.heap_with_wifi is None:
        return None
    return max(heap_left(compiled, _beside_wifi(board, 0)), 0)


def heap_warnings(
    compiled: CompiledModel,
    name: str,
    board: BoardInfo,
    reserve: int | None,
    others: Mapping[str, Header],
) -> list[str]:
    found, arena = [], compiled.paged_bytes
    left, room = heap_left(compiled, board), room_for_program(board, reserve)
    if left < room:
        and_tls = " and TLS." if board.has_tls_in_heap else "."
        found.append(f"the model leaves only about {max(left, 0):,} bytes of heap for your program" + and_tls)
    if board.boot_arenas and (largest := max(board.boot_arenas.values())) < arena:
        found.append(
            f"the arena that boot.py made has {largest:,} bytes, and this model needs {arena:,}. "
            f"See that boot.py sizes it with Model.arena_size({name!r})."
        )
    together = compiled.ram_bytes + _beside_one(others.values())
    if others and together + room > (board.free_heap or 0):
        arenas = [arena, *(each.arena_bytes for each in others.values())]
        sharing = together - sum(arenas) + max(arenas)
        found.append(
            f"the models on the board ({', '.join(sorted([name, *others]))}) do not fit together: they need "
            f"{together:,} bytes of RAM, or {sharing:,} if they share an arena, and there are "
            f"{max((board.free_heap or 0) - room, 0):,} beside the {room:,} left for your program. "
            "Load one at a time, or flash them with a smaller --ram."
        )
    if board.chip.shares_heap:
        found += _shared_heap_warnings(compiled, board, reserve)
    return found


def _shared_heap_warnings(compiled: CompiledModel, board: BoardInfo, reserve: int | None) -> list[str]:
    room = room_for_program(board, reserve)
    most_beside_wifi = _shared_limit(board, room) - room
    if compiled.ram_bytes > most_beside_wifi or compiled.largest_block > _SHARED_BLOCK_BYTES:
        return [
            f"the model takes {compiled.ram_bytes:,} bytes, {compiled.largest_block:,} in one block, from "
            "the memory that an ESP32 shares with its radio. Wi-Fi and TLS may run short."
        ]
    return []


def _beside_one(others: Collection[Header]) -> int:
    """What these models add to one that is loaded already, and so has paid for the runtime."""
    return sum(max(each.ram_bytes - RUNTIME_BYTES, each.arena_bytes) for each in others)


def _unused_arena_bytes(compiled: CompiledModel, board: BoardInfo) -> int:
    sizes = board.boot_arenas.values()
    return sum(sizes) - min(max(sizes, default=0), compiled.paged_bytes)
