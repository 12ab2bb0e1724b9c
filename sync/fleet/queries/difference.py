"""What differs between two moments."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from sync.common.core.shapes import Choices
from sync.common.listing import BadFilter, Filter, one_of
from sync.fleet.core.topology import Kind
from sync.fleet.models.fleet import Fleet
from sync.fleet.models.topology import Binding, Intervals, Membership, Scope
from sync.fleet.queries.moments import travel
from sync.kube.core.steps import Outcome

_END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class DifferenceFilter(Filter):
    since: str = ""
    until: str = ""  # now, when empty
    q: str = ""  # part of a cluster's or scope's name
    cluster: str = ""
    scope: str = ""
    project: str = ""
    kind: str = ""


class Difference(NamedTuple):
    kind: Annotated[str, Choices(Kind)]
    project: str
    cluster: str
    scope: str
    outcome: Outcome
    # What differs, for an update.
    detail: str


def difference(wanted: DifferenceFilter) -> list[Difference]:
    """The net difference: what came and went again between the two moments is left out."""
    one_of("kind", wanted.kind, list(Kind))
    since, until = travel(wanted.since, wanted.project, "since"), travel(wanted.until, wanted.project, "until")
    if since is None:
        raise BadFilter("since", "Give the earlier of the two moments.")
    if until and until < since:
        raise BadFilter("until", "This is before the first moment. Swap the two.")
    text = wanted.q.lower()
    versions = tuple(Fleet.objects.order_by("pk").values_list("version", flat=True))
    return [
        row
        for row in _known_differences(versions, since, until)
        if wanted.kind in ("", row.kind)
        and wanted.project in ("", row.project)
        and wanted.cluster in ("", row.cluster)
        and wanted.scope in ("", row.scope)
        and (text in row.cluster or text in row.scope)
    ]


@lru_cache(maxsize=4)
def _known_differences(_versions: tuple[str, ...], since: datetime, until: datetime | None) -> list[Difference]:
    return list(_differences(since, until))


def _differences(since: datetime, until: datetime | None) -> Iterator[Difference]:
    def compare(
        kind: Kind, rows: Callable[[datetime | None], Intervals[Any]], key: tuple[str, ...], *facts: str
    ) -> Iterator[Difference]:
        # Only intervals that ended or began in between can differ, so the cost follows the changes.
        ended = rows(since).filter(last_seen__range=(since, until or _END_OF_TIME))
        begun = rows(until).filter(first_seen__gt=since)
        old, new = (
            {row[: len(key)]: row[len(key) :] for row in side.values_list(*key, *facts)} for side in (ended, begun)
        )
        for name in sorted(old.keys() | new.keys()):
            subject = (name[0], "" if kind is Kind.SCOPE else name[1], "" if kind is Kind.MEMBERSHIP else name[-1])
            if name not in old or name not in new:
                yield Difference(kind, *subject, Outcome.CREATED if name in new else Outcome.DELETED, "")
            elif old[name] != new[name]:
                yield Difference(kind, *subject, Outcome.UPDATED, _describe(facts, old[name], new[name]))

    named = ("fleet_id", "name")
    yield from compare(Kind.MEMBERSHIP, Membership.objects.at, named, "labels", "state", "server", "uid")
    yield from compare(Kind.SCOPE, Scope.objects.at, named, "labels", "uid")
    yield from compare(Kind.BINDING, Binding.objects.at, ("fleet_id", "cluster", "scope"))


def _describe(facts: tuple[str, ...], before: tuple[Any, ...], after: tuple[Any, ...]) -> str:
    old, new = (_flatten(dict(zip(facts, values, strict=True))) for values in (before, after))
    changed = [name for name in sorted(old | new) if old.get(name) != new.get(name)]
    return "; ".join(f"{name}: {old.get(name, 'unset')} → {new.get(name, 'unset')}" for name in changed)


def _flatten(facts: Mapping[str, Any]) -> dict[str, str]:
    labels = {f"label {key}": value for key, value in facts["labels"].items()}
    return {name: value for name, value in facts.items() if name != "labels" and value} | labels
