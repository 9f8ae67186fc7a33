"""From a float model to an integer one that agrees with it."""

import importlib.util
from collections.abc import Callable
from dataclasses import replace
from typing import get_args

from arenite_host.errors import ModelError, UsageError
from arenite_host.graph.formats import WRITTEN_MODEL
from arenite_host.graph.formats.tflite_writer import write_model
from arenite_host.graph.graph import Array, Graph
from arenite_host.graph.rewrite import activation_of
from arenite_host.graph.turns import Turns, inward, outward
from arenite_host.loading.model_file import ModelFile, PathName
from arenite_host.loading.samples import Samples
from arenite_host.loading.softmax import last_step, with_softmax
from arenite_host.ops.registry import known_of
from arenite_host.ops.state import keeps_state
from arenite_host.oracles.outside import OracleError, run_onnx, run_oracle
from arenite_host.outputs import Output
from arenite_host.phases import phase
from arenite_host.quantizer.convert.room import ROOMS
from arenite_host.quantizer.forecast import flat_form, is_float_model
from arenite_host.quantizer.judge.agreement import (
    has_tflite_micro,
    stored_inputs,
)
from arenite_host.quantizer.judge.blame import LayerLoss, advice, layer_losses
from arenite_host.quantizer.judge.folds import HoldingBack, hold_back
from arenite_host.quantizer.judge.sample_warnings import (
    require_finite,
    require_finite_outputs,
    warnings_about,
)
from arenite_host.quantizer.judge.trials import Precision, Recipe, Trials, layers_of, search
from arenite_host.quantizer.results import (
    Choice,
    Quantized,
    accuracies,
    added_error,
    cost_of,
    float_bytes,
)
from arenite_host.quantizer.trees import has_trees, write_trees
from arenite_host.wording import some

_MORE_READINGS = "Give longer or more recordings, or --test with a recording of its own."


def quantize(
    model: ModelFile,
    samples: Samples,
    path: PathName,
    *,
    precision: Precision = "auto",
    test: Samples | None = None,
    softmax: bool = False,
) -> Quantized:
    """Write the cheapest integer model that agrees with the float one; or else the best, and say why.

    `softmax` turns a classifier's logits into chances.
    """
    _check_request(model, precision)
    file = Output(path, WRITTEN_MODEL, model.files + samples.files + (test.files if test else ()))
    if has_trees(model.graph):
        return write_trees(model, test or samples, samples.columns, file)
    model = with_softmax(model) if softmax else model
    # Channels have scales of their own, and are judged apart, only along the last axis.
    turns = Turns.of(authors := model.authors_graph)
    graph = flat_form(turns.removed(authors))
    samples, test = _turned(samples, model, turns), test and _turned(test, model, turns)
    require_finite(samples, "samples")
    if test:
        require_finite(test, "test samples")
        if test.columns != samples.columns and sorted(test.columns) == sorted(samples.columns):
            raise UsageError("the test samples' columns are in another order. Load both with one `columns`.")
    held = hold_back(samples, test, model.source, keeps_state(graph))
    with phase("Calibrating"):
        has_labels, judge = _names_classes(model, test or samples), _judge(model, turns)
        trials = Trials(graph, samples, test, has_labels, held.folds, judge, model.decoder is not None)
    require_finite_outputs(trials.exact)
    with phase("Trying integer models"):
        recipe = search(trials, precision)
    if (result := trials.model(recipe)) is None:
        raise ModelError(f"nothing was written, because even when quantised, {trials.refusals[0]}")
    cost, plain = cost_of(model, turns.restored(result)), None if recipe.is_plain else trials.model(Recipe())
    data = write_model(turns.restored(result), samples.columns, model.labels if model.onnx else ())
    file.write(data)

    verdict, written = trials.held_back(recipe), trials.written(recipe)
    if verdict.loss <= 1 < written.loss:
        verdict = written
    edges, seen = trials.whole.view(recipe)
    losses = layer_losses(edges.graph, trials.unrolled(recipe), seen, trials.judged)
    cause, cures = _failure(trials, recipe, held, losses, precision)
    warnings = warnings_about(samples, held, trials.exact, trials.classifies)
    warnings += [] if cause else _warnings_of_room(trials, recipe, precision)
    warnings += _warnings_of_tflite_micro(result, samples) + _warnings_of_logits(model, trials.classifies[0])
    truth = trials.judged.truth if trials.classifies[0] else None
    return Quantized(
        file.path,
        len(samples),
        float_bytes(model),
        len(data),
        list(map(added_error, graph.output_names, trials.exact, written.outputs)),
        warnings,
        cause is None,
        len(trials.judged),
        held.is_possible,
        verdict.agreements,
        *accuracies(model, truth, trials.exact[0], verdict.outputs[0], warnings),
        _choice(recipe, trials, edges.names),
        cost,
        cost_of(model, turns.restored(plain)) if plain else None,
        losses,
        cause,
        cures,
    )


