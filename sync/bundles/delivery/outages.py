"""Clusters that give no answer. Each has one back-off, however many bundles and grants wait for it."""

from django.db import transaction
from django.db.models import OuterRef
from django.utils import timezone

from sync.bundles.core.schedule import DeliveryState, Priority, backoff
from sync.bundles.models.bundles import Deliveries, Delivery
from sync.bundles.models.delivery import Outage
from sync.bundles.rollout import advance


@transaction.atomic
def note(cluster: str, reason: str) -> None:
    """The cluster gave no answer, so all that waits for it runs next at the same moment."""
    now = timezone.now()
    attempts = 1 + (Outage.objects.filter(cluster=cluster).values_list("attempts", flat=True).first() or 0)
    row = Outage(cluster, reason, attempts, now)
    fields = ["reason", "attempts", "probed_at"]
    Outage.objects.bulk_create([row], update_conflicts=True, unique_fields=["cluster"], update_fields=fields)
    # What an operator has just woken gets a probe of its own.
    waiting = Delivery.objects.filter(cluster=cluster, state=DeliveryState.UNREACHABLE, attempts__gt=0)
    waiting = waiting.exclude(due_at=None)
    revocation = waiting.filter(priority__lte=Priority.REVOCATION_RETRY).exists()
    waiting.update(due_at=now + backoff(attempts, revocation=revocation))


def end(cluster: str) -> None:
    Outage.objects.filter(cluster=cluster).delete()


def mark_pending(due: Deliveries) -> None:
    """Show new work for such a cluster as unreachable at once, so that no rollout waits for its probe."""
    pending = due.filter(state=DeliveryState.PENDING, cluster__in=Outage.objects.values("cluster"))
    if bundles := set(pending.values_list("bundle", flat=True)):
        reason = Outage.objects.filter(cluster=OuterRef("cluster")).values("reason")
        pending.update(state=DeliveryState.UNREACHABLE, reason=reason, since=timezone.now(), check_at=None)
        for bundle in bundles:
            advance(bundle)
