"""Skips, saying so, a test that stops for want of something that this machine cannot have."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from benchmarks.corpus import CORPUS, SOURCES


def absence_behind(error):
    text = str(error)
    if "TFLite Micro is not installed" in text or getattr(error, "name", None) == "tflite_micro":
        return None if find_spec("tflite_micro") else "tflite-micro has wheels only for Linux on x86-64"
    if not os.environ.get("ARENITE_REQUIRE_CORPUS"):
        for name in re.findall(re.escape(f"{CORPUS}/") + r"([\w./-]*\w)", text):
            if name not in SOURCES and not Path(CORPUS, name).exists():
                return f"`make corpus` cannot download {name}"
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except Exception as error:
        if reason := absence_behind(error):
            pytest.skip(reason)
        raise


pytest_runtest_setup = pytest_runtest_call
