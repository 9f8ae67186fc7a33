"""The files of samples in a folder and below it."""

import re
from collections.abc import Iterator
from pathlib import Path

from arenite_host.errors import InputError
from arenite_host.inputs.files import SUFFIXES
from arenite_host.wording import some

_NOT_SAMPLES = re.compile(r"(readme|licen[cs]e|labels|classes|notes?)\.(txt|csv)", re.I)
_LITTER = re.compile(r"\..*|__MACOSX|thumbs\.db|desktop\.ini", re.I | re.S)
"""What file managers leave behind."""


def files_in(folder: Path, warnings: list[str]) -> list[Path]:
    """In the order that people number them. Links are followed."""
    visible = list(_walk(folder, (folder.resolve(),), warnings))
    files = [
        path for path in visible if path.suffix.lower() in SUFFIXES and not _NOT_SAMPLES.fullmatch(path.name)
    ]
    if not files:
        raise InputError(f"{folder} holds no samples. Their names must end in: {' '.join(SUFFIXES)}")
    if others := sorted(set(visible) - set(files)):
        warnings.append(f"passed over {some((path.name for path in others), 3)} in {folder}: not samples.")
    return files


def _natural(path: Path) -> list[str | int]:
    return [int(each) if at % 2 else each for at, each in enumerate(re.split(r"([0-9]+)", path.name.lower()))]


def _walk(folder: Path, above: tuple[Path, ...], warnings: list[str]) -> Iterator[Path]:
    for path in sorted(sorted(folder.iterdir()), key=_natural):
        if _LITTER.fullmatch(path.name):
            continue
        if not path.exists():
            raise InputError(f"{path} is a link to {path.readlink()}, which is not there. Mend or remove it.")
        if not path.is_dir():
            yield path
        elif any(each.is_relative_to(path.resolve()) for each in above):
            warnings.append(f"passed over {path}: it is a link to a folder that holds it.")
        else:
            yield from _walk(path, (*above, path.resolve()), warnings)
