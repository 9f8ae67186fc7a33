"""`arenite diff`."""

from __future__ import annotations

import contextlib
import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import arenite_host as api
from arenite_host.api.judging import listed
from arenite_host.cli.arguments import build_of, connector, runnable_model_of, samples_of
from arenite_host.cli.meter import meter
from arenite_host.cli.terminal import measured, note, print_json, say, table, warn
from arenite_host.graph.signatures import UnknownSignature
from arenite_host.inputs.arrays import array_names
from arenite_host.loading.model_file import with_network
from arenite_host.oracles.accuracy import Accuracy
from arenite_host.oracles.original import float_original
from arenite_host.oracles.versions import is_a_version
from arenite_host.wording import counted

if TYPE_CHECKING:
    from arenite_host.api.judging import Diff
    from arenite_host.harness.report.diff_page import DiffPage
    from arenite_host.loading.samples import Samples

_DIFF_SAMPLES = 10
_MOST_CLASSES_IN_A_MATRIX = 24


def main(arguments: Namespace) -> int:
    model, build = runnable_model_of(arguments), build_of(arguments)
    is_golden = (against := Path(arguments.against)).suffix.lower() in (".npz", ".npy")
    if is_golden and not arguments.inputs and arguments.random is None and "input0" in array_names(against):
        arguments.inputs = [arguments.against]
    samples = samples_of(arguments, model, None if is_golden else _DIFF_SAMPLES)
    float_model = _float_model(arguments.float, model) if arguments.float else None
    page = _page(arguments, model, samples) if arguments.report else None
    with meter() as shown, connector(arguments, shown.sending)(arguments.board) as board:
        report = api.diff(
            model,
            samples,
            board,
            against=arguments.against,
            tolerance=arguments.tolerance,
            layers=arguments.layers,
            save_case=arguments.save_case or f"{model.name}-case",
            float_model=float_model,
            float_samples=_unrounded(arguments, replace(float_model, columns=model.columns))
            if float_model
            else None,
            build=build,
            reserve=arguments.reserve,
            progress=shown.running,
        )
        if page:
            page.write(model, samples, report, board, build, arguments.reserve)
    if arguments.save_picture:
        api.save_picture(model, samples, arguments.save_picture, report.run)
    warn(report.warnings)
    if arguments.json:
        fields = {key: value for key, value in vars(report).items() if key != "run"}
        said = {"notes": samples.notes, "warnings": samples.warnings + report.warnings}
        print_json({"ok": report.ok, "differences": report.differences}, measured(report.run), fields, said)
    else:
        _report(report, model, arguments.board)
    return 0 if report.ok else 1


def _page(arguments: Namespace, model: api.ModelFile, samples: Samples) -> DiffPage:
    from arenite_host.harness.report.diff_page import DiffPage  # Drawing is slow to import.

    return DiffPage(arguments.report, model.files + samples.files)


def _float_model(path: str, model: api.ModelFile) -> api.ModelFile:
    """With the model's shapes and signature, and inside its pipeline if it has one."""
    try:
        loaded = api.load_model(path, shape=model.shapes, signature=model.graph.signature)
    except UnknownSignature:
        loaded = api.load_model(path, shape=model.shapes)
    for line in loaded.notes:
        note(line)
    if model.decoder and (trimmed := model.decoder.trim(loaded.graph)):
        loaded = replace(loaded, graph=trimmed.graph, trimming=trimmed.note)
    original = float_original(model, loaded)
    if model.source and not original.source:
        return with_network(replace(model, io="keep", onnx=original.onnx), original.authors_graph)
    return original


def _unrounded(arguments: Namespace, float_model: api.ModelFile) -> Samples | None:
    """None where the files suit only the integer model."""
    options = {name: getattr(arguments, name) for name in ("values", "pixels", "rate", "columns")}
    with contextlib.suppress(api.InputError):
        return api.load_samples(float_model, *arguments.inputs, **options) if arguments.inputs else None
    return None


def _report(report: Diff, model: api.ModelFile, board: str) -> None:
    subject = f"{counted(report.samples, 'sample')} on {report.run.board} ({report.run.target})"
    if is_a_version(report.against):
        differing = len({each.sample for each in report.changed})
        verdict = "OK" if report.ok else "DIFFERENT"
        say(f"{verdict}: of {subject}, {report.against} disagrees on {differing:,}.")
    elif report.ok:
        closeness = f"within {report.tolerance:g} of" if report.tolerance else "byte for byte equal to"
        inner = f"and {counted(report.layers.compared, 'layer')} are" if report.layers else "is"
        say(f"OK: for {subject}, every output {inner} {closeness} {report.against}.")
    else:
        say(f"DIFFERENT: {subject} against {report.against}")
    for line in report.differences:
        say(f"  {line}")
    if report.layers and not report.layers.first and not report.ok:
        say(f"  none of the {counted(report.layers.compared, 'layer')} compared differs")
    if report.layers and report.layers.first and (case := report.layers.first.case):
        words = ["diff", str(case / "model.tflite"), "--against", str(case / "case.npz"), "--board", board]
        if model.graph.state != "auto":
            words += ["--state", model.graph.state]
        say(f"To reproduce it:  arenite {shlex.join(words)}")
    if report.explanation:
        say(report.explanation)
    if ours := report.board_accuracy:
        _accuracy(f"the board and {report.against}" if ours == report.oracle_accuracy else "the board", ours)
        if report.oracle_accuracy not in (None, ours):
            _accuracy(report.against, report.oracle_accuracy or ours)
    if found := report.detection:
        shares = f"precision {found.precision:.1%}, recall {found.recall:.1%}, mAP at 0.5 {found.map50:.1%}"
        say(f"\nAgainst the true boxes: {shares}")
    for line in listed(report.mistakes):
        say(f"  {line}")
    if close := report.float_closeness:
        say("")
        if ours and (ideal := report.float_accuracy):
            score = f"{ideal.accuracy:.1%} ({ideal.correct:,} of {ideal.total:,})"
            say(f"Accuracy of the float model: {score}, beside the board's {ours.accuracy:.1%}")
        say(
            f"The board gives the float model's top class for {close.same_class:.1%} of samples. "
            f"Its RMS error is at most {close.rms_error:.1%} of an output column's range."
        )


def _accuracy(who: str, score: Accuracy) -> None:
    say(f"\nAccuracy of {who}: {score.accuracy:.1%} ({score.correct:,} of {score.total:,})")
    rows = list(zip(score.classes, score.confusion, strict=True))
    if len(rows) <= _MOST_CLASSES_IN_A_MATRIX:
        heads = ["confusion: true \\ predicted", *(f">{name}" for name in score.classes)]
        table(heads, [(name, *(count or "." for count in counts)) for name, counts in rows])
        return
    mistakes = [
        (true, predicted, count)
        for true, counts in rows
        for predicted, count in zip(score.classes, counts, strict=True)
        if count and predicted != true
    ]
    table(
        ["true", "predicted", ">times"],
        sorted(mistakes, key=lambda each: -each[2])[:_MOST_CLASSES_IN_A_MATRIX],
    )
