import numpy as np
import pytest

from arenite_host import InputError
from arenite_host.inputs.labels import read_labels

NAMES = ["cat", "sea lion", "Gr\u00fcn"]
CLEAN = "cat\nsea lion\nGr\u00fcn\n"


def read(tmp_path, content, name="labels.txt"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_labels(path, 3, "classes")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", " \r\n\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", ",\n"),
        "Label\n" + CLEAN,
        "Animals\n\nname\n" + CLEAN,
        "# in the model's order\n" + CLEAN,
        "cat, sea lion, Gr\u00fcn",
        "cat;sea lion;Gr\u00fcn",
        '"cat"\n"sea lion"\n"Gr\u00fcn"\n',
        "0 cat\n1 sea lion\n2 Gr\u00fcn\n",
        "1. cat\n2. sea lion\n3. Gr\u00fcn\n",
        "2:Gr\u00fcn\n0:cat\n1:sea lion\n",
        "0\tcat\n1\tsea lion\n2\tGr\u00fcn\n",
        "index;label\n0;cat\n1;sea lion\n2;Gr\u00fcn\n",
        "label,count\ncat,7\nsea lion,8\nGr\u00fcn,9\n",
    ],
)
def test_labels_read_the_same_however_they_were_saved(tmp_path, content):
    assert read(tmp_path, content) == NAMES


@pytest.mark.parametrize(
    "names", [["tench, Tinca tinca", "goldfish", "shark"], ['"', "#", ","], ["3", "1", "2"]]
)
def test_awkward_names_stay_whole(tmp_path, names):
    assert read(tmp_path, "\n".join(names)) == names


@pytest.mark.parametrize(
    "content", ['["a", "b", "c"]', '{"1": "b", "0": "a", "2": "c"}', '{"c": 2, "a": 0, "b": 1}']
)
def test_json(tmp_path, content):
    assert read(tmp_path, content, "labels.json") == ["a", "b", "c"]


@pytest.mark.parametrize("array", [[2, 0, 1], [2.0, 0.0, 1.0], [[2], [0], [1]], np.eye(3)[[2, 0, 1]]])
def test_numbers_or_one_hot_rows(tmp_path, array):
    np.save(tmp_path / "y.npy", array)
    assert read_labels(tmp_path / "y.npy", 3, "samples") == ["2", "0", "1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [("background\n" + CLEAN, "4 labels, but there are 3 classes"), ("a,x\nb,y\nc,z\n", "several columns")],
)
def test_what_is_ambiguous_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
