"""Google's own team access: a scope's fleet namespaces and RBAC role bindings, as the Fleet API lists them."""

import re
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from sync.access.core.terms import SubjectKind
from sync.common.core.errors import FleetuiError
from sync.common.core.intervals import POLLS_PER_TEAM_READ

# The job runs once in so many polls, and reads each scope once in so many of its runs.
RUNS_PER_ROUND = 30


class TeamKind(StrEnum):
    """Each is also its collection in a resource's name."""

    NAMESPACE = "namespaces"
    ROLE = "rbacrolebindings"


class TeamItem(NamedTuple):
    kind: str
    name: str
    uid: str
    subject_kind: str = ""
    subject: str = ""
    role: str = ""


def round_length(poll_seconds: float) -> timedelta:
    return timedelta(seconds=poll_seconds * POLLS_PER_TEAM_READ * RUNS_PER_ROUND)


def max_read_gap(poll_seconds: float) -> timedelta:
    """A scope that goes unread for longer has a gap in its history."""
    return 3 * round_length(poll_seconds)


def read_entry(kind: TeamKind, item: Any) -> tuple[TeamItem, datetime | None]:
    """The entry, and when Google says that it last changed."""
    try:
        name = re.fullmatch(rf"projects/[^/]+/locations/global/(?:scopes/[^/]+/)?{kind}/([^/]+)", item["name"])[1]  # type: ignore[index]
        entry = TeamItem(kind.value, name, item.get("uid", ""))
        if kind is TeamKind.ROLE:
            [who] = [each.value for each in (SubjectKind.USER, SubjectKind.GROUP) if item.get(each.value)]
            role = item["role"].get("customRole") or item["role"]["predefinedRole"]
            entry = entry._replace(subject_kind=who, subject=item[who], role=role)
        stamp = item.get("updateTime") or item.get("createTime")
        changed_at = datetime.fromisoformat(stamp) if stamp else None
        if not "".join(entry).isprintable() or (changed_at and not changed_at.tzinfo):
            raise ValueError(item)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise FleetuiError(f"Google's list of {kind} has an entry that cannot be read.") from None
    return entry, changed_at
