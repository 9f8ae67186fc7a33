"""The [sensor] section of a pipeline: counts, scaled for each channel, over a sliding window."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from arenite.kernels import sensor
from arenite.kernels.reals import Limits
from arenite_host.compiler.calls import KINDS, UNSCALED, scale_of
from arenite_host.compiler.extension import CALLER, Entries
from arenite_host.graph.graph import Array, Graph, Tensor
from arenite_host.graph.quantisation import quantise
from arenite_host.ops.lowering import array_constant
from arenite_host.pipelines.stage import Section, Source
from arenite_host.program.program import STEP_WORK, Label
from arenite_host.wording import shape_text

_FORMATS = {"int16": "<i2", "int8": "i1", "int32": "<i4", "float32": "<f4", "int16be": ">i2"}
_WORK_A_VALUE = 600


def _channels(section: Section, tensor: Tensor, listed: int) -> int:
    """The first axis longer than 1 is time. A flat input may be readings of any number of channels."""
    lengths = [length for length in tensor.shape if length > 1] or [1]
    natural = tensor.size // lengths[0]
    channels = section.integer("channels", listed if listed > 1 else natural)
    if tensor.size % channels or (len(lengths) > 1 and channels not in (natural, tensor.size)):
        key = "channels" if "channels" in section else "scale" if "scale" in section else "offset"
        section.refuse(
            key,
            f"is for {channels} channels, but the model's input, {shape_text(tensor.shape)}, "
            f"is {lengths[0]} readings of {natural}",
        )
    return channels


@dataclass(frozen=True)
class Sensor(Source):
    tensor: Tensor
    dtype: np.dtype[Any]
    scales: tuple[float, ...]
    offsets: tuple[float, ...]
    """One of each for each channel."""
    every: int

    @classmethod
    def read(cls, section: Section, graph: Graph, source: Source | None) -> Self:
        dtype = np.dtype(_FORMATS[section.choice("format", tuple(_FORMATS))])
        tensor = graph.inputs[0] if len(graph.inputs) == 1 else None
        if not (tensor and tensor.size and (scale_of(tensor) or tensor.dtype == np.float32)):
            found = ", ".join(f"{each.dtype} {shape_text(each.shape)}" for each in graph.inputs) or "none"
            section.refuse("format", f"can fill one input of int8, uint8, int16 or float32, not {found}")
        factors = {"scale": section.numbers("scale", (1,)), "offset": section.numbers("offset", (0,))}
        if min(map(abs, factors["scale"])) < 1e-30:
            section.refuse("scale", "has a 0, which would make a channel constant")
        channels = _channels(section, tensor, max(map(len, factors.values())))
        for key, values in factors.items():
            if len(values) not in (1, channels):
                section.refuse(
                    key, f"has {len(values)} numbers. Give one, or one for each of {channels} channels"
                )
        scales, offsets = (values * (channels // len(values)) for values in factors.values())
        every = section.integer("every", 1, 1, 2**30 // (channels * dtype.itemsize))
        return cls(tensor, dtype, scales, offsets, every)

    @property
    def channels(self) -> int:
        return len(self.scales)

    @property
    def readings(self) -> int:
        """In a window."""
        return self.tensor.size // self.channels

    @property
    def unit(self) -> int:
        return self.channels * self.dtype.itemsize

    @property
    def period(self) -> int:
        return self.every * self.unit

    @property
    def slide(self) -> int:
        return self.every * self.channels

    def encode(self, values: Array) -> bytes:
        """From counts."""
        return values.astype(self.dtype).tobytes()

    def reference(self, data: bytes) -> list[Array]:
        tensor = self.tensor
        with np.errstate(all="ignore"):
            real = np.frombuffer(data, self.dtype).reshape(-1, self.channels).astype(np.float32)
            real *= np.array(self.scales, np.float32)
            if any(self.offsets):
                real += np.array(self.offsets, np.float32)
        real[np.isnan(real)] = np.nan
        stored = (
            real if tensor.is_float else quantise(real, tensor.scale or 1, tensor.zero_point, tensor.dtype)
        )
        ends = range(self.readings, len(stored) + 1, self.every)
        return [stored[end - self.readings : end].reshape(tensor.shape) for end in ends]

    def lower(self, entries: Entries) -> None:
        ctx, (tensor,) = entries.ctx, entries.graph.inputs
        progress, ring = ctx.state((2,), np.int32), ctx.state((tensor.nbytes,), np.uint8)
        with ctx.on_reset():
            ctx.copy(array_constant(np.array([0, self.every - self.readings], np.int32)), ctx.write(progress))
        scale = scale_of(tensor) or UNSCALED
        ends = np.iinfo(np.int32 if tensor.is_float else tensor.dtype)
        entries.facts["unit"] = (self.unit,)
        with entries.add("feed"):
            ctx.add(again := Label())
            ctx.call(
                sensor.take_readings,
                caller=CALLER,
                progress=ctx.update(progress),
                reading={
                    "width": self.dtype.itemsize,
                    "is_big_endian": self.dtype.byteorder == ">",
                    "is_float": self.dtype.kind == "f",
                    "channels": self.channels,
                    "factors": array_constant(np.array([self.scales, self.offsets], np.float32).T),
                    "is_scaled": set(self.scales) != {1},
                    "is_offset": any(self.offsets),
                },
                window={
                    "ring": ctx.update(ring),
                    "kind": KINDS[tensor.dtype.name],
                    "size": tensor.size,
                    "scale": scale,
                    "limits": Limits(ends.min, ends.max),
                },
                dst=ctx.update(tensor),
                every=self.every,
                most=max(STEP_WORK // (_WORK_A_VALUE * self.channels), 1),
                again=again,
            )
