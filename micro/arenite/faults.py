"""The runtime's error messages. They are imported only when one is needed, to keep them out of RAM."""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_AGAIN = ": flash the model again"


def no_image(name: str) -> Exception:
    return OSError("there is no %s here or on sys.path: put it on the board with `arenite flash`" % name)


def not_an_image() -> Exception:
    return ValueError("this is not an Arenite image, or it is cut short: make one with `arenite flash`")


def wrong_version(found: int, known: int) -> Exception:
    return ValueError(
        "the image has format %d, but this runtime reads formats 1 to %d" % (found, known) + _AGAIN
    )


def damaged_image() -> Exception:
    return ValueError("the image is damaged" + _AGAIN)


def wrong_target(target: str) -> Exception:
    return ValueError("the image is for the target %s, which this board cannot run" % target + _AGAIN)


def damaged_kernels(name: str) -> Exception:
    return ValueError("the kernels %s are damaged, or do not match the image" % name + _AGAIN)


def no_kernels(name: str) -> Exception:
    return ValueError("the kernels %s are not beside the image or on sys.path" % name + _AGAIN)


def small_arena(size: int, alignment: int) -> Exception:
    aligned = "word" if alignment == 4 else "%d-byte" % alignment
    return ValueError("the arena must be a %s-aligned bytearray of at least %d bytes" % (aligned, size))


def changed_image() -> Exception:
    return OSError("the image changed while it was in use: load the model again")


def rejected(message: str, arena: memoryview, address: int) -> Exception:
    return ValueError(message.replace("{}", str(struct.unpack_from("<i", arena, address)[0])))


def wrong_size(model: "Any", index: int, size: int) -> Exception:
    facts = index, model.input_dtype[index], model.input_shape[index], len(model.input(index)), size
    return ValueError("input %d is %s %s, which is %d bytes, not %d" % facts)


def not_pixels(index: int, dtype: str) -> Exception:
    return ValueError("input %d is %s, but pixels need int8 or uint8: flash with --io int8" % (index, dtype))


def cannot_feed(facts: "Any", size: int) -> Exception:
    if "feed" not in facts:
        return ValueError(
            "the model has nothing to feed: flash a pipeline with [camera], [sound] or [sensor]"
        )
    return ValueError(
        "feed takes whole rows, samples or readings of %d bytes each, and was given %d bytes"
        % (facts["unit"][0], size)
    )


def closed() -> Exception:
    return ValueError("the model is closed: load it again")
