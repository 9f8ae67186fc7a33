"""A user's model, as the rest of the harness takes it."""

import contextlib
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Literal, get_args

from arenite_host.errors import AreniteError, InputError, UsageError
from arenite_host.graph.formats import read_file
from arenite_host.graph.formats.contents import OnnxModel
from arenite_host.graph.formats.lookalikes import COLUMNS_METADATA, LABELS_METADATA
from arenite_host.graph.formats.tflite import read_model, stored_names
from arenite_host.graph.graph import Graph, Shape, StateRule
from arenite_host.graph.input_shapes import Shapes, read_shapes, with_input_shapes
from arenite_host.graph.signatures import HOW_TO_CHOOSE, listed
from arenite_host.graph.turns import Turns
from arenite_host.inputs.labels import read_labels
from arenite_host.inputs.text import read_text
from arenite_host.loading.edges import strip_edges, strip_float_inputs
from arenite_host.loading.workload import check_workload
from arenite_host.ops.folding import settle_shapes
from arenite_host.phases import phase
from arenite_host.stages.events import Events
from arenite_host.stages.pipeline import SUFFIXES, PipelineFile, read_pipeline
from arenite_host.stages.stage import Decoder, PipelineStage, Source
from arenite_host.wording import counted

PathName = str | PathLike[str]
Edges = Literal["keep", "int8"]


@dataclass(frozen=True, eq=False)
class ModelFile:
    """A model or a pipeline, as `load_model` gives it."""

    path: Path
    graph: Graph
    labels: tuple[str, ...] = ()
    """The names of the first output's classes."""
    io: Edges = "keep"
    network: Path | None = None
    """If `path` is a pipeline, the model file that it names."""
    files: tuple[Path, ...] = ()
    """All that was read to load it, which no output may replace."""
    shapes: tuple[Shape, ...] = ()
    """Those that were given for its inputs."""
    stages: tuple[PipelineStage, ...] = ()
    """A pipeline's. The source comes first."""
    columns: tuple[str, ...] = ()
    """The headings of the table that it was quantised with, which give its channels' order."""
    onnx: OnnxModel | None = None
    """What its graph was translated from, if that is ONNX."""
    turned: tuple[int, ...] = ()
    """The places of the inputs that a pipeline fills with channels last, though the file has them first."""
    trimming: str | None = None
    """What a pipeline changed at the model's end, so that its outputs are not the file's."""
    digest: bytes | None = field(default=None, init=False)
    """Of the files and options that it was loaded from. A changed copy has none, and so is never cached."""

    @property
    def notes(self) -> list[str]:
        """What was chosen in loading it."""
        changes = [self.trimming] if self.trimming else []
        if len(self.graph.signatures) < 2:
            return changes
        return [
            f"{self.network or self.path} has the signatures {listed(self.graph.signatures)}. "
            f"This is {self.graph.signature!r}: {HOW_TO_CHOOSE} chooses another.",
            *changes,
        ]

    @property
    def authors_graph(self) -> Graph:
        """With inputs in the shapes that the file gives them."""
        return Turns(self.turned).restored(self.graph)

    @property
    def decoder(self) -> Decoder | None:
        return next((each for each in self.stages if isinstance(each, Decoder)), None)

    @property
    def events(self) -> Events | None:
        return next((each for each in self.stages if isinstance(each, Events)), None)

    @property
    def source(self) -> Source | None:
        """The stage that feeds it."""
        return next((each for each in self.stages if isinstance(each, Source)), None)

    @property
    def name(self) -> str:
        """What it is called on a board, unless another name is chosen."""
        return self.path.stem


