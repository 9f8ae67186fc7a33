"""Runs on the board: learns a gesture that the network was never trained on, and keeps it over a reset."""

from arenite import Model
from arenite.learn import Learner

GESTURES = ("still", "shake", "circle", "tap", "flip")
EXAMPLES = 10

model = Model("gestures")
learner = Learner(model, classes=8)

try:
    learner.load("gestures.learnt")
    print("remembered", *learner.labels)
except OSError:
    # The recording stands in for a user, who is asked to make each gesture ten times.
    with open("lessons.bin", "rb") as sensor:
        for gesture in GESTURES:
            for _ in range(EXAMPLES):
                sensor.readinto(model.input(0))
                model.invoke()
                learner.add(gesture)
    learner.save("gestures.learnt")
    print("learnt", *learner.labels)

with open("trials.bin", "rb") as sensor:
    while sensor.readinto(model.input(0)):
        model.invoke()
        print("the network says %s, and the learner %s" % (model.top()[0][0], learner.top()[0][0]))
