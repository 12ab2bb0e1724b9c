"""What an operator can do about a stuck removal, of a bundle or a grant. The caller audits it, in one transaction."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from sync.bundles.core.policy import DeliveryPolicy
from sync.bundles.models.bundles import Deliveries, Delivery, InventoryItem, Presence
from sync.bundles.rollout import advance
from sync.common.core.errors import Refused
from sync.fleet.core.cluster_names import one_each


class Abandoned(NamedTuple):
    bundle: str
    cluster: str


def approve(held: QuerySet[InventoryItem], policy: DeliveryPolicy, actor: str, *, keep: bool = False) -> int:
    """Let these objects be deleted; or, with `keep`, leave them on their clusters without our marks."""
    Delivery.objects.filter(pk__in=held.values("delivery")).restart(policy.removal_priority)
    return held.update(approved_by=actor, keep=keep)


def abandon(leaving: Deliveries, clusters: Sequence[str], reason: str, *, which: str, risk: str) -> list[Abandoned]:
    """Stop waiting for clusters, by full name or ID, to confirm a removal. `which` and `risk` go into the errors."""
    if not reason.strip():
        raise Refused(f"Abandoning a cluster needs a reason, as {risk}.")
    chosen = leaving.filter(cluster__in=one_each(clusters, set(leaving.values_list("cluster", flat=True)), which))
    rows = list(chosen.values_list("bundle", "bundle__name", "cluster"))
    for pk, name in sorted({(pk, name) for pk, name, _ in rows}):
        deliveries = chosen.filter(bundle=pk)
        present = Presence.objects.filter(bundle=name, cluster__in=deliveries.values("cluster"), until=None)
        present.update(until=timezone.now(), abandoned=True)
        deliveries.delete()
        advance(pk)
    return [Abandoned(name, cluster) for _, name, cluster in rows]
