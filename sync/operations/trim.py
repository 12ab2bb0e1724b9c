"""Deletes what is older than the history that is kept. Any model joins in by defining `trimmable(cutoff)`."""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django_q.models import Task

from sync import config
from sync.accounts.models import OperatorAction
from sync.argo.models import Caller
from sync.fleet.models.history import Change, Run, Trimmed
from sync.fleet.models.topology import Binding, Membership, Scope, Snapshot

BATCH = 500
# Well inside a task's time limit. The next call goes on with what is left.
_BUDGET_SECONDS = 120
_CALLERS_KEPT = timedelta(days=30)
_FAILED_TASKS_KEPT = timedelta(days=7)


def trim_history() -> dict[str, int]:
    """Return how many rows of each model went."""
    now = timezone.now()
    cutoff = now - timedelta(days=config.current().history_days)
    deadline = time.monotonic() + _BUDGET_SECONDS
    # First, so that nobody rebuilds a moment from rows that are half gone.
    Trimmed.advance(cutoff)
    deleted: Counter[str] = Counter()
    for rows in (*_history(cutoff), *_leftovers(now)):
        while time.monotonic() < deadline and (batch := list(rows.order_by().values_list("pk", flat=True)[:BATCH])):
            started = time.monotonic()
            # Through `rows` again, in case one came back into use meanwhile.
            deleted.update(rows.filter(pk__in=batch).delete()[1])
            if len(batch) < BATCH:
                break
            if connection.vendor == "sqlite":
                time.sleep(time.monotonic() - started)  # it has one writer and no queue: leave a pass its turn
    return dict(deleted)


def _history(cutoff: datetime) -> Iterator[QuerySet[Any]]:
    for intervals in (Membership, Scope, Binding):
        yield intervals.objects.filter(last_seen__lte=cutoff)
    yield Change.objects.filter(at__lt=cutoff)
    yield Run.objects.filter(~Exists(Change.objects.filter(run=OuterRef("pk"))), requested_at__lt=cutoff).exclude(
        last_pass_at__gte=cutoff
    )
    # A fleet's last snapshot before the cutoff stays: it describes every moment up to the next one.
    later = Snapshot.objects.filter(fleet=OuterRef("fleet"), taken_at__gt=OuterRef("taken_at"), taken_at__lte=cutoff)
    yield Snapshot.objects.filter(Exists(later), taken_at__lt=cutoff)
    yield OperatorAction.objects.filter(at__lt=cutoff)
    for model in apps.get_models():
        if trimmable := getattr(model, "trimmable", None):
            yield trimmable(cutoff)


def _leftovers(now: datetime) -> Iterator[QuerySet[Any]]:
    yield Caller.objects.filter(last_seen__lt=now - _CALLERS_KEPT)
    yield Task.objects.filter(stopped__lt=now - _FAILED_TASKS_KEPT)
    yield Session.objects.filter(expire_date__lt=now)
