"""CSV and TSV files of samples: which columns are values, and which are labels."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from arenite_host.errors import InputError
from arenite_host.graph.graph import Array
from arenite_host.inputs.layout import LABEL_HEADING, find_rows
from arenite_host.inputs.numbers import is_number, parse_numbers
from arenite_host.inputs.text import Row, read_text, usual_width
from arenite_host.wording import counted, some

_BOOKKEEPING = re.compile(
    r"|idx|index|row|time|time ?stamp.*|unnamed.*|file([ _]?(name|path))?"
    r"|time[ _]?(\(.*\)|\[.*\]|[mun\u00b5]?s(ec(ond)?s?)?)",
    re.I,
)
_DOUBTFUL = re.compile(r"id|sample|t|time\b.*|time_.*|file.*", re.I)
"""Bookkeeping, or a temperature, a motor's current, a sample of sound or a time of flight."""


@dataclass
class Table:
    values: Array
    labels: list[str] | None = None
    notes: list[str] = field(default_factory=list)


def _header(above: list[Row], width: int) -> list[str] | None:
    """The last row that is wide enough, unless that is a row of units under the names."""
    *earlier, last = [None, *(row.cells for row in above if len(row.cells) >= width)]
    names = earlier[-1] if earlier else None
    if (
        names
        and all(names[:width])
        and any(_BOOKKEEPING.fullmatch(x) or LABEL_HEADING.fullmatch(x) for x in names)
    ):
        return names
    return last


def read_table(path: Path, widths: list[int], may_take_time: bool = True) -> Table:
    """`widths` are the numbers of values that a row may hold, the likeliest first.

    With `may_take_time`, a column of times or row numbers is a value if the row is too short without it.
    """
    above, data = find_rows(path, read_text(path), widths[0])
    width = max(len(row.cells) for row in data)
    header = _header(above, width)
    if header:
        data = [Row(row.line, (row.cells + [""] * width)[:width]) for row in data if row.cells != header]
        header = [cell.removeprefix("#").strip() for cell in header]
    elif any(len(row.cells) != width for row in data):
        raise _ragged(path, data)
    columns, label_column = _choose_columns(path, header, data, widths, may_take_time)
    table = Table(parse_numbers(path, data, columns))
    if above:
        table.notes.append(f"took {counted(len(above), 'line')} above the numbers as a title or header")
    if width == 1 and any("," in row.cells[0] and "." not in row.cells[0] for row in data):
        table.notes.append("took the commas as decimal marks, not as separators")
    if header and len(columns) > 1:
        table.notes.append(
            f"read the columns in the file's order ({some((header[at] for at in columns), 4)})"
        )
    if label_column is not None:
        table.labels = [row.cells[label_column] for row in data]
        table.notes.append(f"took column {label_column + 1} as the labels")
    if unused := sorted(set(range(width)) - {*columns, label_column}):
        named = (f"{at + 1} ({header[at]})" if header and header[at] else at + 1 for at in unused)
        table.notes.append(f"left out column {some(named)}")
    return table


def _ragged(path: Path, data: list[Row]) -> InputError:
    width = usual_width(data)
    odd = next(row for row in data if len(row.cells) != width)
    return InputError(
        f"{path}, line {odd.line} has {counted(len(odd.cells), 'cell')} (the first is {odd.cells[0][:40]!r}) "
        f"but other rows have {width}. Every row below the header must be a whole sample."
    )


def _choose_columns(
    path: Path, header: list[str] | None, data: list[Row], widths: list[int], may_take_time: bool
) -> tuple[list[int], int | None]:
    """The columns of values, and that of labels."""
    columns = [each for each in range(len(data[0].cells)) if any(row.cells[each] for row in data)]
    labels = [each for each in columns if header and LABEL_HEADING.fullmatch(header[each])]
    has_gap = header is not None and any(name for at, name in enumerate(header) if at not in columns)
    if len(columns) != widths[0] or has_gap or not may_take_time:
        if header:
            columns = [each for each in columns if not _BOOKKEEPING.fullmatch(header[each])]
        words = [each for each in columns if not any(is_number(row.cells[each]) for row in data)]
        columns = [each for each in columns if each not in words]
        if header:
            words = [each for each in words if not _DOUBTFUL.fullmatch(header[each])]
            values = [each for each in columns if each not in labels]
            unneeded = _unneeded(path, header, data, values, widths)
            columns = [each for each in columns if each not in unneeded]
        labels = labels or words
    if len(labels) > 1:
        raise InputError(
            f"{path}: any of columns {some(each + 1 for each in labels)} could be the labels. "
            "Keep one of them, under the heading 'label'."
        )
    columns = [each for each in columns if each not in labels]
    if len(columns) not in widths:
        hint = " If one column is the label or a row number, head it 'label' or 'index'."
        raise InputError(
            f"{path} has {counted(len(columns), 'value')} in a row, but a sample of this model has "
            f"{widths[0]:,}.{hint if len(columns) > widths[0] else ''}"
        )
    return columns, labels[0] if labels else None


def _unneeded(
    path: Path, header: list[str], data: list[Row], columns: list[int], widths: list[int]
) -> list[int]:
    """The fewest columns of doubtful heading without which a row fits the model."""
    doubtful = [each for each in columns if _DOUBTFUL.fullmatch(header[each])]
    clocks = [each for each in doubtful if _ticks(data, each)]
    # A capital T that does not tick is a temperature.
    others = [each for each in doubtful if each not in clocks and header[each] != "T"]
    left = len(columns) - len(clocks)
    if clocks and left in widths and len(columns) in widths:
        unclear = clocks
    else:
        surplus = next((count for count in range(len(others) + 1) if left - count in widths), len(others))
        if surplus in (0, len(others)):
            return clocks + others[:surplus]
        unclear = others
    raise InputError(
        f"{path}: {some(repr(header[each]) for each in unclear)} could be a value, or only a time or a "
        "number for the row. Head such a column 'time' or 'index', and give a value any other name."
    )


def _ticks(data: list[Row], column: int) -> bool:
    """Whether it rises in nearly even steps, but for a few gaps and new starts."""
    try:
        steps = np.diff([float(row.cells[column].replace(",", ".")) for row in data])
    except ValueError:
        return False
    usual = np.median(steps) if steps.size else 1
    return bool(usual > 0 and np.sum(np.abs(steps - usual) > usual / 2) <= len(steps) / 4)
