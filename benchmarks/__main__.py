"""Prints the tables named on the command line, as Markdown. With none, the one against CMSIS-NN."""

import sys

from benchmarks import calls, cycles, esp32, layers, learning, link, listening, memory, small_operators, speed
from benchmarks.corpus import CORPUS

TABLES = {
    "cmsis-nn": cycles.against_cmsis_nn,
    "stm32": cycles.on_an_stm32,
    "esp-nn": esp32.against_esp_nn,
    "helium": cycles.helium,
    "pico": cycles.on_a_pico,
    "predict": calls.predict,
    "calls": calls.calls,
    "camera": calls.camera,
    "sound": listening.sound,
    "boxes": listening.boxes,
    "reuse": listening.reuse,
    "layers": layers.kinds_of_layer,
    "few-channels": layers.few_channels,
    "models": speed.every_model,
    "small-operators": small_operators.small_operators,
    "viper": speed.viper,
    "host": speed.host,
    "learning": learning.accuracy,
    "learner": learning.costs,
    "ram": memory.on_a_pico,
    "wire": link.on_the_wire,
    "read-cache": link.read_cache,
    "planning": memory.planning,
}


def _cell(value: object) -> str:
    return (
        f"{value:.2f}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else str(value)
    )


def main(names: list[str]) -> None:
    if unknown := set(names) - set(TABLES):
        raise SystemExit(f"There is no table {', '.join(unknown)}. Choose from: {' '.join(TABLES)}.")
    if not CORPUS.is_dir():
        raise SystemExit("The benchmarks need the public models. Run `make corpus` first.")
    for name in names:
        heading, *rows = TABLES[name]()
        for row in (heading, ["---"] * len(heading), *rows):
            print(f"| {' | '.join(map(_cell, row))} |")
        print(flush=True)


main(sys.argv[1:] or ["cmsis-nn"])
