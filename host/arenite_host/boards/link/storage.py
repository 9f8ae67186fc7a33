"""A board's filesystem, through the agent."""

import errno
import functools
import hashlib
import re
import zlib
from collections.abc import Callable, Collection, Mapping
from posixpath import dirname, join
from typing import NamedTuple

from arenite_host.boards.link.channel import Channel, RemoteError
from arenite_host.errors import BoardError
from arenite_host.phases import phase

Progress = Callable[[int, int], None]
"""Told the bytes sent so far, and the bytes to send."""

_FOLDER = -1
_DIGEST_BYTES = 16
_CHUNK_BYTES, _WINDOW_BITS = 4096, 10
"""Files are compressed a chunk at a time. The board holds one chunk, and a window to inflate it."""
_CHUNKS_AT_RISK = 4
"""A board that loses power keeps only what was there when the file was last closed."""
_INFLATING_BYTES = 40
"""What the two requests round a compressed chunk cost."""
# littlefs spends a few bytes of each block on links and two blocks on a folder, and needs some room to work.
_BLOCK_OVERHEAD_BYTES = 8
_SPARE_BLOCKS = 16


class Space(NamedTuple):
    """A filesystem's, in bytes."""

    free: int
    total: int
    block: int


class TooFull(BoardError):
    """The filesystem has no room for an upload, so none of it was written."""


def space_needed(sizes: Collection[int], block_bytes: int) -> int:
    """The free space that files of these sizes take: whole blocks, and some for folders and to work in."""
    blocks = sum(-(-size // (block_bytes - _BLOCK_OVERHEAD_BYTES)) for size in sizes)
    return (blocks + _SPARE_BLOCKS) * block_bytes if sizes else 0


def _is_error(error: RemoteError, *numbers: int) -> bool:
    number = re.search(r"\d+", error.detail)
    return error.kind == "OSError" and number is not None and int(number[0]) in numbers


class Storage:
    def __init__(self, channel: Channel, root: str) -> None:
        self._channel = channel
        self.root = root

    def size(self, path: str) -> int | None:
        """None if there is no such file."""
        size: int | None = self._channel.call("size", path)
        return None if size == _FOLDER else size

    def is_folder(self, path: str) -> bool:
        return bool(self._channel.call("size", path) == _FOLDER)

    def names(self, folder: str, ending: str = "") -> list[str]:
        return sorted(self._channel.call("names", folder, ending))

    def holds(self, path: str, data: bytes) -> bool:
        return self.size(path) == len(data) and self._matches(path, data)

    def read(self, path: str, size: int) -> bytes:
        """The first `size` bytes, or the whole of a shorter file."""
        return self._channel.fetch("read", path, 0, size)

    def space(self) -> Space:
        block, _, blocks, free_blocks, *_ = self._channel.call("statvfs", self.root)
        return Space(block * free_blocks, block * blocks, block)

    @phase("Sending files to the board")
    def write(
        self,
        files: Mapping[str, bytes],
        progress: Progress | None = None,
        held: Mapping[str, int] | None = None,
    ) -> None:
        """Each file is read back and compared. The board may have `held` the first so many bytes of some."""
        held = held or {}
        sent, total = 0, sum(map(len, files.values())) - sum(held.values())

        def count(size: int) -> None:
            nonlocal sent
            sent += size
            if progress:
                progress(sent, total)

        for folder in dict.fromkeys(map(dirname, files)):
            self.make_folder(folder)
        for path, data in files.items():
            self._change("create", path, "ab" if path in held else "wb")
            try:
                for number, start in enumerate(range(held.get(path, 0), len(data), _CHUNK_BYTES), 1):
                    self._send(chunk := data[start : start + _CHUNK_BYTES])
                    if not number % _CHUNKS_AT_RISK:
                        self._channel.call("finish")
                        self._channel.call("create", path, "ab")
                    count(len(chunk))
            except RemoteError as error:
                raise self._explain(error) from None
            self._change("finish")
            if not self._matches(path, data):
                raise BoardError(
                    f"{path} reads back differently from what was written. The flash may be worn out."
                )

    def keep_starts(self, folder: str, files: Mapping[str, bytes]) -> dict[str, int]:
        """Removes all from a folder but the starts of these files, and gives the size of each."""
        held: dict[str, int] = {}
        for path in (join(folder, name) for name in (self.names(folder) if self.is_folder(folder) else ())):
            size = self.size(path)
            if size is None and any(each.startswith(f"{path}/") for each in files):
                held |= self.keep_starts(path, files)
            elif size and path in files and self.holds(path, files[path][:size]):
                held[path] = size
            else:
                self.remove(path)
        return held

    def make_folder(self, path: str) -> None:
        if path not in ("/", self.root) and not self.is_folder(path):
            self.make_folder(dirname(path))
            self._change("mkdir", path)

    def rename(self, source: str, destination: str) -> None:
        self._change("rename", source, destination)

    def remove(self, path: str) -> None:
        """A file, or a folder with all that is in it. It need not exist."""
        size = self._channel.call("size", path)
        if size == _FOLDER:
            for name in self.names(path):
                self.remove(join(path, name))
        if size is not None:
            self._change("rmdir" if size == _FOLDER else "remove", path)

    @functools.cached_property
    def _can_inflate(self) -> bool:
        return bool(self._channel.call("has_module", "deflate"))

    def _send(self, data: bytes) -> None:
        """To the open file, compressed if that pays."""
        packed = zlib.compress(data, 9, _WINDOW_BITS)
        if len(packed) + _INFLATING_BYTES < len(data) and self._can_inflate:
            self._channel.call("hold", len(packed))
            self._channel.send(packed)
            self._channel.call("inflate")
        else:
            self._channel.send(data)

    def _matches(self, path: str, data: bytes) -> bool:
        return bool(self._channel.call("digest", path) == hashlib.sha256(data).digest()[:_DIGEST_BYTES])

    def require_room(self, files: Collection[bytes]) -> None:
        free, _, block = self.space()
        if (needed := space_needed(list(map(len, files)), block)) > free:
            raise TooFull(
                f"the board's filesystem is too full: this needs {needed:,} bytes, and "
                f"{free:,} are free. Nothing was written. Remove a model or other files; "
                "a model that is being replaced keeps its space until the new one is in."
            )

    def _change(self, function: str, *paths: str) -> None:
        try:
            self._channel.call(function, *paths)
        except RemoteError as error:
            raise self._explain(error) from None

    def _explain(self, error: RemoteError) -> BoardError:
        if _is_error(error, errno.ENOSPC):
            return BoardError("the board's filesystem is full. Remove a model or other files.")
        if _is_error(error, errno.EROFS, errno.ENODEV):
            return BoardError(f"the board has no writable filesystem at {self.root}. Mount or format one.")
        return error
