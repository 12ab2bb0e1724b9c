"""What a bundle's or a grant's clusters wait for, and about how long."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Count, Min, Q
from django.utils import timezone

from sync.bundles.core.schedule import PROBE_SHARE, DeliveryState, Priority, requests_for
from sync.bundles.models.bundles import Deliveries, Delivery
from sync.bundles.models.delivery import GatewayUsage, Heartbeat, Outage, allowance
from sync.common.core.modes import Mode
from sync.common.core.wording import counted
from sync.common.models import Installation
from sync.worker.models import LeaseHolder

# Work that has been due for less than this is simply under way.
_NOTICEABLE = timedelta(seconds=5)


def waits(bundle: str) -> list[str]:
    """One sentence for each thing that is waited for."""
    now, deliveries = timezone.now(), Delivery.objects.filter(bundle__name=bundle).exclude(due_at=None)
    pending = deliveries.filter(state=DeliveryState.PENDING, due_at__lte=now)
    retried = deliveries.filter(state__in=[DeliveryState.UNREACHABLE, DeliveryState.WAITING, DeliveryState.REJECTED])
    if not (count := (pending | retried).count()):
        return []
    if Installation.get().effective_mode is Mode.OBSERVE:
        return [f"Waiting for observe mode to end: {counted(count, 'cluster')}."]
    if not (Heartbeat.is_fresh() or LeaseHolder.objects.with_lapsed().filter(lapsed=False).exists()):
        return [f"Waiting for a worker, as none is running: {counted(count, 'cluster')}."]
    return [*_in_line(pending, now), *_retries(retried, now)]


def _in_line(pending: Deliveries, now: datetime) -> Iterator[str]:
    rows = pending.values_list("project").annotate(Count("pk"), Min("priority"), Min("due_at"))
    for project, count, number, since in rows.order_by("project"):
        priority, usage = Priority(number), GatewayUsage.objects.filter(project=project).first() or GatewayUsage()
        needed, clusters = _requests_due(project, priority, now), counted(count, "cluster")
        if seconds := usage.seconds_until(needed, priority, now.timestamp()):
            yield f"Waiting for the request budget of fleet {project}: {clusters}, for {_about(seconds)}."
        elif now - since > _NOTICEABLE and (rate := usage.per_second(now.timestamp())):
            yield f"Waiting for a turn in the worker, or under way: {clusters}, for {_about(needed / rate)}."


def _requests_due(project: str, priority: Priority, now: datetime) -> int:
    """About how many requests the work of this priority takes, with all that goes before it."""
    due = Delivery.objects.filter(project=project, due_at__lte=now, priority__lte=priority)
    groups = due.exclude(cluster__in=Outage.objects.values("cluster")).values_list("priority", "wanted__size")
    return sum(requests_for(Priority(first), size or 0) * count for first, size, count in groups.annotate(Count("pk")))


def _retries(retried: Deliveries, now: datetime) -> Iterator[str]:
    rows = retried.annotate(silent=Q(cluster__in=Outage.objects.values("cluster"))).values_list("silent")
    for silent, count, first in rows.annotate(Count("pk"), Min("due_at")).order_by("silent"):
        seconds = (first - now).total_seconds()
        if silent:
            # Probes go in the order in which they fell due.
            ahead = Delivery.objects.filter(cluster__in=Outage.objects.values("cluster"), due_at__lt=min(first, now))
            seconds = max(seconds, 60 * ahead.values("cluster").distinct().count() / allowance(PROBE_SHARE))
        what, attempt = ("an answer", "probe") if silent else ("a retry", "attempt")
        yield f"Waiting for {what}: {counted(count, 'cluster')}. The next {attempt} is in {_about(seconds)}."


def _about(seconds: float) -> str:
    unit, length = ("second", 1) if seconds < 90 else ("minute", 60) if seconds < 5_400 else ("hour", 3_600)
    return f"about {counted(max(1, math.ceil(seconds / length)), unit)}"
