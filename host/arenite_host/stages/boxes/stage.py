"""The entry `boxes`: a head proposes candidates, and the best of them go to the caller one by one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from arenite.kernels.stages.boxes.candidates import FIELDS, ROW, keep_best
from arenite_host.compiler.stage import CALLER, Entries
from arenite_host.graph.graph import Array, Graph, Tensor
from arenite_host.ops.arithmetic import wrap
from arenite_host.program.program import Label
from arenite_host.stages.boxes import reference
from arenite_host.stages.boxes.anchored import read_anchored
from arenite_host.stages.boxes.decoded import read_decoded
from arenite_host.stages.boxes.heads import Head, read_fomo, read_ssd
from arenite_host.stages.boxes.mediapipe import read_mediapipe
from arenite_host.stages.boxes.ranking import without_ranking
from arenite_host.stages.boxes.units import input_size
from arenite_host.stages.boxes.values import fixed, require_readable
from arenite_host.stages.camera.stage import Camera
from arenite_host.stages.findings import Box, Findings, Point
from arenite_host.stages.framing import Framing
from arenite_host.stages.section import Section
from arenite_host.stages.stage import Decoder, Source, Trimmed

_MOST_BOXES = 1000
_MOST_ROWS = 2**16
_MOST_PIXELS = 2**15 - 1


def _read_yolo(section: Section, graph: Graph) -> Head:
    return read_anchored(section, graph) if "anchors" in section else read_decoded(section, graph)


_KINDS = {"fomo": read_fomo, "yolo": _read_yolo, "ssd": read_ssd, "mediapipe": read_mediapipe}


def framing_of(section: Section, graph: Graph, source: Source | None) -> Framing:
    size = input_size(section, graph)
    framing = Framing.of(source.settings) if isinstance(source, Camera) else Framing.whole(*size)
    if (
        max(abs(framing.across.extent), abs(framing.down.extent))
        > Framing.whole(_MOST_PIXELS, 1).across.extent
    ):
        section.refuse(
            "kind", f"needs a picture of at most {_MOST_PIXELS:,} pixels each way, padding included"
        )
    return framing


def in_pixels(framing: Framing, keypoints: Array) -> Array:
    return np.column_stack([framing.pixels(keypoints[:, :2]), keypoints[:, 2]])


def as_points(words: Array, usual_score: float) -> list[Point]:
    return [Point(x, y, usual_score if score < 0 else score / 2**15) for x, y, score in words.tolist()]


@dataclass(frozen=True)
class Boxes(Decoder):
    head: Head
    outputs: tuple[Tensor, ...]
    framing: Framing
    threshold: int
    overlap: int
    most: int

    name = "boxes"

    @classmethod
    def read(cls, section: Section, graph: Graph, source: Source | None) -> Self:
        kind, framing = section.choice("kind", tuple(_KINDS)), framing_of(section, graph, source)
        section.value("anchors", [])  # Only YOLO uses them, and a file may keep them for another kind.
        head = _KINDS[kind](section, graph)
        require_readable(section, graph.outputs)
        if head.points and head.capacity > _MOST_ROWS:
            section.refuse("points", f"needs a head of at most {_MOST_ROWS:,} boxes, not {head.capacity:,}")
        threshold = min(math.ceil(section.number("threshold", 0.5, 0, 1) * 2**15), 2**15 - 1)
        overlap = round(section.number("overlap", 0.45, 0, 1) * 2**31)
        most = section.integer("most", 10, 1, _MOST_BOXES)
        return cls(head, tuple(graph.outputs), framing, threshold, overlap, most)

    @staticmethod
    def trim(graph: Graph) -> Trimmed | None:
        return without_ranking(graph)

    @property
    def label_counts(self) -> Sequence[int]:
        """Those that would show keypoints are among them, so that `with_labels` can say so."""
        classes, doubt = max(self.head.classes, 1), self.head.doubt
        return classes, classes + 1, *(doubt.label_counts if doubt else ())

    def with_labels(self, labels: Sequence[str]) -> Self:
        self.head.check_labels(labels)
        return self

    @property
    def _words(self) -> int:
        """Of each box that the entry gives."""
        return FIELDS if self.head.points else ROW

    def lower(self, entries: Entries) -> None:
        ctx, head, again = entries.ctx, self.head, Label()
        entries.facts["boxes_sizes"] = self.most, max(head.classes, 1), head.first
        entries.facts["threshold"] = (self.threshold,)
        with entries.add("boxes"):
            # The count goes before the list, and is cleared with it.
            listed = ctx.temporary((2 + head.capacity * FIELDS,), np.int16)
            ctx.fill(ctx.write(listed), 0)
            whole = ctx.update(listed)
            found = {"count": whole.part(0, 4), "boxes": whole.part(4, whole.size - 4), "caller": CALLER}
            head.lower(ctx, entries.graph.outputs, found)
            ctx.add(again)
            ctx.call(
                keep_best,
                100 * head.capacity,
                found=found,
                overlap=int(wrap(self.overlap)),
                framing=self.framing.record(ctx),
                most=self.most,
                words=self._words,
                again=again,
            )
        if head.points:
            entries.facts["point_count"] = (head.points,)
            with entries.add("points"):
                head.lower_points(ctx, entries.graph.outputs, self.framing.record(ctx))

    @property
    def quiet_argument(self) -> int:
        """A threshold above any score."""
        return 2**15

    @property
    def result_bytes(self) -> int:
        return 4 * self._words * self.most

    def _kept(self, values: Sequence[Array]) -> Array:
        """The rows that the entry writes."""
        kept = reference.suppress(self.head.reference(values, self.threshold), self.threshold, self.overlap)
        kept = kept[(kept[:, 4:6] > kept[:, 2:4]).all(axis=1)]
        corners = self.framing.pixels(kept[:, 2:6].reshape(-1, 2, 2))
        corners = np.sort(np.clip(corners, 0, [self.framing.width, self.framing.height]), axis=1)
        kept[:, 2:6] = corners.reshape(-1, 4)
        return np.asarray(kept[(corners[:, 1] > corners[:, 0]).all(axis=1)][: self.most])

    def _keypoints(self, values: Sequence[Array], kept: Array) -> list[Array]:
        rows = kept[:, ROW].tolist() if self.head.points else []
        return [in_pixels(self.framing, self.head.reference_points(values, row)) for row in rows]

    def raw_results(self, outputs: Sequence[Array]) -> bytes:
        kept = self._kept(values := list(map(fixed, self.outputs, outputs)))
        tables = kept[:, : self._words], *self._keypoints(values, kept[:1])
        return b"".join(each.astype("<i4").tobytes() for each in tables)

    def findings(self, outputs: Sequence[Array], labels: Sequence[str] = ()) -> Findings:
        kept = self._kept(values := list(map(fixed, self.outputs, outputs)))
        classes = max(self.head.classes, 1)
        names = labels[-classes:] if len(labels) >= classes else range(self.head.first, 2**15)
        boxes = [
            Box(names[position], score / 2**15, left, top, right - left, bottom - top)
            for score, position, left, top, right, bottom, _ in kept.tolist()
        ]
        points = list(map(as_points, self._keypoints(values, kept), (box.score for box in boxes)))
        return Findings(boxes, points if self.head.points else None)
