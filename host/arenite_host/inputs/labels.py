"""Files of labels: the names of a model's classes, or the class of each sample."""

import json
import re
from pathlib import Path

from arenite_host.errors import InputError
from arenite_host.inputs.arrays import read_npy
from arenite_host.inputs.layout import LABEL_HEADING
from arenite_host.inputs.text import Row, read_text, split_rows, usual_width
from arenite_host.wording import counted

_NUMBERED = re.compile(r"([0-9]+)(?:\s*[:.)=]\s+|[:=]|\s+)(\S.*)")
_HEADING = re.compile(rf"{LABEL_HEADING.pattern}|names?|display[ _]name", re.I)


def read_labels(path: Path, expected: int, what: str) -> list[str]:
    """`expected` labels: one a line (numbered or not), all on one line, a column, a JSON list or an array."""
    if path.suffix.lower() == ".npy":
        labels = labels_of_array(read_npy(path).tolist())
    elif path.suffix.lower() == ".json":
        labels = _from_json(path)
    else:
        labels = _from_text(path, expected)
    if len(labels) != expected:
        raise InputError(f"{path} has {counted(len(labels), 'label')}, but there are {expected:,} {what}.")
    return labels


def labels_of_array(items: object) -> list[str]:
    """Each item is a name, a number, or a one-hot row."""

    def label(item: object) -> str:
        if isinstance(item, list) and item:
            return label(item[0]) if len(item) == 1 else str(item.index(max(item)))
        if isinstance(item, bytes):
            return item.decode(errors="replace")
        return str(int(item) if isinstance(item, float | bool) and float(item).is_integer() else item)

    return [label(item) for item in (items if isinstance(items, list) else [items])]


def _from_json(path: Path) -> list[str]:
    try:
        found = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}.") from error
    if isinstance(found, dict):
        pairs = [(str(key), str(value)) for key, value in found.items()]
        found = _in_order(pairs) or _in_order([(value, key) for key, value in pairs])
    if not isinstance(found, list) or not all(isinstance(each, str | int) for each in found):
        raise InputError(f"{path} must hold a list of labels, or an object that pairs them with 0, 1, 2...")
    return labels_of_array(found)


def _from_text(path: Path, expected: int) -> list[str]:
    text = read_text(path)
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if len(lines) == expected and all(len(line) == 1 for line in lines):
        return lines  # Characters, among which a quote or a comma is just a class.
    text = re.sub(r"(?m)^# .*", "", text)
    rows = split_rows(path, text, "\t")
    for separator in ";,":
        # A name may hold a comma, so a file is a table only if its rows agree that it is.
        split = split_rows(path, text, separator)
        ragged = {len(row.cells) for row in split[-expected:]} != {usual_width(split)}
        if usual_width(rows) == 1 and not ragged and len(split) <= len(rows):
            rows = split
    if rows and len(rows) < expected == len(rows[-1].cells):
        return rows[-1].cells
    column = None
    for at, row in enumerate(rows[: max(len(rows) - expected, 0)]):
        headed = [index for index, cell in enumerate(row.cells) if _HEADING.fullmatch(cell.rstrip(":"))]
        if headed:
            rows, column = rows[at + 1 :], headed[-1]
            break
    return _column(path, rows, column)


def _column(path: Path, rows: list[Row], column: int | None) -> list[str]:
    if usual_width(rows) == 1:
        names = [row.cells[0] for row in rows]
        numbered = [match for name in names if (match := _NUMBERED.fullmatch(name))]
        pairs = [(match[1], match[2]) for match in numbered]
        return (_in_order(pairs) if len(pairs) == len(names) else None) or names
    for row in rows:
        if len(row.cells) <= (column or 0):
            raise InputError(f"{path}, line {row.line} has no label.")
    if ordered := _in_order([(row.cells[0], row.cells[-1 if column is None else column]) for row in rows]):
        return ordered
    if rows and column is None:
        raise InputError(f"{path} has several columns. Give the one with the labels the heading 'label'.")
    return [row.cells[column or 0] for row in rows]


def _in_order(pairs: list[tuple[str, str]]) -> list[str] | None:
    """The names by their numbers, if those count from 0 or 1 without a gap."""
    by_number = {int(number): name for number, name in pairs if number.isdecimal()}
    first = min(by_number, default=0)
    if first > 1 or sorted(by_number) != list(range(first, first + len(pairs))):
        return None
    return [by_number[number] for number in sorted(by_number)]
