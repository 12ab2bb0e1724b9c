"""Fleet size and runs over time, in steps that suit the age of the installation."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Annotated, NamedTuple
from uuid import UUID

from django.db.models import Count, Max, OuterRef, Subquery, TextField
from django.db.models.functions import Cast, Left
from django.utils import timezone

from sync.common.core.shapes import api_name
from sync.common.models import Installation
from sync.fleet.models.fleet import Fleet
from sync.fleet.models.history import Run
from sync.fleet.models.topology import Snapshot
from sync.fleet.queries.moments import history_begins

STEPS = 30
# A step's name, its length, and how much of a time's text names it. Cutting text groups far faster than SQLite's
# date functions, which Django implements in Python.
_UNITS = (("minute", timedelta(minutes=1), 16), ("hour", timedelta(hours=1), 13), ("day", timedelta(days=1), 10))


@api_name("Step")
class ActivityBucket(NamedTuple):
    start: datetime
    clusters: Annotated[int | None, "Published at its end; null before history begins"]
    runs: Annotated[dict[str, int], "By status"]


@dataclass(frozen=True)
class Activity:
    unit: str
    steps: list[ActivityBucket]


class _Records(NamedTuple):
    """By a step's name: its runs by status, and each fleet's size at its end."""

    runs: dict[str, dict[str, int]]
    sizes: dict[str, dict[str, int]]


def activity() -> Activity:
    now = timezone.now().astimezone(UTC)
    age = now - (history_begins() or now)
    unit, length, width = next((unit for unit in _UNITS if age < 4 * STEPS * unit[1]), _UNITS[-1])
    latest = now - (now - datetime(2000, 1, 1, tzinfo=UTC)) % length
    starts = [latest - length * back for back in reversed(range(STEPS))]
    # A run that began in the step before this one may still be going; earlier steps no longer change.
    settled = _settled_records(Installation.get().uid, starts[0], starts[-2], width)
    fresh = _records(starts[-2], latest + length, width)
    runs, resized = settled.runs | fresh.runs, settled.sizes | fresh.sizes

    before = Snapshot.objects.filter(fleet=OuterRef("pk"), taken_at__lt=starts[0]).order_by("-taken_at")
    sizes = dict(Fleet.objects.values_list("pk", Subquery(before.values("clusters")[:1])))
    steps = []
    for start in starts:
        name = str(start)[:width]
        sizes |= resized.get(name, {})
        known = [size for size in sizes.values() if size is not None]
        steps.append(ActivityBucket(start, sum(known) if known else None, runs.get(name, {})))
    return Activity(unit, steps)


@lru_cache(maxsize=1)
def _settled_records(_installation: UUID, start: datetime, end: datetime, width: int) -> _Records:
    return _records(start, end, width)


def _records(start: datetime, end: datetime, width: int) -> _Records:
    records = _Records({}, {})
    runs = Run.objects.filter(requested_at__gte=start, requested_at__lt=end).annotate(step=_step("requested_at", width))
    for step, status, count in runs.values_list("step", "status").annotate(Count("pk")):
        records.runs.setdefault(step, {})[status] = count
    snapshots = Snapshot.objects.annotate(step=_step("taken_at", width))
    last = snapshots.filter(taken_at__gte=start, taken_at__lt=end).values("step", "fleet").annotate(last=Max("pk"))
    for step, project, size in snapshots.filter(pk__in=last.values("last")).values_list("step", "fleet", "clusters"):
        records.sizes.setdefault(step, {})[project] = size
    return records


def _step(column: str, width: int) -> Left:
    return Left(Cast(column, TextField()), width)
