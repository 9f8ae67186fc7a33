import numpy as np
import pytest

from tests.support.commands import arenite, identity, saved


@pytest.fixture
def words(tmp_path):
    """Steps of 1 cannot tell 0.1 from 0.2."""
    (tmp_path / "x.csv").write_text("a,b,label\n0.1,0.2,1\n0,8,1\n8,0,0\n4,2,0\n")
    coarse = saved(identity((1, 2), "int8", 1.0, -100).graph, tmp_path / "int8.tflite")
    return "diff", coarse, "--float", saved(identity((1, 2), "float32").graph, tmp_path / "float.tflite")


def test_the_float_model_gets_the_values_before_they_were_rounded(words, tmp_path):
    out = arenite(*words, "-i", tmp_path / "x.csv").out
    assert "float model: 100.0% (4 of 4), beside the board's 75.0%" in out
    found = arenite(*words, "-i", tmp_path / "x.csv", "--json").json
    assert found["float_accuracy"]["correct"] == 4
    assert found["float_closeness"] == {"same_class": 0.75, "rms_error": pytest.approx(0.1 / 8)}


def test_stored_integers_and_random_samples_are_dequantised_for_it(words, tmp_path):
    np.save(tmp_path / "x.npy", np.array([[1, 2], [5, -3]], np.int8))
    for inputs in (["-i", tmp_path / "x.npy"], []):
        assert arenite(*words, *inputs, "--json").json["float_closeness"] == {"same_class": 1, "rms_error": 0}


def test_a_pipeline_feeds_the_float_model_too(words, tmp_path):
    (tmp_path / "p.toml").write_text('model = "int8.tflite"\n[sensor]\nscale = [0.1, 0.1]\n')
    (tmp_path / "log.csv").write_text("a,b\n1,2\n0,80\n80,0\n40,20\n")
    for oracle in ("numpy", "litert"):
        found = arenite(
            "diff", tmp_path / "p.toml", *words[2:], "-i", tmp_path / "log.csv", "--against", oracle, "--json"
        ).json
        assert found["float_closeness"]["same_class"] == 0.75


def test_another_model_is_refused(words, tmp_path):
    other = saved(identity((1, 3), "float32").graph, tmp_path / "other.tflite")
    assert "are [[1, 3]], but those of" in arenite(*words[:3], other, status=2).err
    assert "is no float model" in arenite(*words[:3], words[1], status=2).err


def test_a_golden_file_may_use_the_outputs_names(tmp_path):
    model, values = saved(identity((1, 2), "int8", 1.0).graph, tmp_path / "m.tflite"), np.int8([[[1, 2]]])
    np.savez(tmp_path / "golden.npz", input0=values, y=values)
    arenite("diff", model, "--against", tmp_path / "golden.npz")
