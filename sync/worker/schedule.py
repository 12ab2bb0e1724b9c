"""Periodic work as django-q2 tasks. Its own scheduler ticks only every 30 s, and lets one task run twice at once."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import InterfaceError, OperationalError, connection
from django.utils import timezone
from django.utils.module_loading import import_string

from sync import config
from sync.common.core.intervals import POLLS_PER_TEAM_READ
from sync.config import Config
from sync.fleet.models.fleet import Fleet
from sync.locks import lock
from sync.worker.models import Job
from sync.worker.queue import CHORES, PASSES, enqueue

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Periodic:
    name: str
    function: str
    seconds: Callable[[Config], float]
    per_fleet: bool = False
    queue: str = CHORES

    def job(self, project: str = "") -> str:
        return Job.name_of(self.name, project)


PASS = Periodic(Job.PASS, "sync.guard.passes.scheduled_pass", lambda c: c.poll_seconds, per_fleet=True, queue=PASSES)
ARGO_CACHE = Periodic(Job.ARGO_CACHE, "sync.argo.cache.update_cache", lambda c: c.poll_seconds * 24)
PERIODIC = {
    periodic.name: periodic
    for periodic in (
        PASS,
        ARGO_CACHE,
        Periodic("trim", "sync.operations.trim.trim_history", lambda _: 3_600),
        Periodic(
            "announce", "sync.operations.announce.announce", lambda c: c.poll_seconds * 3 if c.webhook_url else 3_600
        ),
        Periodic("sources", "sync.bundles.agents.sources.watch", lambda c: c.poll_seconds * 2),
        Periodic("abandoned", "sync.access.grants.resume_abandoned", lambda c: c.poll_seconds * 12),
        Periodic(
            "team-access",
            "sync.access.team.poll_team_access",
            lambda c: c.poll_seconds * POLLS_PER_TEAM_READ,
            per_fleet=True,
        ),
    )
}

# How long a task may wait in its queue before it is queued again. A chore may have to wait behind a slow one.
_LEASES = {PASSES: timedelta(seconds=3), CHORES: timedelta(seconds=15)}


def register() -> list[str]:
    """Make every job of this configuration due now, and return their names."""
    projects = config.current().require_projects()
    Fleet.objects.bulk_create([Fleet(project) for project in projects], ignore_conflicts=True)
    names = [item.job(project) for item in PERIODIC.values() for project in (projects if item.per_fleet else [""])]
    now = timezone.now()
    Job.objects.bulk_create([Job(name, now, now) for name in names], ignore_conflicts=True)
    Job.objects.filter(name__in=names).update(due_at=now, queued_until=now)
    return names


def dispatch_due(names: list[str]) -> datetime:
    """Queue the jobs that are due, and return when the next one will be."""
    now = timezone.now()
    times = {
        name: max(rest) for name, *rest in Job.objects.values_list("name", "due_at", "queued_until") if name in names
    }
    for name in names:
        if times[name] <= now:
            _dispatch(name)
    return min(times.values())


def run_now(periodic: Periodic, project: str = "") -> None:
    """Run a job now, or right after the run that is under way."""
    Job.make_due(periodic.name, project)
    _dispatch(periodic.job(project))


def _dispatch(name: str) -> None:
    now, queue = timezone.now(), PERIODIC[name.partition(":")[0]].queue
    # The conditional update lets exactly one of several replicas queue it.
    if Job.objects.filter(name=name, due_at__lte=now, queued_until__lte=now).update(queued_until=now + _LEASES[queue]):
        enqueue("sync.worker.schedule.run", name, queue=queue)


def run(name: str) -> None:
    try:
        _run_if_due(name)
    except (OperationalError, InterfaceError) as error:
        connection.close()
        log.warning("Job %s lost the database, and will run again: %s", name, str(error).partition("\n")[0])


def _run_if_due(name: str) -> None:
    """A duplicate or late task finds the lock taken or the job no longer due, and does nothing."""
    kind, _, project = name.partition(":")
    periodic = PERIODIC[kind]
    job = Job.objects.filter(name=name)
    with lock(name) as held:
        now = timezone.now()
        next_at = now + timedelta(seconds=periodic.seconds(config.current()))
        if not held or not job.filter(due_at__lte=now).update(due_at=next_at, started_at=now):
            return
        try:
            import_string(periodic.function)(*filter(None, [project]))
        finally:
            job.update(queued_until=timezone.now())
    _dispatch(name)
