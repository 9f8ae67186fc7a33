"""Runs on the board: listens all the time with a small model, and after "yes" looks with a large one."""

from arenite import Model

# The largest block comes first, while the heap is in one piece. The radio comes last.
person = Model("person")
wake = Model("wake")
sound, rows = bytearray(640), bytearray(8 * 96)
# In place of these two files go a machine.I2S and a camera, and after them network.WLAN().active(True).
# None of those has run on hardware.
microphone, camera = open("recording.raw", "rb"), open("frames.raw", "rb")

while microphone.readinto(sound) == len(sound):
    if wake.feed(sound):
        wake.invoke()
        word, score = wake.top()[0]
        if word == "yes" and score > 0.9:
            while camera.readinto(rows) and not person.feed(rows):
                pass
            person.invoke()
            print("woken, and saw", person.top()[0][0])
            wake.reset()  # Or the same word would wake it again.
