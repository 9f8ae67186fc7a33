"""What the stages of a pipeline are: a source that feeds the model, and decoders of its outputs."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np

from arenite_host.compiler.stage import Entries, Stage
from arenite_host.graph.graph import Array, Graph, Shape, Tensor
from arenite_host.inputs.conversion import Values
from arenite_host.inputs.tables import Table
from arenite_host.stages.findings import Findings
from arenite_host.stages.section import Section


class Trimmed(NamedTuple):
    """A model less the last layers that a stage replaces."""

    graph: Graph
    note: str
    """Tells its user what was changed."""


class PipelineStage(Stage):
    """A stage that a section of a pipeline file describes."""

    name: ClassVar[str]
    """That of its section."""

    @classmethod
    @abstractmethod
    def read(cls, section: Section, graph: Graph, source: "Source | None") -> Self:
        """`source` is the stage that feeds the model, if that is another."""

    @staticmethod
    def trim(graph: Graph) -> Trimmed | None:
        """None if it takes the model as it is."""
        return None

    @property
    def label_counts(self) -> Sequence[int]:
        """How many labels it can use, if that is not one for each of the first output's values."""
        return ()

    def with_labels(self, labels: Sequence[str]) -> Self:
        """Refuses labels, or the lack of them, that show the stage to be set wrongly."""
        return self


class Decoder(PipelineStage):
    """A stage that turns the outputs into results. Its entry and the model's method have its name."""

    @property
    def quiet_argument(self) -> int:
        """One with which its entry has only the work that it has for every frame."""
        return 0

    @property
    @abstractmethod
    def result_bytes(self) -> int:
        """The size of the buffer that its entry fills."""

    @abstractmethod
    def findings(self, outputs: Sequence[Array], labels: Sequence[str] = ()) -> Findings:
        """What the model's methods give after an inference with these outputs."""

    @abstractmethod
    def raw_results(self, outputs: Sequence[Array]) -> bytes:
        """What its entries write for the known answer."""


class Sent(NamedTuple):
    """A recording, as its device would have sent it."""

    data: bytes
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    labels: list[str] | None = None
    """One for each inference that falls due."""


def float_input(shape: Shape) -> Tensor:
    return Tensor("input", np.dtype(np.float32), shape)


class Source(PipelineStage):
    """A stage that fills the model's input from what a device sends. It adds the entry `feed`."""

    suffixes: ClassVar[tuple[str, ...]]
    """Those of the files that it reads."""

    @classmethod
    @abstractmethod
    def stand_in(cls, section: Section, model_input: Tensor | None) -> Tensor:
        """An input for it to fill, for features or recordings alone. There may be no model yet."""

    @staticmethod
    def can_turn(shape: Shape) -> bool:
        """Whether it can fill an input of this shape with its second axis last."""
        return sum(length > 1 for length in shape) == 2

    @abstractmethod
    def read_file(
        self, path: Path, columns: Sequence[str] | None, check_size: Callable[[int], None]
    ) -> Sent | Table:
        """A table is kept for `read_logs`. `check_size` refuses too many bytes to feed."""

    @abstractmethod
    def read_array(self, array: Array, origin: object) -> Sent | Table | None:
        """None unless it has the shape of frames, readings or sound."""

    def check_raw(self, data: bytes, origin: object) -> None:
        """Refuses a file of raw bytes that is plainly something else."""

    def concerns(self, recordings: Mapping[str, bytes]) -> list[str]:
        """Warnings of recordings, by name, which suggest that a key is set wrongly."""
        return []

    def read_logs(self, logs: Sequence[Table], values: Values | None) -> list[Sent]:
        """All the tables that it gave, so that they are read in one way."""
        raise NotImplementedError

    def as_drawn(self, values: Array) -> tuple[Array, bool]:
        """The model's input with a row for each moment or line of pixels, and whether it is a picture."""
        return values, False

    def lower(self, entries: Entries) -> None:
        entries.facts |= {"unit": (self.unit,), "first": (self.first,), "period": (self.period,)}
        entries.facts["needs_input"] = ()
        self.lower_feed(entries)

    @abstractmethod
    def lower_feed(self, entries: Entries) -> None: ...

    @property
    @abstractmethod
    def unit(self) -> int:
        """The bytes of one row, sample or reading."""

    @property
    @abstractmethod
    def period(self) -> int:
        """The bytes that are fed from one inference to the next."""

    @property
    @abstractmethod
    def first(self) -> int:
        """The bytes that are fed before the first inference."""

    @abstractmethod
    def typical_values(self, count: int, random: np.random.Generator) -> Array:
        """Bytes, samples or counts that the device might send, in its own type."""

    @property
    def piece(self) -> int:
        """The bytes that a recording is a multiple of."""
        return self.unit

    @property
    def hops(self) -> int:
        """How many equal pieces of work a period has."""
        return 1

    @property
    def seconds(self) -> float | None:
        """How long a period lasts, where the pipeline knows."""
        return None

    @abstractmethod
    def encode(self, values: Array) -> bytes:
        """What the device would send."""

    @abstractmethod
    def reference(self, data: bytes) -> Sequence[Array] | Array:
        """The input at each inference that falls due, from a reset. A float input gets real values."""
