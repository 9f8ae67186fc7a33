"""Small pieces of the messages that users read."""

from collections.abc import Iterable, Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def shape_text(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def some(items: Iterable[object], limit: int = 8) -> str:
    """A list that stays short however many items there are."""
    texts = [str(item) for item in items]
    return ", ".join(texts[:limit]) + (f" and {len(texts) - limit:,} more" if len(texts) > limit else "")


def printable(text: str) -> str:
    """Names come from users' files: their control characters must not reach a terminal or an XML file."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)


def duration_text(microseconds: float) -> str:
    for unit, size in (("s", 1e6), ("ms", 1e3)):
        if microseconds >= size * 0.9995:
            return f"{microseconds / size:.3g} {unit}"
    return f"{microseconds:.3g} us"
