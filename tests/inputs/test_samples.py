import wave
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

from arenite_host import InputError, ModelFile, UsageError, load_model, load_samples, random_samples
from tests.support.commands import identity
from tests.support.models import constant, graph_of, operator, single, tensor

IMAGE = identity((1, 2, 4, 3), "int8", 1 / 255, -128)
GREY = identity((1, 2, 4, 1), "int8", 1 / 255, -128)
STORED = np.random.default_rng(0).integers(-128, 128, (5, 1, 2, 4, 3), np.int8)
PAIR = ModelFile(
    Path("pair"), single("ADD", [tensor((2,), "int32"), tensor((1,), "int32")], tensor((2,), "int32"))
)


@pytest.mark.parametrize("shape", [(5, 1, 2, 4, 3), (5, 2, 4, 3), (5, 24), (5, 8, 3), (120,)])
def test_axes_may_be_merged_or_left_out(tmp_path, shape):
    np.save(tmp_path / "x.npy", np.asfortranarray(STORED.reshape(shape)))
    np.testing.assert_array_equal(load_samples(IMAGE, tmp_path / "x.npy").inputs[0], STORED, strict=True)


@pytest.mark.parametrize(
    ("shape", "message"), [((5, 3, 2, 4), "transpose"), ((5, 23), "5x23"), ((0, 24), "no samples")]
)
def test_other_shapes_are_refused(shape, message):
    with pytest.raises(InputError, match=message):
        load_samples(IMAGE, np.zeros(shape, np.int8))


def test_an_npz_feeds_several_inputs_and_may_hold_labels(tmp_path):
    np.savez(tmp_path / "x.npz", input1=[[5], [6]], input0=[[1, 2], [3, 4]], labels=[1, 0], output0=[0])
    samples = load_samples(PAIR, tmp_path / "x.npz")
    assert [[each.tolist() for each in sample] for sample in samples] == [[[1, 2], [5]], [[3, 4], [6]]]
    assert samples.truth == ["1", "0"]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": [1, 2], "b": [3]}, "holds a, b, but the model needs input0, input1"),
        ({"input0": [[1, 2]], "input1": [[3], [4]]}, "1 sample in input0, 2 samples in input1"),
        ({"input0": np.array([{}]), "input1": [1]}, "Python objects"),
    ],
)
def test_a_wrong_npz_is_explained(tmp_path, arrays, message):
    np.savez(tmp_path / "x.npz", **arrays)
    with pytest.raises(InputError, match=message):
        load_samples(PAIR, tmp_path / "x.npz")


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.png", "x.wav", "x.bin", "x.xlsx", "x.docx"])
def test_a_file_that_is_not_what_it_says_is_refused(tmp_path, name):
    (tmp_path / name).write_text("<html>Not found</html>")
    with pytest.raises(InputError, match=name):
        load_samples(IMAGE, tmp_path / name)


def test_raw_bytes_are_the_inputs_type_unless_they_look_like_floats(tmp_path):
    path = tmp_path / "x.BIN"
    path.write_bytes(STORED[:4].tobytes())
    np.testing.assert_array_equal(load_samples(IMAGE, path).inputs[0], STORED[:4])
    path.write_bytes(((STORED + 128.0) / 255).astype(np.float32).tobytes())
    with pytest.raises(InputError, match="looks like float32"):
        load_samples(IMAGE, path)
    np.testing.assert_array_equal(load_samples(IMAGE, path, values="real").inputs[0], STORED)


@pytest.mark.parametrize(
    ("image", "model", "pixel"),
    [
        (Image.new("RGB", (40, 30), (255, 128, 0)), IMAGE, [127, 0, -128]),
        (Image.new("L", (4, 2), 200), IMAGE, [72, 72, 72]),
        (Image.new("RGB", (4, 2), (255, 0, 0)), GREY, [76 - 128]),
        (Image.new("RGBA", (4, 2), (0, 0, 0, 0)), GREY, [127]),
        (Image.new("I;16", (4, 2), 0x4000), GREY, [-64]),
    ],
)
def test_images_are_resized_and_converted(tmp_path, image, model, pixel):
    image.save(tmp_path / "x.png")
    assert load_samples(model, tmp_path / "x.png").inputs[0].reshape(8, -1).tolist() == [pixel] * 8


def test_the_corpus_image_gives_its_published_tensor(corpus):
    model = load_model(corpus / "models/tflm/person_detect.tflite")
    samples = load_samples(
        model, corpus / "inputs/no_person.bmp", corpus / "inputs/person.bmp", pixels="bytes"
    )
    np.testing.assert_array_equal(
        samples.inputs[0], np.load(corpus / "inputs/person_detect.npy"), strict=True
    )


