from tests.support.cases import assert_case_exact, generated
from tests.support.layers import assert_refused
from tests.support.models import constant, single, tensor


def resized(case, kind, size_of, alignments):
    batch, height, width, depth = case.choice(1, 2), *case.shape(3, 3)
    size = [size_of(height), size_of(width)]
    inputs = [case.data([batch, height, width, depth]), constant(size)]
    return case.graph(kind, inputs, [batch, *size, depth], **dict.fromkeys(case.choice(*alignments), True))


ALIGNMENTS = [], ["align_corners"], ["half_pixel_centers"]


def nearest(case):
    both = ["align_corners", "half_pixel_centers"]
    return resized(case, "RESIZE_NEAREST_NEIGHBOR", lambda length: case.number(1, 20), [*ALIGNMENTS, both])


def nearest_by_whole_factors(case):
    return resized(
        case, "RESIZE_NEAREST_NEIGHBOR", lambda length: length * case.number(1, 3), ALIGNMENTS[::2]
    )


def bilinear(case):
    return resized(case, "RESIZE_BILINEAR", lambda length: case.number(1, 20), ALIGNMENTS)


def bilinear_doubled(case):
    """Many results are exact halves."""
    return resized(case, "RESIZE_BILINEAR", lambda length: 2 * length, ALIGNMENTS[::2])


def bilinear_by_words(case):
    """Whole words of channels, at places that are sixteenths of a pixel or coarser."""
    height, width, depth = case.choice(1, 2, 3), case.choice(2, 3), case.choice(4, 12)
    size = [height * case.choice(1, 2, 8), width * case.choice(2, 4, 8)]
    inputs = [case.data([2, height, width, depth]), constant(size)]
    return case.graph(
        "RESIZE_BILINEAR", inputs, [2, *size, depth], half_pixel_centers=case.choice(False, True)
    )


@generated(
    (nearest, "int8 int16 float32", "uint8"),
    (nearest_by_whole_factors, "int8 int16", ""),
    (bilinear, "int8", "int16"),
    (bilinear_doubled, "int8", "int16 uint8"),
    (bilinear_by_words, "int8", "uint8"),
)
def test_equals_the_oracle(make, dtype, oracle, seed, everywhere):
    assert_case_exact(make, dtype, oracle, seed, everywhere)


def test_refuses_an_empty_image():
    assert_refused(
        single("RESIZE_BILINEAR", [tensor([1, 2, 2, 1]), constant([0, 2])], tensor([1, 0, 2, 1])), "[0, 2]"
    )


def test_refuses_uint8_that_tflite_would_round_in_float():
    image, thirds = tensor([1, 2, 2, 1], "uint8"), tensor([1, 6, 6, 1], "uint8")
    assert_refused(single("RESIZE_BILINEAR", [image, constant([6, 6])], thirds), "2 pixels become 6")
