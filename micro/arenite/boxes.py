"""A detector's boxes. Only `model.boxes()` imports this."""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def boxes(model: "Any") -> "list[tuple[Any, float, int, int, int, int]]":
    if "boxes" not in model._facts:
        raise ValueError("the model has no boxes: flash a pipeline file with a [boxes] section")
    most, classes, first = model._facts["boxes_sizes"]
    words = array("i", bytearray(24 * most))
    labels = model.labels
    found = []
    for at in range(0, 6 * model._call(model._facts["boxes"][0], words, 24 * most), 6):
        score, position, left, top, right, bottom = words[at : at + 6]
        # Counted from the end, since a list of labels may or may not start with the background.
        label = labels[position - classes] if labels and len(labels) >= classes else position + first
        found.append((label, score / 32768, left, top, right - left, bottom - top))
    return found
