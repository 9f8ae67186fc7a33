"""TFLite_Detection_PostProcess, step by step as TFLite Micro does it."""

import numpy as np

from arenite_host.graph.graph import Array, Operator, Tensor


def _real(tensor: Tensor, values: Array) -> Array:
    if tensor.is_float:
        return values
    return np.asarray((values.astype(np.float32) - np.float32(tensor.zero_point)) * np.float32(tensor.scale))


def _corners(op: Operator, codes: Array, anchors: Array) -> Array:
    divisors = np.array([op.options[f"{name}_scale"] for name in "yxhw"], np.float32)
    ratios, anchors = codes.astype(np.float64) / divisors, anchors.astype(np.float64)
    centres = (ratios[:, :2] * anchors[:, 2:] + anchors[:, :2]).astype(np.float32)
    halves = (0.5 * np.exp(ratios[:, 2:]) * anchors[:, 2:]).astype(np.float32)
    return np.hstack([centres - halves, centres + halves])


def _areas(low: Array, high: Array) -> Array:
    return np.asarray(np.maximum(high - low, 0).prod(axis=-1))


def _survivors(op: Operator, corners: Array, scores: Array, most: int) -> list[int]:
    left = np.argsort(-scores, kind="stable")
    left = left[scores[left] >= np.float32(op.options["nms_score_threshold"])]
    areas = _areas(corners[:, :2], corners[:, 2:])
    kept: list[int] = []
    while left.size and len(kept) < most:
        best, left = left[0], left[1:]
        kept.append(int(best))
        low, high = (
            np.maximum(corners[left, :2], corners[best, :2]),
            np.minimum(corners[left, 2:], corners[best, 2:]),
        )
        shared = _areas(low, high)
        left = left[
            ~(shared / (areas[best] + areas[left] - shared) > np.float32(op.options["nms_iou_threshold"]))
        ]
    return kept


def detection_postprocess(op: Operator, *inputs: Array) -> list[Array]:
    codes, scores, anchors = map(_real, op.present_inputs, inputs)
    most, classes = op.options["max_detections"], op.options["num_classes"]
    corners, scores = _corners(op, codes[0, :, :4], anchors), scores[0, :, -classes:]
    if op.options.get("use_regular_nms"):
        of_class = op.options.get("detections_per_class", 100)
        found = [(i, c) for c in range(classes) for i in _survivors(op, corners, scores[:, c], of_class)]
        found = sorted(found, key=lambda pair: -scores[pair])[:most]
    else:
        found = [(i, int(scores[i].argmax())) for i in _survivors(op, corners, scores.max(axis=1), most)]
    outputs = [np.zeros(tensor.size, np.float32) for tensor in op.outputs]
    for place, (anchor, label) in enumerate(found):
        outputs[0][4 * place : 4 * place + 4] = corners[anchor]
        outputs[1][place], outputs[2][place] = label, scores[anchor, label]
    outputs[3][0] = len(found)
    return outputs


REFERENCES = {"CUSTOM:TFLite_Detection_PostProcess": detection_postprocess}
