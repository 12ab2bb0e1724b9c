"""What is due, as lanes: the units of work that get one task and one lock each."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sync.bundles.core.schedule import Priority
from sync.bundles.delivery.budget import room
from sync.bundles.models.bundles import Deliveries
from sync.bundles.models.delivery import Spending


class Due(NamedTuple):
    cluster: str
    managed: bool
    priority: Priority

    @property
    def lane(self) -> str:
        return lane_name(self.cluster, self.managed)


def lane_name(cluster: str, managed: bool) -> str:
    return f"deliver {'managed' if managed else 'bundles'} {cluster}"


def due_lanes(due: Deliveries, now: datetime) -> Iterator[Due]:
    """The most urgent first, without those that would only sit waiting for their fleet's budget."""
    for spending in Spending.objects.all():
        if barred := [priority for priority in Priority if not room(spending, priority, now.timestamp())]:
            due = due.exclude(project=spending.project, priority__in=barred)
    seen = set()
    for cluster, managed, priority in due.order_by("priority", "due_at", "pk").values_list(
        "cluster", "managed", "priority"
    )[:500]:
        if (cluster, managed) not in seen:
            seen.add((cluster, managed))
            yield Due(cluster, managed, Priority(priority))
