"""Small float models, and the shortest way from one to integers."""

import numpy as np

from arenite_host import Samples
from arenite_host.quantizer.forecast import flat_form
from arenite_host.quantizer.trials import Recipe, Trials
from tests.support.models import constant, graph_of, operator, tensor


def real(*shape, **keywords):
    return tensor(shape, "float32", **keywords)


def weights(rng, *shape):
    return constant(rng.normal(size=shape) / np.sqrt(np.prod(shape[1:])), "float32")


def dense(x, matrix, bias=None, **options):
    matrix, bias = (
        constant(each, "float32") if isinstance(each, np.ndarray) else each for each in (matrix, bias)
    )
    return operator(
        "FULLY_CONNECTED", [x, matrix, bias], real(x.size // matrix.shape[1], matrix.shape[0]), **options
    )


def softmax(x):
    return operator("SOFTMAX", [x], real(*x.shape), beta=1.0)


def chain(x, *layers):
    """Each layer makes an operator from the output of the last."""
    operators = []
    for layer in layers:
        operators.append(layer(operators[-1].output if operators else x))
    return graph_of(operators)


def trials_of(graph, *inputs, is_sequence=True):
    """Judged on the samples that calibrate, which is quickest."""
    samples = Samples(
        [
            np.asarray(each, t.dtype).reshape(-1, *t.shape)
            for each, t in zip(inputs, graph.inputs, strict=True)
        ],
        is_sequence=is_sequence,
    )
    return Trials(flat_form(graph), samples, samples, has_labels=False)


def recipe_for(trials, dtype, rescales=False):
    recipe = Recipe(rescales, "useful")
    return trials.widened(recipe) if dtype == "int16" else recipe
