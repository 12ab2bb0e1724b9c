"""What a check of the set-up found."""

from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"  # something optional is missing, or could not be checked
    FAILED = "failed"


@dataclass(frozen=True)
class Finding:
    check: str
    status: Level
    message: str
    # A shell command. Words in capitals are for the operator to fill in.
    fix: str = ""


def passed(check: str, message: str) -> Finding:
    return Finding(check, Level.OK, message)


def note(check: str, message: str, fix: str = "") -> Finding:
    return Finding(check, Level.NOTE, message, fix)


def failure(check: str, message: str, fix: str, *, required: bool = True) -> Finding:
    return Finding(check, Level.FAILED if required else Level.NOTE, message, fix)
