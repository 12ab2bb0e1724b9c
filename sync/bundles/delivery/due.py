"""The tasks that are due. A cluster has one for its bundles and one for its grants, each with its own lock."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sync.bundles.core.schedule import Priority
from sync.bundles.delivery.budget import room
from sync.bundles.models.bundles import Deliveries
from sync.bundles.models.delivery import GatewayUsage


class DueTask(NamedTuple):
    cluster: str
    managed: bool
    priority: Priority

    @property
    def lock_name(self) -> str:
        return cluster_lock(self.cluster, self.managed)


def cluster_lock(cluster: str, managed: bool) -> str:
    return f"deliver {'managed' if managed else 'bundles'} {cluster}"


def due_tasks(due: Deliveries, now: datetime) -> Iterator[DueTask]:
    """The most urgent first, without those that would only sit waiting for their fleet's budget."""
    for usage in GatewayUsage.objects.all():
        if barred := [priority for priority in Priority if not room(usage, priority, now.timestamp())]:
            due = due.exclude(project=usage.project, priority__in=barred)
    seen = set()
    for cluster, managed, priority in due.order_by("priority", "due_at", "pk").values_list(
        "cluster", "managed", "priority"
    )[:500]:
        if (cluster, managed) not in seen:
            seen.add((cluster, managed))
            yield DueTask(cluster, managed, Priority(priority))
