"""CSV in which users' text stays text."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence


class _Echo:
    def write(self, line: str) -> str:
        return line


def csv_lines(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    writer = csv.writer(_Echo())
    return (writer.writerow(map(_cell, row)) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, Mapping):
        value = [f"{key}={item}" for key, item in sorted(value.items())]
    if isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    # A spreadsheet would run text that starts like a formula.
    formula = isinstance(value, str) and (value.lstrip().startswith(("=", "+", "-", "@")) or value[:1] in ("\t", "\r"))
    return f"'{value}" if formula else value
