import numpy as np
import pytest

from arenite_host.graph.quantisation import activation_range, dequantise, quantise, quantise_multiplier
from arenite_host.oracles.outside import run_oracle
from tests.support.models import single, tensor


@pytest.mark.parametrize(
    ("real", "expected"),
    [
        (0, (0, 0)),
        (1, (1 << 30, 1)),
        (0.75, (3 << 29, 0)),
        (-0.75, (-3 << 29, 0)),
        (1 - 2**-40, (1 << 30, 1)),
        (2**-32, (1 << 30, -31)),
        (2**-33, (0, 0)),
    ],
)
def test_quantise_multiplier(real, expected):
    assert quantise_multiplier(real) == expected


def test_conversions_equal_tflite_micro():
    stored = tensor([600], "int8", 0.1, -3)
    real = (np.arange(-300, 300) * 0.05).astype(np.float32)
    (there,) = run_oracle("tflm", single("QUANTIZE", [tensor([600], "float32")], stored), [[real]])
    (back,) = run_oracle("tflm", single("DEQUANTIZE", [stored], tensor([600], "float32")), [there.outputs])
    np.testing.assert_array_equal(quantise(real, stored.scale, -3, np.int8), there.outputs[0], strict=True)
    np.testing.assert_array_equal(
        dequantise(there.outputs[0], stored.scale, -3), back.outputs[0], strict=True
    )


def test_quantise_saturates():
    assert quantise([np.inf, -np.inf, np.nan, 1e30], 1e-30, 5, np.int16).tolist() == [32767, -32768, 5, 32767]


@pytest.mark.parametrize(
    ("name", "output", "expected"),
    [
        ("NONE", tensor([1], "int8", 0.1, 5), (-128, 127)),
        ("RELU", tensor([1], "uint8", 0.1, 5), (5, 255)),
        ("RELU6", tensor([1], "int8", 0.1, 5), (5, 65)),
        ("RELU6", tensor([1], "int8", 0.01, 5), (5, 127)),
        ("RELU_N1_TO_1", tensor([1], "int16", 0.4), (-3, 3)),
        ("RELU6", tensor([1], "int32"), (0, 6)),
    ],
)
def test_activation_range(name, output, expected):
    assert activation_range(name, output) == expected
