"""Small stand-ins for the ends of detectors."""

import numpy as np

from tests.support.models import constant, graph_of, operator, tensor

SCALES = {"int8": (0.05, 3, 1 / 256, -128), "uint8": (0.05, 131, 1 / 256, 0), "int16": (2e-4, 0, 2**-15, 0)}


def ssd_head(
    dtype, anchors=60, classes=3, background=1, encodings=4, is_direct=False, picture=None, **options
):
    """Its inputs are box encodings and scores, after a `picture` of that shape, which it ignores."""
    options = {
        "max_detections": 10,
        "max_classes_per_detection": 1,
        "num_classes": classes,
        "nms_score_threshold": 0.3,
        "nms_iou_threshold": 0.4,
        "y_scale": 10.0,
        "x_scale": 10.0,
        "h_scale": 5.0,
        "w_scale": 5.0,
        **options,
    }
    code_scale, code_zero, score_scale, score_zero = SCALES.get(dtype, (None, 0, None, 0))
    inputs = [
        tensor((1, anchors, encodings), dtype, code_scale, code_zero),
        tensor((1, anchors, classes + background), dtype, score_scale, score_zero),
    ]
    rng = np.random.default_rng(1)
    priors = np.hstack([rng.uniform(0.1, 0.9, (anchors, 2)), rng.uniform(0.1, 0.5, (anchors, 2))])
    if is_direct:
        read, operators = [*inputs, constant(priors * 255, dtype, 1 / 255)], []
    elif dtype == "float32":
        read, operators = [*inputs, constant(priors, "float32")], []
    else:
        operators = [operator("DEQUANTIZE", [each], tensor(each.shape, "float32")) for each in inputs]
        read = [*(op.output for op in operators), constant(priors, "float32")]
    rows = options["max_detections"] * options["max_classes_per_detection"]
    outputs = [tensor(shape, "float32") for shape in ((1, rows, 4), (1, rows), (1, rows), (1,))]
    operators.append(operator("CUSTOM:TFLite_Detection_PostProcess", read, outputs, **options))
    return graph_of(operators, [tensor(picture, "int8", 1 / 255, -128), *inputs] if picture else inputs)
