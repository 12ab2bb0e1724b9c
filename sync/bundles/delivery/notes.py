"""History rows for a delivery's objects, and for what happens around them: certificates, stops and resets."""

from django.utils import timezone

from sync.bundles.models.bundles import Delivery
from sync.fleet.models.history import Change
from sync.kube.core.steps import Outcome, Ref


def note(delivery: Delivery | None, outcome: Outcome, ref: Ref, reason: str) -> None:
    """A preview has no delivery, and leaves no history."""
    if delivery:
        change(delivery, outcome, ref, reason).save()


def change(delivery: Delivery, outcome: Outcome, ref: Ref, reason: str, diff: str = "") -> Change:
    return Change(
        at=timezone.now(),
        fleet_id=delivery.project,
        kind=ref.kind,
        name="/".join(filter(None, (ref.namespace, ref.name))),
        cluster=delivery.cluster,
        bundle=delivery.bundle.name,
        outcome=outcome,
        reason=reason,
        diff=diff,
    )
