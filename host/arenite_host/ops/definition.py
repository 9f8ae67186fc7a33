"""What Arenite knows about one kind of operator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from arenite_host.graph.graph import Operator, Shape
from arenite_host.ops.lowering import Lowering

Lower = Callable[[Operator, Lowering], None]


@dataclass(frozen=True)
class Rule:
    """A condition that an operator must meet. Refusals and the operator page both quote it."""

    allowed: str
    """Such as "the axis is within the input's rank"."""
    find: Callable[[Operator], str | None]
    """What was found instead, naming the tensor, or None if the rule holds."""
    fix: str = "Export the model again with a current TFLite converter."


@dataclass(frozen=True)
class Definition:
    kind: str
    signatures: Sequence[str]
    """The types that run, such as "int8, int8, int32? -> int8".

    `a|b` is either, `?` may be left out, `...` repeats the type before it, `any` is any type,
    and `T` is one type throughout: any, or one of those in a prefix such as "T=int8|int16: T, T -> T".
    """
    evaluate: Callable[..., Any] | None
    """For the compiler's tables and constants: `evaluate(op, *inputs)` gives the output array, or a list of
    them. None if only a board computes it. The oracle has its own, in `arenite_host.reference`.
    """
    lower: Lower
    rules: Sequence[Rule] = ()
    """Checked once the types match. A rule may rely on those before it."""
    shapes: Callable[[Operator], Sequence[Shape]] | None = None
    """The output shapes that follow from the inputs. By default it is evaluated on zeros."""
    macs: Callable[[Operator], int] | None = None
    is_pointwise: bool = False
    """Each output element depends only on the input elements in the same place, so a table can do it."""
    is_stateful: bool = False
    """It keeps state, or runs subgraphs."""
    is_internal: bool = False
    """The compiler makes it, and no model file holds it."""
    note: str = ""
    """For the operator page."""
    departure: str = ""
    """Where it differs from TFLite Micro on purpose. The operator page and `diff` both quote it."""
