"""Small models from TensorFlow's converter, which lie beside the corpus."""

from pathlib import Path

import pytest

CASES = Path(__file__).resolve().parents[3] / "shared" / "cases"


def shared_case(name):
    if not CASES.is_dir():
        pytest.skip("the converter's models (../shared/cases) are not here")
    return CASES / name
