"""CSV and TSV files of samples: which columns are values, and which are labels."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from arenite_host.errors import InputError
from arenite_host.graph.graph import Array
from arenite_host.inputs.layout import LABEL_HEADING, find_rows
from arenite_host.inputs.numbers import is_number, parse_numbers
from arenite_host.inputs.text import Row, read_text, usual_width
from arenite_host.wording import counted, some

_BOOKKEEPING = re.compile(r"|id|idx|index|row|sample|t|time\b.*|time_.*|timestamp.*|unnamed.*|file.*", re.I)


@dataclass
class Table:
    values: Array
    labels: list[str] | None = None
    notes: list[str] = field(default_factory=list)


def read_table(path: Path, widths: list[int]) -> Table:
    """`widths` are the numbers of values that a row may hold, the likeliest first."""
    above, data = find_rows(path, read_text(path), widths[0])
    width = max(len(row.cells) for row in data)
    header = next((row.cells for row in reversed(above) if len(row.cells) >= width), None)
    if header:
        data = [Row(row.line, (row.cells + [""] * width)[:width]) for row in data if row.cells != header]
        header = [cell.removeprefix("#").strip() for cell in header]
    elif any(len(row.cells) != width for row in data):
        raise _ragged(path, data)
    columns, label_column = _choose_columns(path, header, data, widths)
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
        table.notes.append(f"left out column {some(column + 1 for column in unused)}")
    return table


def _ragged(path: Path, data: list[Row]) -> InputError:
    width = usual_width(data)
    odd = next(row for row in data if len(row.cells) != width)
    return InputError(
        f"{path}, line {odd.line} has {counted(len(odd.cells), 'cell')} (the first is {odd.cells[0][:40]!r}) "
        f"but other rows have {width}. Every row below the header must be a whole sample."
    )


def _choose_columns(
    path: Path, header: list[str] | None, data: list[Row], widths: list[int]
) -> tuple[list[int], int | None]:
    """The columns of values, and that of labels."""
    columns = [each for each in range(len(data[0].cells)) if any(row.cells[each] for row in data)]
    labels = [each for each in columns if header and LABEL_HEADING.fullmatch(header[each])]
    if len(columns) != widths[0]:
        if header:
            columns = [each for each in columns if not _BOOKKEEPING.fullmatch(header[each])]
        words = [each for each in columns if not any(is_number(row.cells[each]) for row in data)]
        labels = labels or words
        columns = [each for each in columns if each not in words]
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
