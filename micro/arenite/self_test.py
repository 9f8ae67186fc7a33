"""Repeats the inference whose answer the compiler put in the image."""

import struct

from arenite.image import crc32
from arenite.interpreter import unload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from arenite.model import Model

PALETTE = 8
PERIOD = 251
"""An image holds the first few values of each input. The rest are those again, shuffled and then repeated."""


def choice(position: int) -> int:
    """Which of the first values stands at this position of the period."""
    return position if position < PALETTE else position**3 % PERIOD % PALETTE


def _fill(view: memoryview, palette: bytes, width: int) -> None:
    done = min(PERIOD * width, len(view))
    for at in range(0, done, width):
        start = choice(at // width) * width
        view[at : at + width] = palette[start : start + width]
    while count := min(done, len(view) - done):
        view[done : done + count] = view[:count]
        done += count


def self_test(model: "Model") -> bool:
    """The fact `known` is the outputs' CRC-32, each input's width and first values, and the state's spans."""
    unload("self_test", "image")
    known = model._facts.get("known")
    if not known:
        raise ValueError("the image has no known answer: flash the model again")
    at, palettes = 1, []
    for _ in model._inputs:
        width, words = known[at], known[at] * PALETTE // 4
        palettes.append((struct.pack("<%di" % words, *known[at + 1 : at + 1 + words]), width))
        at += 1 + words
    state = [model._arena[known[i] : known[i] + known[i + 1]] for i in range(at, len(known), 2)]
    saved = [bytes(view) for view in state]
    try:
        model.reset()
        for i, view in enumerate(model._inputs):
            _fill(view, *palettes[i])
        model.invoke()
        crc = 0
        for view in model._outputs:
            crc = crc32(view, crc)
        return crc == known[0] & 0xFFFFFFFF
    except ValueError:  # A kernel refused a value that it took when the model was compiled.
        return False
    finally:
        for i, view in enumerate(state):
            view[:] = saved[i]
