"""Runs on the board: names the gesture in the last second of accelerometer readings."""

from arenite import Model

model = Model("gestures")
reading = bytearray(3)
count = 0

# The recording stands in for a sensor. README.md shows how a real one plugs in.
with open("recording.bin", "rb") as sensor:
    while sensor.readinto(reading):
        count += 1
        if model.feed(reading):
            model.invoke()
            label, score = model.top()[0]
            print("after %d readings: %s (%d%%)" % (count, label, score * 100))
