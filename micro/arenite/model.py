"""A loaded model: what programs on the board use."""

import io
import struct

from arenite.interpreter import IS_MICROPYTHON, Interpreter, faults, part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PROBE: "Any" = io.BytesIO(bytearray(1))


def bytes_in(buffer: "Any") -> int:
    """Allocates nothing. MicroPython hides the width of an array's items, but a stream counts in bytes."""
    if not IS_MICROPYTHON:
        return memoryview(buffer).nbytes
    size = len(buffer)
    while _PROBE.write(buffer, size, 1):
        _PROBE.seek(0)
        size *= 2
    return size


class Model(Interpreter):
    """`source` is a name, a path, or the bytes of an image. `arena` is a bytearray to use, made earlier."""

    cores = 1
    clipped = 0
    _reals: "Any" = None
    _is_open = True
    _lanes: "Any" = None

    if TYPE_CHECKING:
        ram: int
        labels: list[str]
        input_name: tuple[str, ...]
        input_shape: tuple[tuple[int, ...], ...]
        input_dtype: tuple[str, ...]
        input_scale: tuple[float, ...]
        input_zero_point: tuple[int, ...]
        output_name: tuple[str, ...]
        output_shape: tuple[tuple[int, ...], ...]
        output_dtype: tuple[str, ...]
        output_scale: tuple[float, ...]
        output_zero_point: tuple[int, ...]
        _inputs: tuple[memoryview, ...]
        _outputs: tuple[memoryview, ...]
        _layouts: list[str]
        _pixels: list[tuple[int, int]]
        _module: str
    else:

        def __getattr__(self, name):
            raise AttributeError(name) if self._is_open or name[0] != "_" else faults().closed()

    def __init__(self, source: "Any", arena: "Any" = None) -> None:
        # Each part leaves RAM when it is done. The large blocks come early, while the heap is in one piece.
        image = part("arenite.loader").find(source)
        try:
            part("arenite.placing").place(self, image, arena)
            part("arenite.tables").describe(self, image)
        except Exception:
            image["file"].close()
            raise
        if IS_MICROPYTHON and self._file and "kept" in self._facts:
            part("arenite.keeping").keep(self)
        self.reset()

    @staticmethod
    def arena_size(source: "Any") -> int:
        """The bytes that `arena=` must have for this image."""
        image = part("arenite.loader").find(source)
        image["file"].close()
        return int(image["paged_bytes"])

    def close(self) -> None:
        """Closes its file, and lets its RAM go."""
        if self._is_open:
            part("arenite.closing").close(self)

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def input(self, index: int = 0) -> memoryview:
        return self._inputs[index]

    def output(self, index: int = 0) -> memoryview:
        """Valid until an input is next written."""
        return self._outputs[index]

    def set_input(self, index: int, data: "Any") -> None:
        """Copies any buffer of the input's size in bytes."""
        view = self._inputs[index]
        if bytes_in(data) != len(view):
            raise faults().wrong_size(self, index, bytes_in(data))
        struct.pack_into(self._layouts[index], view, 0, data if IS_MICROPYTHON else bytes(data))

    def set_pixels(self, index: int, pixels: "Any") -> None:
        """`set_input` for bytes from 0 to 255. An int8 input gets each less 128."""
        size, record = self._pixels[index]
        # As `_call` would do it, in half the time.
        if (
            record
            and len(pixels) == size
            and not _PROBE.write(pixels, size, 1)
            and self._lend(self._block, pixels)
        ):
            self._run(self._handle, record)
            return
        dtype = self.input_dtype[index]
        if dtype != "int8" and dtype != "uint8":
            raise faults().not_pixels(index, dtype)
        _PROBE.seek(0)
        self.set_input(index, pixels)
        if "pixels" in self._facts:
            self._call(self._facts["pixels"][index], pixels, size)
        elif dtype == "int8":
            self._kernels.flip_signs(self._inputs[index], size)

    def feed(self, buffer: "Any") -> bool:
        """Takes whole rows, samples or readings through the pipeline. True if an inference is due."""
        facts = self._facts
        size = bytes_in(buffer)
        if "feed" not in facts or size % facts["unit"][0]:
            raise faults().cannot_feed(facts, size)
        return size > 0 and self._call(facts["feed"][0], buffer, size) != 0

    def predict(self, *inputs: "Any") -> "Any":
        """Real numbers in, and a flat list of them out. Several outputs give a list of those."""
        return (self._reals or part("arenite.real").Reals(self)).predict(self, inputs)

    def top(self, k: int = 1, output: int = 0) -> "list[tuple[Any, float]]":
        """The k best (label, score) of the last inference. Without labels, (position, score)."""
        return (self._reals or part("arenite.real").Reals(self)).top(self.labels, k, output)  # type: ignore[no-any-return]

    def values(self, index: int = 0) -> "Any":
        """An output as a sequence of its own type, with no copy."""
        return part("arenite.values").Values(self._outputs[index], self.output_dtype[index])

    def boxes(self) -> "Any":
        """(label, score, left, top, width, height) of what the last inference found, best first."""
        return part("arenite.boxes").boxes(self)

    def self_test(self) -> bool:
        """Whether it still gives its known answer."""
        return bool(part("arenite.self_test").self_test(self))
