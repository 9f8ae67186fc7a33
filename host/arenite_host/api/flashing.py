"""Putting a model on a board to stay."""

from dataclasses import dataclass

from arenite_host.api.building import AUTOMATIC, Build, compile_for_board
from arenite_host.api.loading import opened, until_it_loads
from arenite_host.api.running import instructions_in
from arenite_host.boards.board import Board, BoardInfo
from arenite_host.boards.serial_board import Installation, SerialBoard
from arenite_host.boards.serial_session import repeating
from arenite_host.compiler.compiled import CompiledModel, Weights
from arenite_host.errors import InputError, ModelError, UsageError
from arenite_host.graph.graph import Array
from arenite_host.inputs.model_file import ModelFile
from arenite_host.inputs.random import random_samples
from arenite_host.ops.reference import Reference

_PROGRAM_SHARE = 0.2
_PROGRAM_BYTES = 48 * 1024
"""A flashed model leaves that share of the heap, up to this much, to the user's own program."""


@dataclass(frozen=True)
class Flashed:
    board: str
    name: str
    """What `Model(name)` loads on the board."""
    target: str
    weights: Weights
    ram_bytes: int
    heap_left: int
    sent_bytes: int
    skipped_bytes: int
    """The board had these already."""
    time_us: float
    instructions: int | None
    """Both of the known-answer inference."""
    warnings: list[str]


def compile_for_flashing(model: ModelFile, board: BoardInfo, build: Build) -> CompiledModel:
    """Leaves room for the user's program if any plan can."""
    try:
        return compile_for_board(model, board, build, spare=_room_for_program(board))
    except ModelError:
        return compile_for_board(model, board, build)


def suits(compiled: CompiledModel, board: BoardInfo) -> bool:
    """It is for this board, and fits with room to spare for the user's program and as much again."""
    return (
        compiled.target == board.target
        and compiled.ram_bytes + 2 * _room_for_program(board) <= (board.free_heap or 0)
        and compiled.largest_block <= (board.largest_block or 0)
    )


def _room_for_program(board: BoardInfo) -> int:
    return min(int((board.free_heap or 0) * _PROGRAM_SHARE), _PROGRAM_BYTES)


def flash(
    model: ModelFile, board: Board | str = "auto", *, name: str | None = None, build: Build = AUTOMATIC
) -> Flashed:
    """Install the model and the runtime, and prove them with an inference whose answer is known."""
    name = model.name if name is None else name
    with opened(board) as device:

        def install(limits: BoardInfo) -> tuple[CompiledModel, Installation]:
            compiled = compile_for_flashing(model, limits, build)
            return compiled, _with_files(device).install(compiled, name, known=_known_answer(model))

        compiled, done = until_it_loads(install, info := device.info())
    left = (info.free_heap or 0) - compiled.ram_bytes
    is_tight = left < _room_for_program(info)
    return Flashed(
        info.name,
        name,
        compiled.target.name,
        compiled.weights,
        compiled.ram_bytes,
        left,
        done.sent_bytes,
        done.skipped_bytes,
        done.elapsed_us or 0,
        instructions_in(done.elapsed_us or 0, info),
        [f"the model leaves only about {left:,} bytes of heap for your program."] if is_tight else [],
    )


def remove(name: str, board: Board | str = "auto") -> None:
    """Delete a flashed model, and its kernels unless another model uses them."""
    with opened(board) as device:
        _with_files(device).remove(name)


def _with_files(board: Board) -> SerialBoard:
    if not isinstance(board, SerialBoard):
        raise UsageError("the simulator stores no models. Give --board a port, auto, or qemu:m0, m4 or rv32.")
    return board


def _known_answer(model: ModelFile) -> tuple[list[Array], list[Array]]:
    (drawn,) = random_samples(model, 1)
    inputs = [repeating(each) for each in drawn]
    try:
        return inputs, Reference(model.graph).run(inputs)
    except InputError:
        # The model takes an index or a divisor that the draw got wrong. These suit nearly any.
        inputs = [(each * 0 + (each.dtype.itemsize < 4)).astype(each.dtype) for each in inputs]
        return inputs, Reference(model.graph).run(inputs)
