"""Runs on the board: prints a box round each face."""

from arenite import Model

model = Model("faces")
# A camera driver's rows go to feed() in the same way, and so does a whole frame, as in
# model.feed(camera.capture()). That has not run on hardware.
camera = open("frames.raw", "rb")
rows = bytearray(8 * 96)

while camera.readinto(rows) == len(rows):
    if model.feed(rows):
        model.invoke()
        faces = model.boxes()
        print(len(faces), "found")
        for label, score, left, top, width, height in faces:
            print("  %s %.2f: %d x %d at (%d, %d)" % (label, score, width, height, left, top))