def test_images_saved_from_signed_data_are_noticed(tmp_path):
    model = identity((1, 32, 32, 1), "int8", 1 / 128)
    waves = 40 * np.sin(np.add.outer(np.arange(32), np.arange(32)) / 3)
    pictures = {
        "signed": waves.astype(np.int8).view(np.uint8),
        "photo": waves + 128,
        "drawing": 255 * (waves > 0),
    }
    for name, pixels in pictures.items():
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / "x.png")
        warnings = " ".join(load_samples(model, tmp_path / "x.png").warnings)
        assert ("--pixels bytes" in warnings) == (name == "signed")


def test_sound_is_cut_into_windows(tmp_path):
    with wave.open(str(tmp_path / "x.wav"), "wb") as file:
        file.setparams((2, 2, 16000, 0, "NONE", ""))
        file.writeframes(np.repeat(np.array([-32768, 16384, 32767, 8192], np.int16), 2).tobytes())
    as_pcm = load_samples(identity((1, 3), "int16"), tmp_path / "x.wav")
    assert as_pcm.inputs[0].tolist() == [[[-32768, 16384, 32767]], [[8192, 0, 0]]]
    as_levels = load_samples(identity((4,), "int8", 1 / 128), tmp_path / "x.wav")
    assert as_levels.inputs[0].tolist() == [[-128, 64, 127, 32]]
    with pytest.raises(InputError, match="features such as MFCCs"):
        load_samples(IMAGE, tmp_path / "x.wav")
    with pytest.raises(InputError, match="as features such as a spectrogram do"):
        load_samples(identity((4,), "int8", 0.1, -128), tmp_path / "x.wav")


def test_sound_at_another_rate_is_resampled_or_questioned(tmp_path):
    def tone(hertz, rate):
        return 0.4 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)

    model = identity((16000,), "int8", 1 / 128)
    soundfile.write(tmp_path / "usual.wav", tone(440, 16000), 16000, "FLOAT")
    # The higher tone has no place at 16 kHz, and must not fold back into the sound.
    soundfile.write(tmp_path / "phone.wav", tone(440, 44100) + tone(15000, 44100), 44100, "FLOAT")
    assert load_samples(model, tmp_path / "usual.wav").warnings == []
    assert "the sound is 44,100 Hz" in load_samples(model, tmp_path / "phone.wav").warnings[0]
    with pytest.raises(InputError, match=r"usual\.wav is 16,000 Hz, phone\.wav is 44,100 Hz.*--rate"):
        load_samples(model, tmp_path)
    with pytest.raises(UsageError, match="from 100 to 384,000"):
        load_samples(model, tmp_path, rate=16)
    samples = load_samples(model, tmp_path, rate=16000)
    phone, usual = samples.inputs[0][:, 200:-200]
    assert (phone.tolist(), samples.warnings) == (usual.tolist(), [])


def test_subfolders_are_labels_and_files_go_in_natural_order(tmp_path):
    for name, shade in {"dog/10.PNG": 3, "dog/2.png": 2, "cat/1.bmp": 1}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (4, 2), shade).save(tmp_path / name)
    for litter in (".DS_Store", "dog/Thumbs.db", "dog/._2.png", "labels.txt"):
        (tmp_path / litter).write_text("litter")
    samples = load_samples(GREY, tmp_path)
    assert samples.names == ["cat/1.bmp", "dog/2.png", "dog/10.PNG"]
    assert samples.truth == ["cat", "dog", "dog"]
    assert samples.inputs[0][:, 0, 0, 0, 0].tolist() == [-127, -126, -125]


def test_the_files_of_a_folder_are_all_read_in_one_way(tmp_path):
    (tmp_path / "dark.csv").write_text("0,10,20,30,40,50,60,70")
    (tmp_path / "light.csv").write_text("200,210,220,230,240,250,250,255")
    assert load_samples(GREY, tmp_path).inputs[0][:, 0, 0, 1, 0].tolist() == [10 - 128, 210 - 128]


def test_random_samples_are_seeded_and_cover_the_range():
    many = random_samples(IMAGE, 200).inputs[0]
    assert (many.min(), many.max()) == (-128, 127)
    np.testing.assert_array_equal(random_samples(IMAGE, 3).inputs[0], many[:3])
    assert not np.array_equal(random_samples(IMAGE, 3, seed=1).inputs[0], many[:3])
    for count in (0, 10**12):
        with pytest.raises(UsageError, match="the count must be from 1"):
            random_samples(IMAGE, count)


def test_random_indices_stay_within_an_embedding():
    words, numbers = tensor((1, 5), "float32"), tensor((1, 5), "int32")
    table = constant(np.zeros((7, 2)), "int8")
    graph = graph_of(
        [operator("CAST", [words], numbers), operator("GATHER", [table, numbers], tensor((1, 5, 2)))]
    )
    assert np.unique(random_samples(ModelFile(Path("words"), graph), 50).inputs[0]).tolist() == list(range(7))
