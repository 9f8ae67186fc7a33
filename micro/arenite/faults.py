"""The runtime's error messages. They are imported only when one is needed, to keep them out of RAM."""

import struct

from arenite.engine import BUSY, bytes_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def no_kernels(name: str) -> Exception:
    return ValueError("the kernels %s are not beside the image or on sys.path: flash the model again" % name)


def small_arena(size: int, alignment: int) -> Exception:
    aligned = "word" if alignment == 4 else "%d-byte" % alignment
    return ValueError("the arena must be a %s-aligned bytearray of at least %d bytes" % (aligned, size))


def changed_image() -> Exception:
    return OSError("the image changed while it was in use: load the model again")


def rejected(engine: "Any") -> Exception:
    messages, address = engine.facts["faults"]
    (value,) = struct.unpack_from("<i", engine.memory, address)
    return ValueError(messages[-1 - engine.status].replace("{}", str(value)))


def wrong_size(model: "Any", index: int, size: int) -> Exception:
    facts = index, model.input_dtype[index], model.input_shape[index], len(model.engine.inputs[index]), size
    return ValueError("input %d is %s %s, which is %d bytes, not %d" % facts)


def not_pixels(model: "Any", index: int) -> Exception:
    facts = index, model.input_dtype[index]
    return ValueError("input %d is %s, but pixels need int8 or uint8: flash with --io int8" % facts)


def lacks(what: str, sections: str) -> Exception:
    return ValueError("the model has no %s: flash a pipeline with %s" % (what, sections))


def bad_region(*region: "Any") -> Exception:
    return ValueError(
        "a region is whole pixels up to 8192, with a width and height above 0, and not %s" % (region,)
    )


def _jpeg(feeder: "Any", size: int, buffer: "Any") -> "Exception | None":
    if hasattr(feeder, "region") and size > 3 and struct.unpack_from("3s", buffer)[0] == b"\xff\xd8\xff":
        return ValueError(
            "feed was given a JPEG: decode it first, or have the camera send the pipeline's format"
        )
    return None


def cannot_feed(feeder: "Any", size: int, buffer: "Any") -> Exception:
    if not feeder:
        return ValueError(
            "the model has nothing to feed: flash a pipeline with [camera], [sound] or [sensor]"
        )
    return _jpeg(feeder, size, buffer) or ValueError(
        "feed takes whole rows, samples or readings of %d bytes each, and was given %d bytes"
        % (feeder.unit, size)
    )


def past_the_frame(frames: "Any", end: int, buffer: "Any") -> Exception:
    return _jpeg(frames, bytes_in(buffer), buffer) or ValueError(
        "feed was given %d bytes past the end of a frame of %d rows: end a piece there, or check the "
        "pipeline's width, height and format" % (end - frames.period, frames.period // frames.unit)
    )


def feed_cut_short() -> Exception:
    return ValueError("another feed is under way, or was cut short: let it return, or call reset()")


def missed_frame(is_waiting: bool, size: int, period: int) -> Exception:
    cure = "call invoke() first" if is_waiting else "feed at most %d bytes at a time" % period
    return ValueError("this model must see every frame, and would miss one in these %d bytes: " % size + cure)


def out_of_turn(engine: "Any", phase: int) -> Exception:
    is_ours = engine.turn.holder is getattr(engine, "tenant", None)
    who = "the model" if is_ours else "another model in this arena"
    if phase == BUSY:
        return ValueError("%s is running: wait for its invoke() to end, or call its reset()" % who)
    if engine.is_torn:
        return ValueError("an inference was cut short, and left the model's state half changed: call reset()")
    return ValueError("%s has been fed part of a frame: feed it the rest, or call its reset()" % who)


def lost_frame() -> Exception:
    return ValueError("a model was loaded into this arena in the middle of a frame: call reset()")


def no_input(engine: "Any") -> Exception:
    if "feed" in engine.facts:
        return ValueError("no inference is due: call feed() until it gives True, and then invoke()")
    index = next(at for at in range(len(engine.inputs)) if engine.unset >> at & 1)
    return ValueError(
        "input %d is not set, or has been spent by an inference in its arena: "
        "call set_input(), or write to input(), before each invoke()" % index
    )


def no_answer(engine: "Any", phase: int) -> Exception:
    if engine.turn.holder is not getattr(engine, "tenant", None):
        return ValueError("the outputs are gone, as another model has the arena: read them before it is used")
    if phase == BUSY:
        return ValueError("the model is running: read its outputs when invoke() has ended")
    return ValueError("there are no outputs for the latest input: set or feed it, and call invoke() first")


def was_reset() -> Exception:
    return ValueError("the model was reset or closed while it ran, so that inference has no answer")


def missing(name: str) -> Exception:
    """For an attribute that a model lacks. Closing it takes these away."""
    if name in ("engine", "feeder", "_calls"):
        return ValueError("the model is closed: load it again")
    return AttributeError("'Model' object has no attribute %r" % name)
