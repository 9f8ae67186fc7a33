"""Runs on the board: names the weather from four readings, in the units of the log."""

from arenite import Model

model = Model("weather")
# With real sensors, read pressure, temperature, humidity and wind here.
for reading in ([102400, 21.5, 0.41, 2.5], [99150, 13.0, 0.83, 14.0]):
    model.predict(reading)
    print(model.top()[0][0])
