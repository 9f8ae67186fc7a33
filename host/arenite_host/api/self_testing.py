"""Puts the known answer in an image, for `model.self_test()`."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from arenite.self_test import PALETTE
from arenite_host.compiler.extension import Entries, Extension, extended
from arenite_host.errors import AreniteError
from arenite_host.graph.graph import Graph
from arenite_host.inputs.model_file import ModelFile
from arenite_host.program.memory import Access, Buffer


@dataclass(frozen=True)
class _KnownAnswer(Extension):
    model: ModelFile
    """As it was read, so that the answer owes nothing to the compiler."""

    def lower(self, entries: Entries) -> None:
        from arenite_host.api.known_answer import known_answer  # A cached model does without the oracle.

        try:
            inputs, outputs = known_answer(self.model)
        except AreniteError:  # It may still run on its user's inputs.
            return
        known: list[int | Access] = [zlib.crc32(b"".join(each.tobytes() for each in outputs))]
        for each in inputs:
            known += [each.itemsize, *np.resize(each.ravel()[:PALETTE], PALETTE).view("<i4").tolist()]
        buffers = dict.fromkeys(access.memory for access in entries.ctx.places.values())
        state = [Access(each, 0, each.size) for each in buffers if isinstance(each, Buffer) and each.is_state]
        entries.facts["known"] = (*known, *state)


def with_known_answer(graph: Graph, model: ModelFile) -> Graph:
    """It comes after the other extensions, whose state it must know of."""
    return extended(graph, _KnownAnswer(replace(model, path=Path(), labels=())))
