"""The ESP32 family against Espressif's own library, by the clock of the emulated boards."""

import statistics

from arenite_host.compiler.compile import compile_model
from arenite_host.program.target import TARGETS
from benchmarks.corpus import baseline
from benchmarks.measure import MLPERF, Table, graph_of, measure, real_inputs, typical

MODELS = (*MLPERF, "person_detect")
RIVALS = {"esp32s2": "esp32", "esp32": "esp32", "esp32s3": "esp32s3"}
"""For each target, the build of ESP-NN that it is held against."""


def against_esp_nn() -> Table:
    """A whole `invoke()` with resident weights, on the real input whose cycles are the median of three."""
    rows: Table = [
        (
            "target",
            "model",
            "ESP-NN",
            "Arenite",
            "times fewer",
            "cycles",
            "code bytes",
            "arena",
            "viper's arena",
        )
    ]
    for target, rival in RIVALS.items():
        ratios = []
        for name in MODELS:
            graph = graph_of(name)
            model, viper = (
                compile_model(graph, TARGETS[each], weights="resident") for each in (target, "xtensawin")
            )
            estimate, sample = typical(model, real_inputs(name, most=3))
            theirs = baseline("esp-nn")[name][rival]["instructions"]
            ours = measure(graph, model, target, inputs=sample).instructions
            ratios.append(theirs / ours)
            sizes = model.code_bytes, model.arena_bytes, viper.arena_bytes
            rows.append((target, name, theirs, ours, ratios[-1], estimate.cycles, *sizes))
        rows.append((target, "geometric mean", "", "", statistics.geometric_mean(ratios), "", "", "", ""))
    return rows
