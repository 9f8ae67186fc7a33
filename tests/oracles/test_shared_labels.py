from tests.support.commands import arenite, identity, saved


def test_a_label_that_two_classes_share_gives_no_accuracy(tmp_path):
    model = saved(identity((1, 3), "int8", 0.01).graph, tmp_path / "echo.tflite")
    (tmp_path / "labels.txt").write_text("crane\nheron\ncrane\n")
    words = "diff", model, "-i", tmp_path / "x.csv", "--labels", tmp_path / "labels.txt"
    (tmp_path / "x.csv").write_text("a,b,c,label\n0.1,0.1,0.8,crane\n0.1,0.8,0.1,heron\n")
    outcome = arenite(*words)
    assert "classes 0, 2 are each named 'crane'" in outcome.err
    assert " of 2" not in outcome.out
    (tmp_path / "x.csv").write_text("a,b,c,label\n0.1,0.1,0.8,2\n0.1,0.8,0.1,1\n")
    assert "2 of 2" in arenite(*words).out
