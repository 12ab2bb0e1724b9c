from argparse import Action, ArgumentParser, Namespace, _ActionsContainer
from typing import Any

from sync.common.core.errors import Refused


class Once(Action):
    """An option that would lose its first value if given twice, or mean "any" if given empty."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, value: Any, option: str | None = None) -> None:
        if getattr(namespace, self.dest):
            raise Refused(f"{option} is given twice. Keep one.")
        if not value.strip():
            raise Refused(f"The value of {self.option_strings[-1]} is empty.")
        if not value.isprintable():
            raise Refused(f"The value of {option} is not plain text.")
        setattr(namespace, self.dest, value)


def add_once(parser: _ActionsContainer, *flags: str, **options: Any) -> None:
    parser.add_argument(*flags, action=Once, default="", **options)
