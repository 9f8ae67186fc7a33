"""Runs on the board: listens for "yes", and only then looks for a person. It fits a Pico W."""

import gc

from arenite import Model

# The large blocks come first, while the heap is in one piece. The two models take turns in one arena.
arena = bytearray(max(Model.arena_size("wake"), Model.arena_size("person")))
person = Model("person", arena)
wake = Model("wake", arena)
sound, row = bytearray(640), bytearray(96)
# Start the radio here.
gc.collect()
print(gc.mem_free(), "bytes are left for the program")


def sees_a_person() -> bool:
    person.reset()  # The other model has been in its arena.
    with open("frame.grey", "rb") as camera:
        while camera.readinto(row) and not person.feed(row):
            pass
    person.invoke()
    return bool(person.top()[0][0] == 1)


# The recordings stand in for a microphone, and frame.grey for a camera.
for name in ("no_1000ms.wav", "yes_1000ms.wav"):
    wake.reset()
    with open(name, "rb") as microphone:
        microphone.seek(44)
        is_awake = False
        while not is_awake and microphone.readinto(sound):
            if wake.feed(sound):
                wake.invoke()
                word, score = wake.top()[0]
                is_awake = word == "yes" and score > 0.8
    print(name, ("a person" if sees_a_person() else "nobody") if is_awake else "asleep")
