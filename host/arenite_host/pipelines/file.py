"""A pipeline file: a model, and a section for each stage."""

import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arenite_host.errors import InputError
from arenite_host.graph.graph import Graph
from arenite_host.pipelines.stage import Section, Source, Stage
from arenite_host.toml_file import known_keys, parse, path_in

SUFFIX = ".toml"
_SOURCES = {
    "camera": "camera:Camera",
    "sound": "sound.stage:Sound",
    "sensor": "sensor:Sensor",
}
_STAGES = _SOURCES | {"boxes": "boxes.stage:Boxes"}
"""Each section's class, which is imported only for a file that has it."""


@dataclass(frozen=True)
class PipelineFile:
    path: Path
    model: Path
    labels: Path | tuple[str, ...] | None
    sections: dict[str, Any]

    @property
    def has_source(self) -> bool:
        return any(name in _SOURCES for name in self.sections)

    def stages(self, graph: Graph) -> list[Stage]:
        """The source comes first."""
        stages: list[Stage] = []
        for name in (name for name in _STAGES if name in self.sections):
            section = Section(self.sections[name], f"{self.path}, [{name}]")
            source = next((each for each in stages if isinstance(each, Source)), None)
            stages.append(pkgutil.resolve_name(f"{__package__}.{_STAGES[name]}").read(section, graph, source))
            section.refuse_unread()
        return stages


def read_pipeline(path: Path, text: str) -> PipelineFile:
    table = parse(path, text)
    if "case" in table:
        raise InputError(f"{path} is a suite, not a pipeline. Run it with `arenite test`.")
    found = known_keys(table, ["model", "labels", *_STAGES], str(path), {})
    if len(sources := [f"[{name}]" for name in _SOURCES if name in found]) > 1:
        raise InputError(f"{path} has {' and '.join(sources)}, but one model is fed by one of them.")
    if "model" not in found:
        raise InputError(f'{path} names no model. Put model = "NAME.tflite" at its top, above every section.')
    model, labels = _file(path, "model", found.pop("model")), found.pop("labels", None)
    if model.suffix.lower() == SUFFIX:
        raise InputError(f"{path}: 'model' is another pipeline, but must be a model file.")
    if isinstance(labels, list) and all(type(each) in (str, int) for each in labels):
        return PipelineFile(path, model, tuple(map(str, labels)), found)
    return PipelineFile(path, model, None if labels is None else _file(path, "labels", labels), found)


def _file(pipeline: Path, key: str, value: Any) -> Path:
    try:
        if not isinstance(value, str):
            raise ValueError("a path in quotes")
        if not (path := path_in(pipeline.parent, value)).is_file():
            raise ValueError(f"a file, relative to the pipeline, and there is no {path}")
    except (ValueError, OSError, RuntimeError) as error:
        raise InputError(f"{pipeline}: {key!r} is {repr(value)[:80]}, but must be {error}.") from error
    return path
