"""How counts, lists and times read, in pages, messages and the terminal alike."""

from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

NAMED = 5


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], total: int = 0, separator: str = ", ") -> str:
    """The first few, and how many more. `total` is for names that are already cut short."""
    more = (total or len(names)) - len(names[:NAMED])
    return separator.join(names[:NAMED]) + (f" and {more:,} more" if more else "")


def stamp(moment: datetime, zone: tzinfo = UTC) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"


def printable(text: str) -> str:
    """With control characters spelt out, so that others' text cannot steer a terminal."""
    return "\n".join(line if line.isprintable() else repr(line)[1:-1] for line in text.split("\n"))