def _turned(samples: Samples, model: ModelFile, turns: Turns) -> Samples:
    return replace(samples, inputs=inward(outward(samples.inputs, model.turned), turns.inputs))


def _judge(model: ModelFile, turns: Turns) -> Callable[[Samples], list[Array]] | None:
    """ONNX Runtime judges an ONNX model, so that a fault in translating it cannot pass."""
    if not (original := model.onnx):
        return None
    return lambda samples: inward(run_onnx(original, outward(samples.inputs, turns.inputs)), turns.outputs)


def _warnings_of_logits(model: ModelFile, is_classifier: bool) -> list[str]:
    """Without labels, nothing tells a PyTorch classifier from a regression."""
    output, op = model.graph.outputs[0], last_step(model.graph)
    is_bare = op and (
        op.kind in ("LOG_SOFTMAX", "MEAN") or (known_of(op).weighted and activation_of(op) == "NONE")
    )
    is_row = 1 < output.size == max(output.shape)
    may_classify = model.onnx and all(each.size != output.size for each in model.graph.inputs)
    if not (is_bare and is_row and (is_classifier or may_classify)):
        return []
    if is_classifier:
        return ["this classifier ends in logits, so top() will not show chances. --softmax adds a softmax."]
    return ["it was judged as a regression. If its outputs are a classifier's logits, add --softmax."]


def _names_classes(model: ModelFile, samples: Samples) -> bool:
    """Whether labels show that the first output is of classes. An autoencoder's samples may have them too."""
    found, size = len(set(samples.truth or ())), model.graph.outputs[0].size
    may_reconstruct = any(each.size == size for each in model.graph.inputs)
    is_told = model.labels or (model.onnx and model.onnx.is_classifier)
    return bool(is_told) or found >= max(size if may_reconstruct else 0, 2)


def _failure(
    trials: Trials, recipe: Recipe, held: HoldingBack, losses: list[LayerLoss], precision: Precision
) -> tuple[str | None, list[str]]:
    """Why the result cannot be trusted, if it cannot, and what to try."""
    # One sample, however often it is given, is only ever a trial run, and is warned of.
    if not held.is_possible and held.distinct > 1:
        return "the samples overlap so much that none can be held back to check the result.", [_MORE_READINGS]
    if trials.meets(recipe, 1):
        return None, []
    cause, cures = "nothing that was tried agrees with the float model, and this is the best.", []
    if trials.written(recipe).loss <= 1:
        cause += " It agrees only on the samples that calibrated it."
        cures.append("Give more samples, with several like each of the most extreme.")
    elif losses:
        cause += f" The cause is the tensor {losses[0].tensor!r}."
    if losses:
        edges, seen = trials.whole.view(recipe)
        cures += advice(edges.graph, seen, losses[0], precision == "int8")
    return cause, cures


def _warnings_of_room(trials: Trials, recipe: Recipe, precision: Precision) -> list[str]:
    if not trials.open_outputs or recipe.room == ROOMS[0]:
        return []
    names = some(repr(trials.graph.output_names[at]) for at in trials.open_outputs)
    limit = "what calibration saw" if recipe.room == 1 else f"{recipe.room} times what calibration saw"
    cure = "Leave out --precision int8" if precision == "int8" else "Calibrate on faults and extremes too"
    return [f"with more room it would not meet the bar, so {names} may be clipped at {limit}. {cure}."]


def _check_request(model: ModelFile, precision: str) -> None:
    if precision not in get_args(Precision):
        raise UsageError(f"precision is {precision!r}; it must be 'auto', 'int8' or '16x8'.")
    if importlib.util.find_spec("ai_edge_litert") is None:
        raise UsageError(
            "LiteRT, which runs the float model, is not installed. Run: pip install ai-edge-litert"
        )
    if not is_float_model(model.graph) and not (model.onnx and has_trees(model.graph)):
        raise ModelError(
            f"{model.path} is already quantised. `arenite analyze` says whether it runs as it is."
        )


def _warnings_of_tflite_micro(graph: Graph, samples: Samples) -> list[str]:
    try:
        if has_tflite_micro():
            run_oracle("tflm", graph, stored_inputs(graph, samples)[:1])
    except OracleError as error:
        return [f"Arenite runs the result, but {error}"]
    return []


def _choice(recipe: Recipe, trials: Trials, rescaled: list[str]) -> Choice:
    wide, layers = len(recipe.wide), len(set(layers_of(trials.graph).values()))
    precision = "int8" if not wide else "16x8" if wide == layers else "mixed"
    return Choice(
        precision, wide, layers, rescaled, recipe.ranges, recipe.room if trials.open_outputs else None
    )
