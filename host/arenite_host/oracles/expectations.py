"""What a model should give: by the NumPy reference, an outside runtime, or a golden file."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from arenite_host.errors import InputError, UsageError
from arenite_host.graph.formats import model_bytes
from arenite_host.graph.graph import Array, Tensor
from arenite_host.inputs.arrays import ANSWER_ARRAYS, array_names, as_samples, is_numbered, read_npy, read_npz
from arenite_host.loading.model_file import ModelFile, PathName
from arenite_host.loading.samples import Samples, naming_sample
from arenite_host.oracles.answers import Answer, from_arrays
from arenite_host.oracles.outside import ORACLES, OracleRun, run_oracle
from arenite_host.phases import phase
from arenite_host.reference import Reference
from arenite_host.wording import counted, some

REFERENCE = "numpy"
NAMES = (REFERENCE, *ORACLES)


def oracle_named(against: PathName) -> str | None:
    """None for a golden file."""
    if str(against).lower() in NAMES:
        return str(against).lower()
    if Path(against).suffix.lower() not in (".npz", ".npy"):
        raise UsageError(
            f"cannot compare against {str(against)!r}. Give {', '.join(NAMES)}, an .npz file, or a model."
        )
    return None


def oracle_runs(
    model: ModelFile, samples: Samples, oracle: str, tensors: bool = False
) -> Iterator[OracleRun]:
    if oracle != REFERENCE:
        # The user's own bytes where possible, so that not even our reader stands between them and the oracle.
        is_changed = model.source or model.trimming or model.shapes or model.graph.signatures[1:]
        is_as_saved = model.io == "keep" and not is_changed
        subject = model_bytes(model.network or model.path) if is_as_saved else model.graph
        yield from run_oracle(
            oracle, subject, list(samples), tensors, not samples.is_sequence, model.graph.state
        )
        return
    reference = Reference(model.graph)
    for index, sample in enumerate(samples):
        if not samples.is_sequence:
            reference.reset()
        with naming_sample(samples, index):
            outputs = reference.run(sample)
        yield OracleRun(outputs, reference.tensors if tensors else {})


def stacked(runs: Iterable[Sequence[Array]]) -> list[Array]:
    """From each sample's outputs to each output's samples."""
    return [np.stack(each) for each in zip(*runs, strict=True)]


@phase("Running the oracle")
def expected_outputs(model: ModelFile, samples: Samples, against: PathName) -> list[Array]:
    if oracle := oracle_named(against):
        return stacked(run.outputs for run in oracle_runs(model, samples, oracle))
    path = Path(against)
    named = read_npz(path) if path.suffix.lower() == ".npz" else {"output0": read_npy(path)}
    keys = [f"output{index}" for index in range(len(model.graph.outputs))]
    if (
        len(names := list(model.graph.output_names)) == len(keys)
        and set(names) <= set(named)
        and not set(keys) <= set(named)
    ):
        keys = names
    elif set(keys) != {key for key in named if is_numbered("output", key)}:
        raise InputError(
            f"{path} holds {some(named) or 'nothing'}, but the model gives {some(keys)}. "
            "Record it again with `arenite run -o` or `arenite test --update`."
        )
    return [
        _golden(named[key], tensor, len(samples), f"{key} in {path}")
        for key, tensor in zip(keys, model.graph.outputs, strict=True)
    ]


def golden_answers(path: Path, count: int) -> list[Answer]:
    has_any = path.suffix.lower() == ".npz" and array_names(path).intersection(ANSWER_ARRAYS)
    return from_arrays(read_npz(path) if has_any else {}, count, path)


def _golden(array: Array, tensor: Tensor, count: int, source: str) -> Array:
    array = as_samples(array, tensor, source)
    if len(array) != count:
        raise InputError(
            f"{source} has {counted(len(array), 'sample')}, but there are inputs for {count:,}. "
            "Give the inputs that it was recorded from."
        )
    with np.errstate(invalid="ignore", over="ignore"):
        converted = array.astype(tensor.dtype)
    if not np.array_equal(converted, array, equal_nan=True):
        raise InputError(
            f"{source} is {array.dtype}, but the model gives {tensor.dtype}. "
            "A golden file holds outputs as the model stores them, not dequantised."
        )
    return converted
