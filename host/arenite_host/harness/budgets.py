"""Holds a case to its budgets, and to an earlier run."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from arenite_host.api.judging import Diff, listed
from arenite_host.api.run import INSTRUCTIONS_A_TICK
from arenite_host.errors import InputError
from arenite_host.harness.results import CaseResult
from arenite_host.harness.suite_file import Case, board_key
from arenite_host.inputs.text import read_text
from arenite_host.toml_file import is_number

_FIGURES = "time_us", "instructions", "ram_bytes", "accuracy"
_TICKS = {"time_us": 1, "instructions": INSTRUCTIONS_A_TICK}
"""Two readings of the same work may be a tick of the board's clock apart."""


def missed_budgets(case: Case, result: CaseResult, report: Diff) -> Iterator[str]:
    run, found = report.run, report.detection
    costs = {
        "max_time_ms": (None if result.on_sim else run.time_us / 1000, "an inference takes {:.4g} ms", "g"),
        "max_instructions": (run.instructions, "it takes {:,} instructions", ","),
        "max_ram_bytes": (max(run.ram_bytes, run.heap_held or 0), "the model holds {:,} bytes", ","),
    }
    for key, (cost, text, style) in costs.items():
        if cost is not None and (most := case.budget(key, result.board)) is not None and cost > most:
            yield f"{text.format(cost)}, but {key} is {most:{style}}"
    counts = f" ({score.correct:,} of {score.total:,})" if (score := report.board_accuracy) else ""
    shares = {
        "min_accuracy": ("mAP" if found else "accuracy", report.accuracy),
        "min_precision": ("precision", found.precision if found else None),
        "min_recall": ("recall", found.recall if found else None),
    }
    missed = [
        f"the {name} is {share:.4g}{counts}, but {key} is {getattr(case, key):g}"
        for key, (name, share) in shares.items()
        if share is not None and share < (getattr(case, key) or 0)
    ]
    yield from missed + (listed(report.mistakes) if missed else [])


class Baseline:
    """What `test --json` printed for an earlier run."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._earlier: dict[tuple[str, str], dict[str, Any]] = {
                (each["case"], board_key(each["board"])): {
                    key: each[key] for key in _FIGURES if is_number(each.get(key))
                }
                for each in json.loads(read_text(path))["results"]
            }
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise InputError(
                f"{path} holds no results. Make it with: arenite test SUITE --json > {path.name}"
            ) from error

    def compare(self, case: Case, result: CaseResult, report: Diff) -> list[str]:
        """Notes the changes in the result, and gives those that are past their margins."""
        if not (earlier := self._earlier.get((result.case, board_key(result.board)))):
            result.warnings.append(f"{self._path} has no figures for this case on this board.")
            return []
        clock = "instructions" if result.instructions and "instructions" in earlier else "time_us"
        costs = {"ram": ("ram_bytes", case.ram_margin)} | (
            {} if result.on_sim else {"time": (clock, case.time_margin)}
        )
        worse = []
        for name, (key, margin) in costs.items():
            if earlier.get(key):
                result.changes[name] = change = (now := getattr(result, key)) / earlier[key] - 1
                if change > margin + 1e-9 and now - earlier[key] > _TICKS.get(key, 0):
                    worse.append(
                        f"{key} went from {earlier[key]:,.0f} to {now:,.0f}, which is {change:.1%} worse "
                        f"than the baseline; {name}_margin is {margin:g}"
                    )
        if "accuracy" in earlier:
            result.changes["accuracy"] = change = (result.accuracy or 0) - earlier["accuracy"]
            if -change > case.accuracy_margin + 1e-9:
                now = "unknown" if result.accuracy is None else f"{result.accuracy:.1%}"
                worse.append(f"the accuracy is {now}, and the baseline's was {earlier['accuracy']:.1%}")
                worse += listed(report.mistakes)
        return worse
