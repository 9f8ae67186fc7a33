"""The [camera] section of a pipeline: from a frame's rows to a model's input."""

from arenite_host.pipelines.camera.stage import Camera

__all__ = ["Camera"]
