"""The compiler, from end to end."""

from collections.abc import Sequence

from arenite_host.compiler.budget import Limits
from arenite_host.compiler.compilation import Compilation
from arenite_host.compiler.compiled import CompiledModel, Weights
from arenite_host.compiler.planning.planner import Watch
from arenite_host.compiler.search import fastest_within
from arenite_host.graph.graph import Graph
from arenite_host.program.target import Target


def watch_for(trace: bool, profile: bool) -> Watch:
    return "tensors" if trace else "layers" if profile else "nothing"


def compile_model(
    graph: Graph,
    target: Target,
    *,
    weights: Weights = "resident",
    ram: int | None = None,
    labels: Sequence[str] = (),
    trace: bool = False,
    profile: bool = False,
) -> CompiledModel:
    """The fastest plan within `ram`, or without that a frugal one.

    With `profile`, steps end where layers do. With `trace` they also end where a tensor can be read,
    and no channels are pruned.
    """
    compilation = Compilation(graph, target, labels, watch_for(trace, profile))
    return fastest_within(compilation, Limits(ram, spend=True), [weights])
