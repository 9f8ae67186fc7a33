"""Where the public models and inputs are, and the figures that ours are compared with."""

import json
from pathlib import Path
from typing import Any

_HERE = Path(__file__).resolve().parent
DOWNLOADS = _HERE.parent / "corpus"
"""What `make corpus` fills."""
_WHOLE = _HERE.parents[1] / "shared" / "corpus"
CORPUS = _WHOLE if _WHOLE.is_dir() else DOWNLOADS
"""A corpus beside the clone also has the operator cases and a few inputs that cannot be downloaded."""

SOURCES: dict[str, dict[str, Any]] = json.loads((_HERE / "corpus.json").read_text())
"""By its path in the corpus: where each file comes from, its licence and its checksum."""


def baseline(library: str) -> dict[str, Any]:
    """`cmsis-nn` or `esp-nn`: its figures by model and core, and under `method` how they were measured."""
    figures: dict[str, Any] = json.loads((_HERE / "baselines" / f"{library}.json").read_text())
    return figures
