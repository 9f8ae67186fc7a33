"""YOLO heads that give a row or a column for each box: v5 and later."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from arenite.kernels.stages.boxes import heads as kernels
from arenite.kernels.stages.boxes import keypoints
from arenite_host.compiler.stage import CALLER
from arenite_host.errors import InputError
from arenite_host.graph.graph import Array, Graph, Tensor
from arenite_host.ops.lowering import Lowering
from arenite_host.program.program import STEP_WORK
from arenite_host.stages.boxes import reference, units
from arenite_host.stages.boxes.anchored import cells_of, yolox
from arenite_host.stages.boxes.fields import count_classes, count_points
from arenite_host.stages.boxes.heads import Arguments, Head, shapes_of, undecided
from arenite_host.stages.boxes.units import are_corners, are_raw, certainties, span_of
from arenite_host.stages.boxes.values import values_of
from arenite_host.stages.section import Section
from arenite_host.wording import counted

_LAYOUTS = {"centres": kernels.CENTRES, "corners": kernels.CORNERS, "ranked": kernels.RANKED}
_RANKED_FIELDS = 6
_BACKGROUND = re.compile(r"\W*|.*back_?ground.*|bg|none|nothing|unlabell?ed", re.I)
_ASK_LAYOUT = (
    'Set it to "centres" for a centre and a size, as from YOLOv5; "corners" for left, top, right and bottom, '
    'as from YOLO-Pro; or "offsets" from the cells of a grid, as from YOLOX'
)


@dataclass(frozen=True)
class Decoded(Head):
    output: int
    fields: int
    """Of each box: 4, any object, its classes, and any keypoints or weights of masks."""
    is_by_rows: bool
    """As in v5. Later ones have a column for each box."""
    layout: str
    has_object: bool
    units: kernels.Units
    point_fields: int = 0
    is_guessed: bool = False
    """Nothing showed its layout."""

    @property
    def _strides(self) -> tuple[int, int]:
        """From one box to the next, and from one field to the next."""
        return (self.fields, 1) if self.is_by_rows else (1, self.capacity)

    @property
    def _first_point(self) -> int:
        return 4 + self.has_object + self.classes

    def check_labels(self, labels: Sequence[str]) -> None:
        super().check_labels(labels)
        if self.is_guessed and len(labels) == self.classes + 1 and not _BACKGROUND.fullmatch(labels[0]):
            raise InputError(
                f"[boxes]: 'layout' is missing. As YOLOv5's, a row has {counted(self.classes, 'class')}, "
                f"but there is one label more, and {labels[0]!r} is no background. {_ASK_LAYOUT}."
            )

    def lower(self, ctx: Lowering, outputs: Sequence[Tensor], found: Arguments) -> None:
        tensor, (box_stride, stride) = outputs[self.output], self._strides
        whole, work = ctx.read(tensor), 200 + 30 * self.classes
        most = max(STEP_WORK // work, 1)
        for first in range(0, self.capacity, most):
            start, count = first * box_stride * tensor.dtype.itemsize, min(most, self.capacity - first)
            rows = kernels.Rows(
                first, count, self.classes, box_stride, stride, _LAYOUTS[self.layout], int(self.has_object)
            )
            values = values_of(tensor, whole.part(start, whole.size - start))
            ctx.call(
                kernels.decoded_head, count * work, values=values, found=found, rows=rows, units=self.units
            )

    def lower_points(self, ctx: Lowering, outputs: Sequence[Tensor], framing: Arguments) -> None:
        tensor, (box_stride, stride) = outputs[self.output], self._strides
        x, y, score = ((self._first_point + at) * stride for at in range(3))
        ctx.call(
            keypoints.row_points,
            400 * self.points,
            caller=CALLER,
            values=values_of(tensor, ctx.read(tensor)),
            row_stride=box_stride,
            places=keypoints.Places(
                self.points, x, y, score, self.point_fields * stride, int(self.point_fields > 2)
            ),
            units=self.units,
            framing=framing,
        )

    def _rows(self, outputs: Sequence[Array]) -> Array:
        return np.asarray(outputs[self.output][0] if self.is_by_rows else outputs[self.output][0].T)

    def reference(self, outputs: Sequence[Array], threshold: int) -> Array:
        return reference.decoded_head(
            self._rows(outputs), self.layout, self.has_object, astuple(self.units), self.classes
        )

    def reference_points(self, outputs: Sequence[Array], candidate: int) -> Array:
        values = self._rows(outputs)[candidate, self._first_point :][: self.points * self.point_fields]
        return reference.keypoints(values.reshape(self.points, -1), astuple(self.units))


def _output_of_boxes(section: Section, graph: Graph) -> tuple[int, int]:
    """Its place; and for a segmentation model, how many of each box's last fields are for its mask."""
    ranks = [each.rank if each.shape[:1] == (1,) else 0 for each in graph.outputs]
    if sorted(ranks) in ([3], [3, 4]):
        masks = min(graph.outputs[ranks.index(4)].shape[1::2]) if 4 in ranks else 0
        if min(graph.outputs[ranks.index(3)].shape[1:]) > 4 + masks:
            return ranks.index(3), masks
    if set(ranks) != {4}:
        found = f'is "yolo", and the model gives {shapes_of(graph)}'
        section.refuse("kind", f"{found}. Export it with boxes and scores in one output, or with raw grids")
    why = f"is missing, and the model gives {shapes_of(graph)}, which are not decoded boxes"
    section.refuse("anchors", f"{why}. Give widths and heights in the input's pixels, a list an output")


