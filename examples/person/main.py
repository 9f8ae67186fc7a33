"""Runs on the board: says whether there is a person in each frame, and holds only eight rows of it."""

from arenite import Model

model = Model("person")
rows = bytearray(8 * 320 * 2)

# The recording stands in for a camera. README.md shows how a real one plugs in.
with open("frames.bin", "rb") as camera:
    while camera.readinto(rows):
        if model.feed(rows):
            model.invoke()
            label, score = model.top()[0]
            print("%s (%d%%)" % (label, score * 100))
