"""Instructions on the emulated boards, and time on the host."""

import os
import subprocess
import sys
import tempfile
import time
import timeit

from arenite_host.boards.sim import SimulatedSession
from arenite_host.compiler.compile import compile_model
from arenite_host.compiler.estimate import worst_case
from arenite_host.program.target import HOST, TARGETS, viper_for
from benchmarks.measure import CORES, MLPERF, Table, corpus, graph_of, measure, random_inputs


def every_model() -> Table:
    """Instructions a MAC, by the MACs of the model file. A model with none shows its instructions."""
    rows: Table = [("model", "MACs", *CORES, "longest step on m0")]
    for name, entry in corpus().items():
        graph, macs = graph_of(name), entry["macs"]
        models = {core: compile_model(graph, target) for core, target in CORES.items()}
        counts = [measure(graph, model, core, 2 << 20).instructions for core, model in models.items()]
        longest = worst_case(models["m0"]).longest_step
        rows.append((name, macs, *(count / macs if macs else count for count in counts), longest))
    return rows


def viper() -> Table:
    rows: Table = [("model", "instructions a MAC on m4", "code bytes for Xtensa")]
    for name in MLPERF:
        model = compile_model(graph_of(name), viper_for(CORES["m4"]))
        code_bytes = compile_model(graph_of(name), TARGETS["xtensawin"]).code_bytes
        rows.append((name, measure(graph_of(name), model, "m4").instructions / model.macs, code_bytes))
    return rows


def _seconds_to_compile(name: str) -> list[float]:
    """The whole command, with an empty cache and then again."""
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        words = ["compile", corpus()[name]["path"], "--target", "rv32imc", "-o", f"{folder}/out"]
        for _ in range(2):
            start = time.perf_counter()
            environment = os.environ | {"ARENITE_CACHE": f"{folder}/cache"}
            subprocess.run(
                [sys.executable, "-m", "arenite_host.cli", *words],
                env=environment,
                check=True,
                capture_output=True,
            )
            seconds.append(time.perf_counter() - start)
    return seconds


def host() -> Table:
    from tflite_micro.python.tflite_micro import runtime

    rows: Table = [("model", "tflite-micro, ms", "sim, ms", "compiling, s", "from the cache, s")]
    for name in MLPERF:
        (x,) = random_inputs(graph_of(name))
        theirs = runtime.Interpreter.from_file(str(corpus()[name]["path"]))
        ours = SimulatedSession(compile_model(graph_of(name), HOST))
        code = "theirs.set_input(x, 0); theirs.invoke(); theirs.get_output(0)", "ours.run([x])"
        names = {"theirs": theirs, "ours": ours, "x": x}
        best = [1000 * min(timeit.repeat(each, number=1, repeat=50, globals=names)) for each in code]
        rows.append((name, *best, *_seconds_to_compile(name)))
    return rows
