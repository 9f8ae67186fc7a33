"""Why some models and operators do not run, and what their users can do."""

from collections.abc import Sequence

from arenite_host.graph.formats.schema import CUSTOM_PREFIX
from arenite_host.graph.graph import Graph, Operator, type_name
from arenite_host.graph.wiring import ETHOS_U
from arenite_host.ops.definition import matches
from arenite_host.ops.registry import definitions, known_of

_QUANTISE = "Run `arenite quantize MODEL -i SAMPLES -o OUT.tflite` on it."
_SPECTRA = (
    *("RFFT2D", "COMPLEX_ABS", "REAL", "IMAG", "CUSTOM:AudioSpectrogram", "CUSTOM:Mfcc"),
    *("CUSTOM:FlexRFFT", "CUSTOM:FlexRFFT2D", "CUSTOM:FlexFFT", "CUSTOM:FlexComplexAbs"),
    *("CUSTOM:FlexAudioSpectrogram", "CUSTOM:FlexMfcc", "CUSTOM:AudioMicrofrontend"),
)
_USE_SOUND = (
    "Export only the layers after the spectrogram, and name that model in a pipeline whose [sound] section "
    "computes the same features on the board (docs/pipelines.md#sound)."
)
_TENSOR_LISTS = (
    "Convert the Keras model again with a batch size of 1, which fixes the lists' shapes, or with "
    "unroll=True in its recurrent layers. Leave out SELECT_TF_OPS."
)
_RANKS_BOXES = (
    ' Or, if it ranks a detector\'s boxes, name the model in a pipeline with [boxes] and kind = "yolo", '
    "which ranks them itself (docs/pipelines.md#boxes)."
)
_ACCELERATORS = {
    ETHOS_U: ("an Arm Ethos-U accelerator", "Vela"),
    "CUSTOM:edgetpu-custom-op": ("a Google Coral Edge TPU", "edgetpu_compiler"),
    "CUSTOM:Neutron": ("an NXP eIQ Neutron NPU", "neutron-converter"),
    "CUSTOM:vsi-npu": ("a VeriSilicon Vivante NPU", "the vendor's compiler"),
    "CUSTOM:XC_": ("an XMOS xcore.ai processor", "xcore-opt"),
    "CUSTOM:DISPATCH_OP": ("a vendor's NPU, ahead of time", "LiteRT's NPU compiler"),
}
"""By how their operators' names start: the hardware, and the tool that compiles for it."""


def _compiled_for(kind: str) -> tuple[str, str] | None:
    return next((pair for start, pair in _ACCELERATORS.items() if kind.startswith(start)), None)


def _use_original(tool: str) -> str:
    return f"Use the int8 .tflite file that was given to {tool}."


def _is_tensor_list(kind: str) -> bool:
    return kind.startswith(("CUSTOM:FlexTensorList", "CUSTOM:TensorList", "CUSTOM:FlexEmptyTensorList"))


OMITTED = {
    ETHOS_U: ("It holds commands for an Arm Ethos-U accelerator.", _use_original("Vela")),
    "CUSTOM:TFLM_DECODE": (
        "It unpacks weights that TFLite Micro's own tool has compressed.",
        "Use the model as it was before it was compressed.",
    ),
}
"""The operators of TFLite Micro that do not run: why not, and what to do."""


def _needs_floats(op: Operator) -> bool:
    """An operator that can move floats, or work on their bits, was refused for another reason."""
    if not (op.outputs and op.output.is_float and any(tensor.is_float for tensor in op.present_inputs)):
        return False
    definition = definitions().get(op.kind)
    return definition is None or definition.is_pointwise or not matches(op, definition.signatures)


def awaits_quantising(op: Operator) -> bool:
    """Whether a refused operator is in float, and may well run once it is not."""
    if op.kind not in definitions():
        return _needs_floats(op) and not op.kind.startswith(CUSTOM_PREFIX)
    return any(tensor.is_float for tensor in op.present_inputs + op.outputs)


def diagnosis(graph: Graph, refused: Sequence[Operator]) -> str | None:
    """Names the kind of model, where that is why its operators are refused."""
    for op in refused:
        if compiled := _compiled_for(op.kind):
            hardware, tool = compiled
            name = op.kind.removeprefix(CUSTOM_PREFIX)
            return f"this model was compiled by {tool} for {hardware} ({name}). {_use_original(tool)}"
    if any(_is_tensor_list(op.kind) for op in refused):
        return f"this model's loop keeps its values in TensorFlow's TensorList operators. {_TENSOR_LISTS}"
    if any(op.kind in _SPECTRA for op in refused):
        return f"this model computes its own spectrogram, which takes floats. {_USE_SOUND}"
    in_float = [op for op in refused if _needs_floats(op)]
    weighted = [op for op in in_float if known_of(op).macs]
    if any(tensor.dtype.itemsize == 1 for op in weighted for tensor in op.present_inputs):
        return (
            "this is a hybrid model: its weights are 8-bit but its activations are float (dynamic-range "
            f"quantisation), and Arenite computes in integers only. {_QUANTISE}"
        )
    if weighted or (in_float and not any(tensor.quantisation for tensor in graph.tensors)):
        return f"this is a float model, and Arenite computes in integers only. {_QUANTISE}"
    return None


def missing_operator_fix(kind: str) -> str:
    if kind in OMITTED:
        return " ".join(OMITTED[kind])
    if compiled := _compiled_for(kind):
        return _use_original(compiled[1])
    if _is_tensor_list(kind):
        return _TENSOR_LISTS
    if kind in _SPECTRA:
        return _USE_SOUND
    if kind.startswith("CUSTOM:Flex"):
        return (
            "This is a TensorFlow operator. Convert without SELECT_TF_OPS, replacing the layer that needs it."
        )
    return (
        "Replace the layer, or cut the model there and do that step in your own code. "
        "Or install a plug-in that adds it (docs/internals/extending.md)."
    )


def wrong_types_fix(op: Operator) -> str:
    if any(type_name(tensor.dtype) == "variant" for tensor in op.present_inputs):
        return _TENSOR_LISTS
    if any(tensor.is_float for tensor in op.present_inputs + op.outputs):
        return "Quantise this operator's tensors to int8." + _RANKS_BOXES * (op.kind == "TOPK_V2")
    return "Export the model again with one of these types."
