"""Modelled cycles against other libraries', and against a Pico's own clock."""

import os
import statistics

from arenite_host.api.building import Build
from arenite_host.api.room import compile_for_flashing
from arenite_host.boards.connect import open_board
from arenite_host.codegen.core import Core
from arenite_host.compiler.budget import DoesNotFit, Limits
from arenite_host.compiler.compilation import Compilation
from arenite_host.compiler.compile import compile_model
from arenite_host.compiler.compiled import Weights
from arenite_host.compiler.estimate import Stopwatch, worst_case
from arenite_host.compiler.search import fastest_within
from arenite_host.inputs.model_file import load_model
from arenite_host.program.target import TARGETS
from arenite_host.reference import Reference
from benchmarks.corpus import baseline
from benchmarks.measure import CORES, MLPERF, Table, corpus, graph_of, measure, real_inputs, typical

AMPLE_RAM = 450 * 1024


def against_cmsis_nn() -> Table:
    heading = (
        "CMSIS-NN",
        "Arenite",
        "times fewer",
        "RAM",
        "with --ram 450K",
        "times fewer",
        "RAM",
        "worst input",
    )
    rows: Table = [("core", "model", *heading)]
    for core, target in CORES.items():
        ratios = []
        for name, prunes in [*((name, True) for name in MLPERF), ("vww_int8", False)]:
            theirs, graph = baseline("cmsis-nn")[name][core]["cycles"], graph_of(name)
            cells: list[object] = []
            for limits in (Limits(), Limits(AMPLE_RAM, spend=True)):
                model = fastest_within(Compilation(graph, target, prunes=prunes), limits, ["resident"])
                estimate, sample = typical(model, real_inputs(name))
                measure(graph, model, core, inputs=sample)
                cells += [estimate.cycles, theirs / estimate.cycles, model.ram_bytes]
                ratios.append(theirs / estimate.cycles)
            rows.append(
                (core, name if prunes else f"{name}, unpruned", theirs, *cells, worst_case(model).cycles)
            )
        frugal, ample = (statistics.geometric_mean(ratios[first : 2 * len(MLPERF) : 2]) for first in (0, 1))
        rows.append((core, "geometric mean of the four", "", "", frugal, "", "", ample, "", ""))
    return rows


def on_an_stm32() -> Table:
    """Its heap, and so our code, is behind the Cortex-M4's system bus."""
    rows: Table = [("model", "no wait states", "on the system bus, at best", "at worst", "ST's, on silicon")]
    for name in MLPERF:
        model = compile_model(graph_of(name), CORES["m4"], ram=AMPLE_RAM)
        stopwatch = Stopwatch(model)
        estimate = stopwatch.time(real_inputs(name)[0])
        assert isinstance(stopwatch.machine, Core)
        bounds = (each + estimate.runtime_cycles for each in stopwatch.machine.counter.system_bus_cycles())
        rows.append((name, estimate.cycles, *bounds, baseline("cmsis-nn")[name]["published_m4"]["ST, v1.3"]))
    return rows


def helium() -> Table:
    rows: Table = [("model", "CMSIS-NN", "Arenite", "times fewer", "code bytes")]
    ratios = []
    for name in MLPERF:
        model = compile_model(graph_of(name), TARGETS["armv81m"])
        theirs = baseline("cmsis-nn")[name]["m55"]["instructions"]
        ours = measure(graph_of(name), model, "m55", inputs=real_inputs(name)[0]).instructions
        ratios.append(theirs / ours)
        rows.append((name, theirs, ours, ratios[-1], model.code_bytes))
    return [*rows, ("geometric mean", "", "", statistics.geometric_mean(ratios), "")]


def on_a_pico() -> Table:
    """By the clock of the Pico at $PICO, which should have two cores."""
    if "PICO" not in os.environ:
        raise SystemExit("This table needs a Pico. Give its serial port, as in PICO=/dev/ttyACM0.")
    rows: Table = [("model", "plan", "RAM", "ms", "estimated", "two cores", "estimated", "times as fast")]
    cases: list[tuple[str, Weights | None]] = [
        (name, each) for name in MLPERF for each in ("resident", "paged", None)
    ]
    with open_board(os.environ["PICO"]) as board:
        info = board.info()
        for name, weights in [*cases, ("person_detect", None)]:
            file, (sample, *_), times = load_model(corpus()[name]["path"]), real_inputs(name), []
            try:
                builds = (Build(weights=weights, cores=cores) for cores in (1, 2))
                models = [
                    compile_for_flashing(file, info, each, others=None if weights else ()) for each in builds
                ]
            except DoesNotFit:
                continue
            for model in models:
                with board.load(model) as session:
                    if session.run(sample)[0].tobytes() != Reference(file.graph).run(sample)[0].tobytes():
                        raise SystemExit(f"{name} differs from the reference")
                    times += [session.elapsed_us / 1000, Stopwatch(model).time(sample).cycles / 125_000]
            plan = f"frugal, {weights}" if weights else f"`flash`, {models[0].weights}"
            rows.append(
                (name, plan, models[0].ram_bytes, *(f"{each:.1f}" for each in times), times[0] / times[2])
            )
    return rows
