"""Numbers as spreadsheets write them, with a decimal point or a decimal comma."""

import re
from pathlib import Path

import numpy as np

from arenite_host.errors import InputError
from arenite_host.graph.graph import Array
from arenite_host.inputs.text import Row


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:[{thousands}][0-9]{{3}})+|[0-9]+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?")


_WITH_POINT = _pattern(".", ",")
_WITH_COMMA = _pattern(",", ".")
_SPELLING = str.maketrans({"\u2212": "-", "\u00a0": "", "\u202f": "", "'": "", "\u2019": ""})
_WORDS = {"true": "1", "false": "0"}


def _tidy(cell: str) -> str:
    return _WORDS.get(cell.lower()) or cell.translate(_SPELLING)


def is_number(cell: str) -> bool:
    cell = _tidy(cell)
    return bool(_WITH_POINT.fullmatch(cell) or _WITH_COMMA.fullmatch(cell))


def parse_numbers(path: Path, rows: list[Row], columns: list[int]) -> Array:
    """These columns as int64 if they can be, or else float64. One decimal mark serves a whole file."""
    cells = [[row.cells[column] for column in columns] for row in rows]
    for dtype in (np.int64, np.float64):
        try:
            values = np.array(cells, dtype)
        except (ValueError, OverflowError):
            continue
        if np.isfinite(values).all():
            return values
    spelled = [(row.line, column, _tidy(row.cells[column])) for row in rows for column in columns]
    for line, column, cell in spelled:
        if not is_number(cell):
            found = repr(cell[:40]) if cell else "an empty cell"
            raise InputError(
                f"{path}, line {line}, column {column + 1}: found {found} where a number belongs."
            )
    thousands, decimal = (".", ",") if _has_decimal_commas(path, spelled) else (",", ".")
    plain = [cell.replace(thousands, "").replace(decimal, ".") for _, _, cell in spelled]
    return np.array(plain, np.float64).reshape(len(rows), len(columns))


def _has_decimal_commas(path: Path, spelled: list[tuple[int, int, str]]) -> bool:
    comma = next(((line, cell) for line, _, cell in spelled if not _WITH_POINT.fullmatch(cell)), None)
    point = next(((line, cell) for line, _, cell in spelled if not _WITH_COMMA.fullmatch(cell)), None)
    if comma and point:
        raise InputError(
            f"{path}: line {comma[0]} has a decimal comma ({comma[1]}) but line {point[0]} has a decimal "
            f"point ({point[1]}). Use one of them throughout."
        )
    either = next(((line, cell) for line, _, cell in spelled if "," in cell), None)
    if either and not comma and not point:
        raise InputError(
            f"{path}, line {either[0]}: the comma in {either[1]} could mark decimals or thousands. "
            "Save the numbers with a decimal point and without thousands separators."
        )
    return comma is not None
