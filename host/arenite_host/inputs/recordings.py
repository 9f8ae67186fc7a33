"""Pictures, sound and logs, as a pipeline's device would send them and its stage would pass them on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from arenite_host.errors import InputError
from arenite_host.graph.graph import Array, Tensor
from arenite_host.inputs.arrays import read_npy
from arenite_host.inputs.conversion import Values
from arenite_host.inputs.files import IMAGES, RAW, SOUNDS, TABLES, Batch
from arenite_host.inputs.tables import read_table
from arenite_host.inputs.text import MAX_FILE_BYTES, check_file
from arenite_host.pipelines.camera import Camera
from arenite_host.pipelines.sensor import Sensor
from arenite_host.pipelines.stage import Source
from arenite_host.wording import counted


def read_recording(path: Path, source: Source, tensor: Tensor, values: Values | None) -> Batch | None:
    """None for arrays that are already the model's inputs."""
    check_file(path)
    suffix, notes, labels = path.suffix.lower(), [], None
    if suffix == ".npz":
        return None
    if suffix == ".npy":
        return batch_of_recording(read_npy(path), source, tensor, values, path)
    if suffix in RAW:
        data, notes = path.read_bytes(), ["took the bytes as the device sends them"]
    elif suffix in IMAGES and isinstance(source, Camera):
        from arenite_host.inputs.media import read_frame  # Pillow and libsndfile are slow to import.

        pixels, notes = read_frame(path, source.width, source.height)
        data = source.encode(pixels)
    elif suffix in TABLES and isinstance(source, Sensor):
        table = read_table(path, [source.channels], may_take_time=False)
        data, notes = source.encode(_counts(table.values, source, values, path, table.notes)), table.notes
        labels = table.labels and table.labels[source.readings - 1 :: source.every]
    elif suffix in SOUNDS and (rate := getattr(source, "rate", None)):
        from arenite_host.inputs.media import read_levels

        levels, notes, _ = read_levels(path, rate)
        data = source.encode(levels)
    else:
        wanted = IMAGES if isinstance(source, Camera) else TABLES if isinstance(source, Sensor) else SOUNDS
        raise InputError(
            f"{path} cannot feed a {_kind(source)} pipeline. Its name must end in: "
            f"{' '.join((*wanted, *RAW))} .npy .npz"
        )
    return _through(source, tensor, data, path, notes, labels)


def batch_of_recording(
    array: Array, source: Source, tensor: Tensor, values: Values | None, origin: object
) -> Batch | None:
    """None unless it has the shape of frames, readings or sound."""
    notes: list[str] = []
    if isinstance(source, Camera):
        size = source.height, source.width
        if array.dtype != np.uint8 or (array.shape[-3:] != (*size, 3) and array.shape[-2:] != size):
            return None
        frames = array if array.shape[-3:] == (*size, 3) else array[..., None].repeat(3, axis=-1)
        data = b"".join(map(source.encode, frames.reshape(-1, *size, 3)))
    elif array.dtype.kind not in "iuf":
        return None
    elif isinstance(source, Sensor):
        if array.shape[1:] != (source.channels,) and (array.ndim, source.channels) != (1, 1):
            return None
        data = source.encode(_counts(array.reshape(-1, source.channels), source, values, origin, notes))
    elif array.ndim == 1 and array.dtype.name in ("int16", "int32", "float32", "float64"):
        data = source.encode(
            np.nan_to_num(array / (1 if array.dtype.kind == "f" else -np.iinfo(array.dtype).min))
        )
    else:
        return None
    return _through(source, tensor, data, origin, notes, None)


def _kind(source: Source) -> str:
    return f"[{type(source).__name__.lower()}]"


def _counts(table: Array, sensor: Sensor, values: Values | None, origin: object, notes: list[str]) -> Array:
    is_whole = sensor.dtype.kind == "f" or bool(np.all(table == np.rint(table)))
    if values == "real" or (values is None and not is_whole):
        notes.append("took the numbers as real values, and turned them into the sensor's counts")
        table = (table - np.array(sensor.offsets)) / np.array(sensor.scales)
        table, is_whole = table if sensor.dtype.kind == "f" else np.rint(table), True
    else:
        notes.append("took the numbers as the sensor's counts (if they are real values, use --values real)")
    if sensor.dtype.kind != "f":
        limits = np.iinfo(sensor.dtype)
        if not (is_whole and np.all((limits.min <= table) & (table <= limits.max))):
            raise InputError(
                f"{origin} gives counts from {table.min():g} to {table.max():g}, but "
                f"{sensor.dtype.name} holds "
                f"whole numbers from {limits.min} to {limits.max}. Check the pipeline's format and scale."
            )
    return table


def _through(
    source: Source,
    tensor: Tensor,
    data: bytes,
    origin: object,
    notes: list[str],
    labels: Sequence[str] | None,
) -> Batch:
    whole = source.period if isinstance(source, Camera) else source.unit
    if len(data) % whole:
        raise InputError(
            f"{origin} has {counted(len(data), 'byte')}, but what the pipeline's {_kind(source)} describes "
            f"comes in whole pieces of {whole:,}."
        )
    if len(data) // source.period * tensor.nbytes > MAX_FILE_BYTES:
        raise InputError(
            f"{origin} would give over {MAX_FILE_BYTES:,} bytes of samples. Split it up, or raise 'every'."
        )
    if not (seen := source.reference(data)):
        raise InputError(f"{origin} is too short to fill the model's input once.")
    notes = [*notes, f"fed it through the pipeline's {_kind(source)}, with a sample for each inference due"]
    return Batch([np.stack(seen)], "stage", list(labels) if labels else None, notes, recording=data)