@phase("Reading the model")
def load_model(
    path: PathName,
    *,
    io: Edges = "keep",
    labels: PathName | Sequence[str] | None = None,
    shape: Shapes | None = None,
    signature: str | None = None,
    state: StateRule | None = None,
) -> ModelFile:
    """Read a .tflite, .circle or .onnx file, a C array, or a pipeline. `labels` is names, or their file.

    An option that is given overrides the pipeline's key of that name. `state` is by default "auto".
    """
    if io not in ("keep", "int8"):
        raise UsageError(f"io is {io!r}; it must be 'keep' or 'int8'.")
    if state not in (None, *get_args(StateRule)):
        raise UsageError(f"state is {state!r}; it must be 'auto', 'fresh' or 'keep'.")
    path, shapes = Path(path), _shapes(shape)
    pipeline = read_pipeline(path, read_text(path)) if path.suffix.lower() in SUFFIXES else None
    if pipeline:
        labels = pipeline.labels if labels is None else labels
        signature = pipeline.signature if signature is None else signature
        shapes, state = shapes or pipeline.shape, state or pipeline.state
    contents = read_file(network := pipeline.model if pipeline else path, shapes)
    data = contents.flatbuffer
    graph = _settled_graph(data, network, signature, () if contents.onnx else shapes)
    names = stored_names(data, LABELS_METADATA) or None if labels is None else labels
    model = _assembled(path, pipeline, replace(graph, state=state or "auto"), io, names)
    read = (Path(each) for each in (path, model.network, labels) if isinstance(each, str | PathLike))
    files, columns = (*read, *contents.other_files), stored_names(data, COLUMNS_METADATA)
    model = replace(model, files=files, shapes=shapes, columns=columns, onnx=contents.onnx)
    options = pipeline and pipeline.text, io, model.labels, shapes, signature, state
    object.__setattr__(model, "digest", hashlib.sha256(repr(options).encode() + data).digest())
    return model


def _shapes(given: Shapes | None) -> tuple[Shape, ...]:
    try:
        return () if given is None else read_shapes(given)
    except ValueError as error:
        raise UsageError(f"the shape is {given!r}, but must be {error}.") from error


def _settled_graph(data: bytes, path: Path, signature: str | None, shapes: tuple[Shape, ...]) -> Graph:
    try:
        graph = with_input_shapes(read_model(data, signature), shapes)
    except AreniteError as error:
        raise type(error)(f"{path}: {error}") from error
    check_workload(graph)  # Working shapes out takes memory.
    check_workload(graph := settle_shapes(graph))
    return graph


def with_network(model: ModelFile, graph: Graph) -> ModelFile:
    """The model, or its pipeline, round another graph as a file would hold it."""
    pipeline = read_pipeline(model.path, read_text(model.path)) if model.network else None
    graph = replace(graph, state=model.graph.state)
    other = _assembled(model.path, pipeline, graph, model.io, model.labels or None)
    model = replace(model, graph=other.graph, labels=other.labels, stages=other.stages, turned=other.turned)
    return replace(model, trimming=other.trimming)


def _assembled(
    path: Path,
    pipeline: PipelineFile | None,
    graph: Graph,
    io: Edges,
    labels: PathName | Sequence[str] | None,
) -> ModelFile:
    graph, trimming = (pipeline and pipeline.trimmed(graph)) or (graph, None)
    turned = pipeline.turned_inputs(graph) if pipeline else ()
    graph = Turns(turned).removed(graph) if turned else graph
    if io == "int8":
        graph = strip_edges(graph)
    if pipeline is None:
        return ModelFile(path, graph, _class_names(labels, graph), io)
    if pipeline.has_source:
        graph = strip_float_inputs(graph)
    stages = pipeline.stages(graph, bool(turned))
    names = _stages_names(pipeline.labels if labels is None else labels, graph, stages)
    stages = [stage.with_labels(names) for stage in stages]
    return ModelFile(
        path, graph, names, io, pipeline.model, stages=tuple(stages), turned=turned, trimming=trimming
    )


def _stages_names(
    labels: PathName | Sequence[str] | None, graph: Graph, stages: list[PipelineStage]
) -> tuple[str, ...]:
    counts = [count for stage in stages for count in stage.label_counts]
    for count in counts[1:]:
        with contextlib.suppress(InputError):
            return _class_names(labels, graph, count)
    return _class_names(labels, graph, *counts[:1])


def _class_names(labels: PathName | Sequence[str] | None, graph: Graph, classes: int = 0) -> tuple[str, ...]:
    if labels is None:
        return ()
    classes = classes or class_count(graph)
    if isinstance(labels, str | PathLike):
        what = (
            "classes in the model's first output. --labels names the classes, and --truth labels the samples"
        )
        return tuple(read_labels(Path(labels), classes, what))
    if len(labels) != classes:
        raise InputError(f"there are {counted(len(labels), 'label')} for {counted(classes, 'class')}.")
    return tuple(labels)


def class_count(graph: Graph) -> int:
    """One for each score; but a lone score stands for two classes, and an ARG_MAX for all that it saw."""
    output = graph.outputs[0]
    choosers = [
        op for op in graph.operators if op.kind == "ARG_MAX" and output in op.outputs and output.size == 1
    ]
    return max(choosers[0].present_inputs[0].size if choosers else output.size, 2)