def _ranked_classes(graph: Graph) -> int:
    """For a head that ends by picking its best boxes, and that `without_ranking` left. 0 for any other."""
    scores = None
    for op in graph.operators:
        if op.kind == "TOPK_V2" and scores:
            return scores.size // max(op.input(0).size, 1)
        scores = op.output if op.kind == "LOGISTIC" else scores
    return 0


def _ranked(section: Section, graph: Graph, classes: int) -> Head:
    section.choice("layout", ("corners",))
    span = span_of(graph, output := graph.outputs[0])
    section.value("units", "")
    try:
        score = units.full_score(section, span, np.ones(1))
        factors = units.factors(*units.full_size(section, graph, span, classes < 2), score)
    except InputError as refusal:
        return undecided(graph, refusal, classes, None)
    return Decoded(output.shape[1], classes, 0, 0, _RANKED_FIELDS, True, "ranked", False, factors)


def _layout(section: Section, graph: Graph, output: Tensor, certain: Array) -> str | None:
    """None where nothing shows it, but nothing suggests other than centres."""
    if "layout" in section:
        return section.choice("layout", ("centres", "corners", "offsets"))
    if are_corners(graph, output):
        return "corners"
    if output.shape[1] <= output.shape[2] or output.shape[1] != cells_of(*units.input_size(section, graph)):
        return None
    if are_raw(graph, output)[..., :4].all() and certain[4:].all():
        return "offsets"
    section.refuse(
        "layout", f"is missing, and several heads have a row for each cell, as this has. {_ASK_LAYOUT}"
    )


def _offsets(section: Section, graph: Graph, output: Tensor) -> Head:
    width, height = units.input_size(section, graph)
    span = span_of(graph, output)
    if len(graph.outputs) > 1 or output.shape[1] != cells_of(width, height) or output.shape[2] < 6:
        wanted = f"[1, {cells_of(width, height)}, 5 + classes]"
        section.refuse("layout", f"is offsets, which needs {wanted}, but the model gives {shapes_of(graph)}")
    if span and span.high < 2:
        section.refuse(
            "layout",
            f"is offsets, but the output runs {span}, which clips their sizes. Quantise the model again",
        )
    return yolox(width, height, output.shape[2])


def read_decoded(section: Section, graph: Graph) -> Head:
    is_six_wide = [each.shape[::2] for each in graph.outputs] == [(1, _RANKED_FIELDS)]
    if is_six_wide and (classes := _ranked_classes(graph)):
        return _ranked(section, graph, classes)
    at, masks = _output_of_boxes(section, graph)
    output = graph.outputs[at]
    is_by_rows, (fields, boxes) = output.shape[1] > output.shape[2], sorted(output.shape[1:])
    span, certain = span_of(graph, output), certainties(graph, output)[0].min(axis=0 if is_by_rows else 1)
    if (layout := _layout(section, graph, output, certain)) == "offsets":
        return _offsets(section, graph, output)
    has_object = section.flag("objectness", is_by_rows and layout != "corners")
    scores = certain[4 + has_object : fields - masks]
    if not scores.size:
        section.refuse("objectness", "leaves no field for a class. Set it to false")
    classes, doubt = count_classes(section, scores > 0)
    section.value("units", "")  # It is a known key, even where a float model's scores stay undecided.
    try:
        score = units.full_score(section, span, certain[4 : 4 + has_object + classes])
        are_rest_shares = score == 1 and fields == 4 + has_object + classes
        factors = units.factors(*units.full_size(section, graph, span, are_rest_shares), score)
    except InputError as refusal:
        return undecided(graph, refusal, classes, doubt)
    points = count_points(section)
    shape = (
        at,
        fields,
        is_by_rows,
        layout or "centres",
        has_object,
        factors,
        points and (scores.size - classes) // points,
    )
    is_guessed = has_object and not layout and "objectness" not in section
    return Decoded(boxes, classes, 0, *shape, is_guessed, doubt=doubt, points=points)
