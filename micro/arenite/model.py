"""A loaded model: what programs on the board use."""

import sys
from struct import pack_into

from arenite import IS_MICROPYTHON, once, part
from arenite.engine import NEW, Engine, bytes_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Model:
    """`source` is a name, a path, or the bytes of an image. `arena` is a bytearray to use, made earlier."""

    clipped = 0

    def __init__(self, source: "Any", arena: "Any" = None) -> None:
        image = once("image", "find", source)
        self.engine: Engine
        self.engine, self.feeder, self._held, about, inputs, outputs = once("load", "load", image, arena)
        self.ram, self.cores, self.labels = about
        self.input_name, self.input_shape, self.input_dtype, self.input_scale, self.input_zero_point = inputs
        self.output_name, self.output_shape, self.output_dtype, self.output_scale, zero_points = outputs
        self.output_zero_point = zero_points
        # A bound method takes half as long to call.
        self._calls = (self.feeder or self.engine).begin, self.engine.run, self.engine.steps

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            raise part("faults").missing(name)

    @staticmethod
    def arena_size(source: "Any") -> int:
        """The bytes that `arena=` must have for this image."""
        return once("image", "arena_size", source)  # type: ignore[no-any-return]

    def close(self) -> None:
        """Closes its file, and lets its RAM go."""
        if self.ram:
            module, _weights, *resources = self._held
            sys.modules.pop(module, None)
            for each in filter(None, resources):
                each.close()
            # MicroPython leaves a deleted value where the collector finds it.
            self.ram = self.engine = self.feeder = self._held = self._calls = 0  # type: ignore[assignment]
            del self.engine, self.feeder, self._calls

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def input(self, index: int = 0) -> memoryview:
        return (self.feeder or self.engine).lend(index)

    def set_input(self, index: int, data: "Any") -> None:
        """Copies any buffer of the input's size in bytes."""
        self._write(index, _copy, data)

    def set_pixels(self, index: int, pixels: "Any") -> None:
        """`set_input` for bytes from 0 to 255. An int8 input gets each less 128."""
        if self.input_dtype[index] not in ("int8", "uint8"):
            raise part("faults").not_pixels(self, index)
        if "pixels" in self.engine.facts:
            self._write(index, _copy_pixels, pixels)
        else:
            part("plain").set_pixels(self, index, pixels)

    def feed(self, buffer: "Any") -> bool:
        """Takes whole rows, samples or readings through the pipeline. True if an inference is due."""
        size = bytes_in(buffer)
        if not self.feeder or size % self.feeder.unit:
            raise part("faults").cannot_feed(self.feeder, size, buffer)
        return size > 0 and self.feeder.feed(buffer, size)

    def region(self, left: int, top: int, width: int, height: int) -> None:
        """Where the next frames are cut from. It may pass their edges. Allocates nothing."""
        if "region" not in self.engine.facts:
            raise part("faults").lacks("region", "[camera]")
        self.feeder.region(left, top, width, height)

    def invoke(self) -> None:
        """Runs the model on its inputs, which that spends. Allocates nothing."""
        begin, run, steps = self._calls
        begin()
        run(0, steps)

    def invoke_async(self) -> "Any":
        """`invoke()`, to be awaited. Other tasks run between its steps."""
        return part("tasks").invoke(self)

    def reset(self) -> None:
        """Puts recurrent state back to its start, and forgets what was fed."""
        self.engine.reset()

    def output(self, index: int = 0) -> memoryview:
        """An output's bytes, which are valid until an input is next written. A new model's may be kept."""
        engine = self.engine
        return engine.outputs[index] if engine.turn.phase == NEW else engine.output(index)

    def values(self, index: int = 0) -> "Any":
        """An output as a sequence of its own type, with no copy."""
        return part("outputs").Values(self, index)

    def predict(self, *inputs: "Any") -> "Any":
        """Real numbers in, and a flat list of them out. Several outputs give a list of those."""
        return part("inputs").predict(self, inputs)

    def top(self, k: int = 1, output: int = 0) -> "list[tuple[Any, float]]":
        """The k best (label, score) of the last inference. Without labels, (class, score)."""
        return part("outputs").of(self)[output].top(self.engine, k)  # type: ignore[no-any-return]

    def boxes(self, threshold: "float | None" = None) -> "Any":
        """(label, score, left, top, width, height) of what the last inference found, best first."""
        return part("findings").boxes(self, threshold)

    def points(self, i: int = 0) -> "Any":
        """(x, y, score) of each keypoint: of box i, or of the model if it has no boxes."""
        return part("findings").points(self.engine, i)

    def event(self) -> "Any":
        """The label of what has happened since it was last asked, or None. Allocates nothing."""
        engine = self.engine
        if "event" not in engine.facts:
            raise part("faults").lacks("events", "[events]")
        number = engine.ask(engine.facts["event"][0], b"", 0) - 1
        return None if number < 0 else self.labels[number] if self.labels else number

    def self_test(self) -> bool:
        """Whether it still gives its known answer."""
        return once("self_test", "self_test", self)  # type: ignore[no-any-return]

    def _write(self, index: int, writer: "Any", data: "Any") -> None:
        if bytes_in(data) != len(self.engine.inputs[index]):
            raise part("faults").wrong_size(self, index, bytes_in(data))
        self.engine.write(index, writer, data)


def _copy(engine: Engine, index: int, data: "Any") -> None:
    pack_into(
        engine.facts["layouts"][index], engine.inputs[index], 0, data if IS_MICROPYTHON else bytes(data)
    )


def _copy_pixels(engine: Engine, index: int, pixels: "Any") -> None:
    engine.call(engine.facts["pixels"][index], pixels, len(engine.inputs[index]))
