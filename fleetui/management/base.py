"""What every command shares: migration, `-o json`, and the audit trail's actor and reason."""

import getpass
import json
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.core.management import BaseCommand
from django.core.serializers.json import DjangoJSONEncoder
from django.db import OperationalError

from sync.common.core.errors import FleetuiError, Refused
from sync.common.core.shapes import as_data
from sync.common.core.wording import printable, stamp
from sync.database import ensure_migrated


class Command(BaseCommand):
    """Subclasses write `handle`, call `emit` once, and raise FleetuiError to fail."""

    requires_system_checks = []
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--traceback",
        "--verbosity",
        "--version",
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        self.as_json = options.get("output") == "json"
        try:
            ensure_migrated()
            return super().execute(*args, **options)
        except OperationalError as error:
            cause = str(error).partition("\n")[0]
            raise FleetuiError(f"The database is not available: {cause}. Check DATABASE_URL.") from error

    def emit(self, data: object, text: str) -> None:
        """`data` may hold the queries' own types, which are written as the API writes them."""
        self.stdout.write(
            json.dumps(as_data(data), cls=DjangoJSONEncoder, indent=2) if self.as_json else printable(text)
        )

    def confirm(self, warning: Refused, *, may_ask: bool = True) -> None:
        """Return only if the person at the terminal says yes."""
        if not (may_ask and sys.stdin.isatty()) or self.as_json:
            raise Refused(f"{warning} Nothing was changed. Add --yes if that is meant.") from None
        if input(f"{warning} Go ahead? [y/N] ").strip().lower() not in ("y", "yes"):
            raise Refused("Nothing was changed.") from None


def add_verb(verbs: Any, word: str, purpose: str, *, changes: bool = True) -> ArgumentParser:
    """`verbs` is what `add_subparsers` returns."""
    parser: ArgumentParser = verbs.add_parser(word, help=purpose, description=purpose)
    add_output(parser)
    if changes:
        add_reason(parser)
    return parser


def add_timeout(parser: ArgumentParser) -> None:
    patience = "give up after so long without progress (60)"
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help=patience)


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", choices=["text", "json"], default="text", help="output format")


def add_reason(parser: ArgumentParser) -> None:
    parser.add_argument("--reason", default="", help="why, for the audit trail")


def actor() -> str:
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return "cli"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns that are never cut or wrapped, so that the output can be searched."""
    lines = [[heading.upper() for heading in headings], *([_printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _printable(cell: object) -> str:
    if isinstance(cell, datetime):
        return stamp(cell)
    text = str(cell)
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)
