import pytest

from arenite_host import InputError, load_samples
from tests.support.commands import identity

MODEL = identity((1, 3), "float32")
VALUES = [[[0.5, -1.25, 3.0]], [[1500.5, 0.25, -2.0]]]
CLEAN = "0.5,-1.25,3\n1500.5,0.25,-2\n"


def read(tmp_path, content, model=MODEL, name="samples.csv"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_samples(model, path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.strip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "|"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("-", "\u2212"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        ("Gr\u00f6\u00dfe,y,z\n" + CLEAN).encode("cp1252"),
        "x,y,z\n" + CLEAN,
        "0,1,2\n0.5,-1.25,3.0\n1500.5,0.25,-2.0\n",
        "rate,100\ngain,2,4\nx,y,z\n" + CLEAN,
        "x,y,z\nm/s,m/s,m/s\n" + CLEAN,
        "Walking, run 7\n\nx,y,z\n" + CLEAN,
        "Run,7\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# x,y,z\n0.5,-1.25,3\n# 9,9,9\n1500.5,0.25,-2\n",
        "x,y,z\n0.5,-1.25,3\nx,y,z\n1500.5,0.25,-2\n",
        ",0,1,2\n0,0.5,-1.25,3\n1,1500.5,0.25,-2\n",
        "Timestamp,x,y,z\n12:00:01,0.5,-1.25,3\n12:00:02,1500.5,0.25,-2\n",
        ",0.5,-1.25,3\n,1500.5,0.25,-2\n",
        '"0,5","-1,25","3"\n"1500,5","0,25","-2"\n',
        '0.5,-1.25,3\n"1,500.5",0.25,-2\n',
        "0,5;-1,25;3\n1.500,5;0,25;-2\n",
        "5e-1,-1.25E+00,+3\n1.5005e3,.25,-2.\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    samples = read(tmp_path, content)
    assert samples.inputs[0].tolist() == VALUES
    assert samples.truth is None


@pytest.mark.parametrize(
    ("content", "truth"),
    [
        ("Label,x,y,z\n1,0.5,-1.25,3\n0,1500.5,0.25,-2\n", ["1", "0"]),
        ("# x,y,z,class\n0.5,-1.25,3,1\n1500.5,0.25,-2,0\n", ["1", "0"]),
        ("0.5,-1.25,3,sit still\n1500.5,0.25,-2,run\n", ["sit still", "run"]),
        ("x,y,z,label,remark\n0.5,-1.25,3,a,good\n1500.5,0.25,-2,b,\n", ["a", "b"]),
    ],
)
def test_a_column_of_labels_is_found(tmp_path, content, truth):
    samples = read(tmp_path, content)
    assert (samples.inputs[0].tolist(), samples.truth) == (VALUES, truth)


def test_the_size_of_the_input_tells_a_decimal_comma_from_a_separator(tmp_path):
    assert read(tmp_path, "1,5\n2,25\n", identity((1,), "float32")).inputs[0].tolist() == [[1.5], [2.25]]
    assert read(tmp_path, "1,5\n2,25\n", identity((2,), "float32")).inputs[0].tolist() == [[1, 5], [2, 25]]


@pytest.mark.parametrize(
    ("content", "values", "truth"),
    [
        ("x,label\n1,0\n2,1\n", [1, 2], ["0", "1"]),
        ("Run 7\n0\n0.5\n", [0, 0.5], None),
        (",0\n0,0.5\n1,1.5\n", [0.5, 1.5], None),
        ("Angle in radians\n0,5\n3\n", [0.5, 3], None),
        ("0,5;a\n1,5;b\n", [0.5, 1.5], ["a", "b"]),
    ],
)
def test_a_single_column(tmp_path, content, values, truth):
    samples = read(tmp_path, content, identity((), "float32"))
    assert (samples.inputs[0].tolist(), samples.truth) == (values, truth)


@pytest.mark.parametrize("content", ["x,y,z\n0,1,2\n0.5,1.5,2.5\n", "0,1,2\n0.5,1,2\n"])
def test_a_sample_that_happens_to_count_is_kept(tmp_path, content):
    assert read(tmp_path, content).inputs[0][0].tolist() == [[0, 1, 2]]


def test_rows_of_sensor_readings_are_gathered_into_windows(tmp_path):
    samples = read(tmp_path, "x,y,z\n" + CLEAN * 2, identity((1, 2, 3), "float32"))
    assert samples.inputs[0].tolist() == [[[VALUES[0][0], VALUES[1][0]]]] * 2
    assert "took every 2 rows as one sample" in samples.notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,234;2,500;3\n", "line 1: the comma in 1,234 could mark decimals or thousands"),
        ("0,5;1;2\n0.5;1;2\n", "line 1 has a decimal comma .* line 2 has a decimal point"),
        ("1,2,3\n4,5\n7,8,9\n", "line 2 has 2 cells"),
        ("1,2\n4,5,6\n7,8,9\n", "line 1 has 2 cells"),
        ("1,2,3\n4,,6\n", "line 2, column 2: found an empty cell"),
        ("1,2,3\n4,nan,6\n", "line 2, column 2: found 'nan'"),
        ("#DIV/0!,2,3\n4,5,6\n", "line 1, column 1: found '#DIV/0!'"),
        ("7,1,2,3\n8,4,5,6\n", "4 values in a row, but a sample of this model has 3.*head it 'label'"),
        ("0,1\n0.5,0.25\n", "could be a header or a sample"),
        ("n/a,2,3\n4,5,6\n7,8,9\n", "line 1, column 1: found 'n/a'"),
        ("1,2,3\noops\n4,5,6\n7,8,9\n", "line 2 has 1 cell"),
        ("x,y,z\n", "no rows of numbers"),
        ("", "is empty"),
        (bytes(range(256)), "not a text file"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_row_of_units_does_not_hide_the_names(tmp_path):
    samples = read(tmp_path, "time,x,y,z\nms,g,g,g\n0,0.5,-1.25,3\n20,1500.5,0.25,-2\n")
    assert samples.inputs[0].tolist() == VALUES


def test_the_time_does_not_stand_in_for_an_empty_column(tmp_path):
    with pytest.raises(InputError, match="has 2 values in a row"):
        read(tmp_path, "time,x,y,z\n0,0.5,-1.25,\n20,1500.5,0.25,\n")
