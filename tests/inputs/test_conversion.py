from pathlib import Path

import numpy as np
import pytest

from arenite_host import InputError, ModelFile, load_samples
from tests.support.commands import identity
from tests.support.models import single, tensor

UNIT = identity((4,), "int8", 1 / 255, -128)
SIGNED = identity((4,), "int8", 1 / 128, 0)
WIDE = identity((4,), "int8", 0.5, 10)
FLOAT_EDGE = ModelFile(
    Path("edge"), single("QUANTIZE", [tensor((4,), "float32")], tensor((4,), "int8", 0.25, 0))
)
PIXELS = np.array([0, 64, 200, 255], np.uint8)


@pytest.mark.parametrize(
    ("model", "data", "options", "stored", "said"),
    [
        (WIDE, np.array([1, 2, -3, 4], np.int8), {}, [1, 2, -3, 4], "unchanged"),
        (WIDE, np.array([1, 2, -3.25, 4]), {}, [12, 14, 3, 18], "quantised"),
        (WIDE, np.array([1.0, 2, -3, 4]), {}, [12, 14, 4, 18], "quantised"),
        (WIDE, np.array([1, 2, -3, 4]), {"values": "real"}, [12, 14, 4, 18], "quantised"),
        (WIDE, np.array([1, 2, -3, 4]), {"values": "stored"}, [1, 2, -3, 4], "unchanged"),
        (UNIT, np.array([-100, 2, -3, 127]), {}, [-100, 2, -3, 127], "unchanged"),
        (identity((4,), "int8", 8, 0), np.array([-800, 8, 0, 400]), {}, [-100, 1, 0, 50], "quantised"),
        (UNIT, PIXELS, {}, [-128, -64, 72, 127], "p - 128"),
        (UNIT, PIXELS.astype(int), {}, [-128, -64, 72, 127], "p - 128"),
        (SIGNED, PIXELS, {}, [-128, -64, 72, 127], "p - 128"),
        (SIGNED, PIXELS, {"pixels": "unit"}, [0, 32, 100, 127], "p / 255"),
        (SIGNED, PIXELS, {"pixels": "signed"}, [-128, -64, 73, 127], "p / 127.5 - 1"),
        (SIGNED, PIXELS, {"pixels": "bytes"}, [0, 64, -56, -1], "its own byte"),
        (identity((4,), "int8", 2, -128), PIXELS, {"pixels": "raw"}, [-128, -96, -28, 0], "real value p "),
        (identity((4,), "uint8", 1 / 128, 128), PIXELS, {}, [0, 64, 200, 255], "unchanged"),
        (FLOAT_EDGE, PIXELS, {}, [-32, -16, 18, 31.75], "p - 128"),
        (identity((4,), "int32"), np.array([1e9, 2, 3, 4]), {}, [10**9, 2, 3, 4], "unchanged"),
    ],
)
def test_values_are_converted_by_the_stated_rule(model, data, options, stored, said):
    samples = load_samples(model, data, **options)
    np.testing.assert_array_equal(
        samples.inputs[0], np.array([stored], model.graph.inputs[0].dtype), strict=True
    )
    assert said in " ".join(samples.notes)
    assert not samples.warnings


def test_clipping_is_warned_of_with_its_likely_cause():
    samples = load_samples(UNIT, PIXELS.astype(np.float32))
    assert samples.inputs[0].tolist() == [[-128, 127, 127, 127]]
    assert "75% of the values clip" in samples.warnings[0]
    assert "--pixels span" in samples.warnings[0]


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        (WIDE, np.array([1, 2, -3, 4]), {}, "--values stored, or --values real"),
        (WIDE, np.array([1, 2, -3, 400]), {"values": "stored"}, "whole numbers from -128 to 127"),
        (WIDE, np.array([1, 2, np.nan, 4]), {}, "NaN"),
        (identity((4,), "float32"), PIXELS, {}, "Choose --pixels"),
        (identity((4,), "int32"), np.array([1.5, 2, 3, 4]), {}, "stores whole numbers"),
        (WIDE, np.array(list("abcd")), {}, "not real numbers"),
    ],
)
def test_what_is_ambiguous_or_impossible_is_refused(model, data, options, message):
    with pytest.raises(InputError, match=message):
        load_samples(model, data, **options)
