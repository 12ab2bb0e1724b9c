"""Lets a revision through to more clusters, as long as those before them accept it."""

from collections import Counter

from django.db import transaction
from django.db.models import Case, Count, F, Q, When
from django.db.models.functions import Coalesce, Greatest

from sync.bundles.core.schedule import DeliveryState, Priority, batch_size
from sync.bundles.models.bundles import Bundle, Deliveries, Delivery, Revision


def advance(bundle_id: int) -> None:
    with transaction.atomic():
        bundle = Bundle.objects.select_for_update().filter(pk=bundle_id).first()
        if bundle is None:
            return
        deliveries = Delivery.objects.filter(bundle=bundle)
        if bundle.deleting_since:
            if not deliveries.exists():
                bundle.delete()
        elif bundle.stable_id != bundle.revision_id or deliveries.filter(state=DeliveryState.QUEUED).exists():
            _advance(bundle, deliveries.filter(leaving_since=None))


def _advance(bundle: Bundle, deliveries: Deliveries) -> None:
    if not bundle.policy.staged_rollout:
        # A new revision of a grant may take access away.
        priority = bundle.policy.removal_priority if bundle.stable_id else Priority.CHANGE
        deliveries.exclude(wanted=bundle.revision_id).restart(priority, wanted=bundle.revision_id)
        return _finish(bundle)
    admitted = deliveries.filter(wanted=bundle.revision_id)
    states: Counter[str] = Counter()
    accepted = 0
    for row in admitted.values("state", "tolerated", "applied").annotate(count=Count("pk")):
        states["tolerated" if row["tolerated"] else row["state"]] += row["count"]
        accepted += row["count"] * (row["applied"] == bundle.revision_id)
    if states[DeliveryState.REJECTED] or bundle.paused_by:
        return recall(bundle, admitted)
    if states[DeliveryState.PENDING]:
        return None
    # First those that hold a revision which never finished, as this one probably mends it.
    place = Case(When(state=DeliveryState.REJECTED, then=0), When(state=DeliveryState.UNREACHABLE, then=2), default=1)
    queue = deliveries.exclude(wanted=bundle.revision_id).order_by(place, F("wanted").desc(nulls_last=True), "cluster")
    if batch := list(queue.values_list("pk", flat=True)[: batch_size(accepted)]):
        deliveries.filter(pk__in=batch).restart(wanted=bundle.revision_id)
    elif accepted:
        _finish(bundle)
    return None


def recall(bundle: Bundle, deliveries: Deliveries) -> None:
    """Take an unfinished revision back from the clusters on which it was not begun, such as unreachable ones."""
    untouched = deliveries.exclude(Q(begun=F("wanted")) | Q(applied=F("wanted")) | Q(state=DeliveryState.REJECTED))
    untouched = untouched.filter(leaving_since=None, wanted__isnull=False).exclude(wanted=bundle.stable_id)
    untouched.filter(begun=None, applied=None).restart(wanted=None, state=DeliveryState.QUEUED, due_at=None)
    held = Coalesce("applied", "begun")
    untouched.restart(wanted=Greatest(held, bundle.stable_id) if bundle.stable_id else held)


def _finish(bundle: Bundle) -> None:
    Bundle.objects.filter(pk=bundle.pk).update(stable=bundle.revision_id)
    Revision.objects.filter(pk=bundle.revision_id or 0).update(finished=True)
