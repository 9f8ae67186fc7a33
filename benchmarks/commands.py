"""How long the commands take, and how near their estimates are."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from arenite_host import Build, ModelFile
from arenite_host.deploy.request import without_board
from arenite_host.graph.formats.tflite_writer import write_model
from arenite_host.timing.stopwatch import Stopwatch
from benchmarks.layers import Layer, chain
from benchmarks.measure import MLPERF, Table, corpus, file_of, random_inputs, real_inputs

_TIMED = "kws_int8", "resnet_int8", "resnet_large_int8", "vww_int8", "yolo_fastest_192_face"
_ESTIMATED = "pico", "pico2", "esp32", "esp32s3", "esp32c3"


def _large_detector() -> list[Layer]:
    """3 MB of weights in 65 convolutions on a 192-pixel picture, which is about YOLOv8n's size."""
    layers, size, channels = [], 192, 3
    for wider, blocks in ((16, 2), (32, 5), (64, 10), (128, 11), (256, 2)):
        layers.append(Layer("CONV_2D", size, channels, wider, taps=3, stride=2))
        size, channels = size // 2, wider
        layers += [Layer("CONV_2D", size, wider, wider, taps) for taps in (1, 3)] * blocks
    return layers[:-1]


def _cpu_seconds(cache: Path, *words: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "arenite_host.cli", *map(str, words)]
    subprocess.run(command, env=os.environ | {"ARENITE_CACHE": str(cache)}, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _one_round(path: Path) -> tuple[float, float, float]:
    with tempfile.TemporaryDirectory() as name:
        own = Path(name)
        compiling = _cpu_seconds(own / "one", "compile", path, "--target", "armv6m", "-o", own / "out")
        cold, warm = (_cpu_seconds(own / "other", "analyze", path) for _ in range(2))
    return compiling, cold, warm


def seconds() -> Table:
    """CPU seconds of whole commands on the computer that made this page, the least of five runs.

    `compile` is for armv6m. `analyze` also chooses kernels for four more targets and plans for each board,
    and it builds a plan that is too near a board's limit to call.
    """
    rows: Table = [("model", "file, bytes", "`compile`", "`analyze`", "ratio", "`analyze`, from the cache")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (large := folder / "large_detector.tflite").write_bytes(write_model(chain(_large_detector())))
        for path in [*(corpus()[each]["path"] for each in _TIMED), large]:
            compiling, cold, warm = map(min, zip(*(_one_round(path) for _ in range(5)), strict=True))
            rows.append((path.stem, path.stat().st_size, compiling, cold, cold / compiling, warm))
    return rows


def _estimate_over_count(model: ModelFile, board: str, is_real: bool) -> str:
    request = without_board(model, Build(for_board=board))
    verdict = request.compiler().choose(request.chip, request.budgets)
    if not verdict.fits:
        return "no room"
    compiled = verdict.candidate.compiled
    sample = real_inputs(model.name)[0] if is_real else random_inputs(model.graph)
    cycles = compiled.speed.cycles / Stopwatch(compiled).time(sample).cycles
    return f"{cycles:.2f}, {verdict.candidate.size.ram_bytes / compiled.ram_bytes:.2f}"


def estimates() -> Table:
    """`analyze`'s cycles over those counted on an emulated core, and its RAM over that of the built plan."""
    real = *MLPERF, "person_detect"
    others = (
        "micro_speech_quantized",
        "mnist_cnn_int8",
        "trained_lstm_int8",
        "v2_vad",
        "yolo_fastest_192_face",
    )
    return [
        ("model", *_ESTIMATED),
        *(
            (name, *(_estimate_over_count(file_of(name), board, name in real) for board in _ESTIMATED))
            for name in (*real, *others)
        ),
    ]
