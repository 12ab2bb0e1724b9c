"""What a pass starts from, and the one transaction in which it ends."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import uuid4

from django.utils import timezone

from sync.core import answers, events
from sync.core.answers import Verdict
from sync.core.errors import FleetuiError
from sync.core.events import Event, Trouble
from sync.core.guard import Tally
from sync.core.removals import Key, Removal
from sync.core.topology import Topology
from sync.models import bulk, store
from sync.models.argo import Answer
from sync.models.fleet import Fleet, Problem
from sync.models.topology import Layer, Snapshot


class ArgoReading(NamedTuple):
    """The reading of Argo CD on which the removals' costs rest. These are fields of Fleet."""

    argo_read_at: datetime | None
    argo_namespaces: list[str]
    argo_error: str
    argo_due_at: datetime | None


@dataclass(frozen=True)
class State:
    project: str
    version: str
    observed: Topology
    published: Topology
    verdicts: Mapping[str, Verdict]
    unverified: frozenset[str]
    removals: Mapping[Key, Removal]
    recent_removals: list[Tally]
    troubles: frozenset[Trouble]
    stale_locations: Mapping[str, str]
    imported_at: datetime | None
    attempted_at: datetime | None
    polled_at: datetime | None
    reading: ArgoReading


# Reading 30,000 rows would be most of a quiet pass. A version is never reused, so this cannot go stale.
_topologies: dict[str, tuple[str, Topology, Topology, Mapping[str, Verdict]]] = {}


def load(project: str) -> State:
    fleet, _ = Fleet.objects.get_or_create(pk=project)
    cached = _topologies.get(project)
    if not cached or cached[0] != fleet.version or not fleet.version:
        verdicts = Answer.objects.filter(fleet=project).values_list("scope", *Verdict._fields)
        cached = _topologies[project] = (
            fleet.version,
            store.load_topology(project, Layer.OBSERVED),
            store.load_topology(project, Layer.PUBLISHED),
            {row[0]: Verdict(row[1], row[2], row[3], tuple(row[4])) for row in verdicts},
        )
    problems = fleet.problems.exclude(kind=Problem.Kind.REFRESH)
    return State(
        project,
        *cached,
        unverified=frozenset(fleet.unverified),
        removals=store.load_removals(project),
        recent_removals=[Tally(datetime.fromisoformat(at), *rest) for at, *rest in fleet.recent_removals],
        troubles=frozenset(Trouble(*row) for row in problems.values_list(*Trouble._fields)),
        stale_locations=fleet.stale_locations,
        imported_at=fleet.imported_at,
        attempted_at=fleet.attempted_at,
        polled_at=fleet.polled_at,
        reading=ArgoReading(*(getattr(fleet, name) for name in ArgoReading._fields)),
    )


def distrust_if_old(age: timedelta) -> None:
    """A database that was restored or left idle may lack clusters, so it gives no answer before the next pass."""
    Fleet.objects.filter(attempted_at__lt=timezone.now() - age).update(version="")


def save(before: State, after: State, error: str, now: datetime) -> tuple[Snapshot | None, list[Event]]:
    """Call it in a transaction. Returns the snapshot, if the topology changed, and the changes to answers."""
    project = before.project
    reshaped = (before.observed, before.published) != (after.observed, after.published)
    version = uuid4().hex if reshaped or before.verdicts != after.verdicts else after.version
    if not Fleet.objects.filter(pk=project, version=before.version).update(
        version=version,
        attempted_at=now,
        error=error,
        imported_at=after.imported_at,
        polled_at=after.polled_at,
        stale_locations=after.stale_locations,
        unverified=sorted(after.unverified),
        recent_removals=[(at.isoformat(), *rest) for at, *rest in after.recent_removals],
        **after.reading._asdict(),
    ):
        raise FleetuiError("Another pass changed the fleet meanwhile, so this one was dropped.")
    store.save_removals(project, before.removals, after.removals)
    bulk.delete(Problem, ["fleet", *Trouble._fields], [(project, *item) for item in before.troubles - after.troubles])
    bulk.insert(Problem, {"fleet": project, "since": now}, Trouble._fields, after.troubles - before.troubles)
    if version == before.version:
        return None, []
    store.save_topology(project, Layer.OBSERVED, before.observed, after.observed, now)
    store.save_topology(project, Layer.PUBLISHED, before.published, after.published, now)
    _topologies[project] = (version, after.observed, after.published, after.verdicts)
    return _snapshot(after, now) if reshaped else None, _save_answers(before, after, now)


def _snapshot(state: State, now: datetime) -> Snapshot:
    return Snapshot.objects.create(
        fleet_id=state.project,
        taken_at=now,
        clusters=len(state.published.clusters),
        scopes=len(state.published.scopes),
        bindings=len(state.published.bindings),
        observed_clusters=len(state.observed.clusters),
    )


def _save_answers(before: State, after: State, now: datetime) -> list[Event]:
    altered = answers.altered(before.published, after.published)
    altered |= {scope: answers.ALL for scope, new in after.verdicts.items() if new != before.verdicts.get(scope)}
    # A refresh for all that is still owed must not shrink to one for details.
    owed = set(Answer.objects.filter(fleet=after.project, refresh=answers.ALL).values_list("scope", flat=True))
    rows = [
        (*after.verdicts[scope], answers.ALL if scope in owed else whom, after.project, scope)
        for scope, whom in altered.items()
    ]
    fields, keys = [*Verdict._fields, "refresh"], ["fleet", "scope"]
    bulk.insert(Answer, {"changed_at": now}, fields + keys, [row for row in rows if row[-1] not in before.verdicts])
    bulk.update(Answer, {"changed_at": now}, fields, keys, [row for row in rows if row[-1] in before.verdicts])
    return [
        events.answer_event(scope, after.verdicts[scope], first=scope not in before.verdicts)
        for scope, whom in sorted(altered.items())
        if whom == answers.ALL
    ]
