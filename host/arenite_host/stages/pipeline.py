"""A pipeline file: a model, and a section for each stage."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from arenite_host.errors import InputError
from arenite_host.graph.formats import is_trained
from arenite_host.graph.graph import Graph, Shape, StateRule, Tensor
from arenite_host.graph.input_shapes import read_shapes
from arenite_host.graph.turns import Turns
from arenite_host.stages.section import Section
from arenite_host.stages.stage import PipelineStage, Source, Trimmed
from arenite_host.stages.wake_words import MANIFEST_SUFFIX, pipeline_in_manifest
from arenite_host.toml_file import checked, known_keys, one_of, parse, path_in, quoted_text

SUFFIXES = ".toml", MANIFEST_SUFFIX
_SOURCES = {
    "camera": "camera.stage:Camera",
    "sound": "sound.stage:Sound",
    "sensor": "sensor.stage:Sensor",
}
_DECODERS = {"boxes": "boxes.stage:Boxes", "points": "points:Points", "events": "events:Events"}
_STAGES = _SOURCES | _DECODERS
"""Each section's class, which is imported only for a file that has it."""
_MODEL_OPTIONS: dict[str, Callable[[Any], Any]] = {
    "shape": read_shapes,
    "signature": quoted_text,
    "state": lambda value: one_of(get_args(StateRule), value),
}


@dataclass(frozen=True)
class PipelineFile:
    path: Path
    model: Path
    labels: Path | tuple[str, ...] | None
    text: str
    sections: dict[str, Any]
    shape: tuple[Shape, ...] = ()
    signature: str | None = None
    state: StateRule | None = None

    @property
    def has_source(self) -> bool:
        return any(name in _SOURCES for name in self.sections)

    def turned_inputs(self, graph: Graph) -> tuple[int, ...]:
        """The place of the input, if the source can write straight into the layout that it is turned to."""
        sources = [_class_of(name) for name in _SOURCES if name in self.sections]
        if not sources or len(graph.inputs) != 1 or not Turns.of(graph).inputs:
            return ()
        return (0,) if sources[0].can_turn(graph.inputs[0].shape) else ()

    def trimmed(self, graph: Graph) -> Trimmed | None:
        """None unless its decoder replaces the model's last layers."""
        return next((_class_of(name).trim(graph) for name in _DECODERS if name in self.sections), None)

    def source_alone(self, model_input: Tensor | None) -> tuple[Source, Tensor]:
        """With the input that stands in for the model's."""
        name = next((name for name in _SOURCES if name in self.sections), None)
        if name is None:
            raise InputError(f"{self.path} names no source. Give it a [sensor], [sound] or [camera] section.")
        section = Section(self.sections[name], f"{self.path}, [{name}]")
        tensor = _class_of(name).stand_in(section, model_input)
        source = _class_of(name).read(section, Graph([tensor], [tensor], []), None)
        section.refuse_unread()
        return source, tensor

    def stages(self, graph: Graph, is_turned: bool = False) -> list[PipelineStage]:
        """The source comes first."""
        stages: list[PipelineStage] = []
        for name in (name for name in _STAGES if name in self.sections):
            section = Section(self.sections[name], f"{self.path}, [{name}]", is_turned)
            source = next((each for each in stages if isinstance(each, Source)), None)
            stages.append(_class_of(name).read(section, graph, source))
            section.refuse_unread()
        return stages


def _class_of(name: str) -> Any:
    return pkgutil.resolve_name(f"{__package__}.{_STAGES[name]}")


def read_pipeline(path: Path, text: str, needs_files: bool = True) -> PipelineFile:
    """Unless it `needs_files`, they may be yet to be made. By default `train` writes NAME.tflite."""
    table = pipeline_in_manifest(path, text) if path.suffix.lower() == MANIFEST_SUFFIX else parse(path, text)
    if "case" in table:
        raise InputError(f"{path} is a suite, not a pipeline. Run it with `arenite test`.")
    found = known_keys(table, ["model", "labels", *_MODEL_OPTIONS, *_STAGES], str(path), {})
    if len(sources := [f"[{name}]" for name in _SOURCES if name in found]) > 1:
        raise InputError(f"{path} has {' and '.join(sources)}, but one model is fed by one of them.")
    if len(decoders := [f"[{name}]" for name in _DECODERS if name in found]) > 1:
        hint = "A detector's keypoints come with its [boxes]." if "points" in found else "Keep one."
        raise InputError(f"{path} has {' and '.join(decoders)}. {hint}")
    if "model" not in found and needs_files and not is_trained(path.with_suffix(".tflite")):
        raise InputError(f'{path} names no model. Put model = "NAME.tflite" at its top, above every section.')
    model = _file(path, "model", found.pop("model", f"{path.stem}.tflite"), needs_files)
    labels = found.pop("labels", None)
    if model.suffix.lower() in SUFFIXES:
        raise InputError(f"{path}: 'model' is another pipeline, but must be a model file.")
    if isinstance(labels, list) and all(type(each) in (str, int) for each in labels):
        labels = tuple(map(str, labels))
    elif labels is not None:
        labels = _file(path, "labels", labels, needs_files)
    options = {
        key: checked(path, key, found.pop(key), check)
        for key, check in _MODEL_OPTIONS.items()
        if key in found
    }
    return PipelineFile(path, model, labels, text, found, **options)


def _file(pipeline: Path, key: str, value: Any, must_exist: bool) -> Path:
    def check(text: Any) -> Path:
        if not isinstance(text, str):
            raise ValueError("a path in quotes")
        if not (path := path_in(pipeline.parent, text)).is_file() and must_exist:
            raise ValueError(f"a file, relative to the pipeline, and there is no {path}")
        return path

    return checked(pipeline, key, value, check)
