"""Starting and ending grants. Each is a bundle of one binding. The caller checks and audits the request."""

import secrets
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from sync.access.core.terms import Terms, binding
from sync.access.models import Abandonment, Grant
from sync.accounts.models import OperatorAction
from sync.bundles import revisions
from sync.bundles.core.content import Content
from sync.bundles.core.schedule import DeliveryState, Priority
from sync.bundles.models.bundles import Bundle, Delivery, InventoryItem, Presence
from sync.bundles.targets import Published
from sync.kube.core.steps import ref_of

MANAGER = "grant"


def begin(terms: Terms, actor: str, reason: str, published: Published, *, from_file: bool = False) -> Grant:
    name = f"grant-{secrets.token_hex(6)}"
    # Forced, since whoever edits the binding on a cluster must not keep what they added.
    content = Content([binding(name, terms)], force_conflicts=True)
    bundle, _ = revisions.store(name, content, terms.target, actor, reason, managed_by=MANAGER, published=published)
    bundle.title = terms.title
    bundle.save(update_fields=["title"])
    facts = {"granted_by": actor, "reason": reason, "from_file": from_file}
    return Grant.objects.create(name=name, bundle=bundle, **terms._asdict(), **facts)


@transaction.atomic
def end(grants: Iterable[Grant], actor: str = "", reason: str = "") -> int:
    """Without an actor, they expired. One that has ended already keeps its record."""
    ended = 0
    for grant in grants:
        facts = {
            "revoked_by": actor,
            "revoke_reason": reason,
            "ended_at": timezone.now() if actor else grant.expires_at,
        }
        bundle = Bundle.objects.select_for_update().filter(name=grant.name).first()
        clusters = Delivery.objects.filter(bundle=bundle).count() + grant.abandonments.count()
        if Grant.objects.filter(pk=grant.pk, ended_at=None).update(**facts, revoked_from=clusters):
            ended += 1
            if bundle:
                revisions.delete(bundle)
    return ended


def expiring() -> QuerySet[Grant]:
    return Grant.objects.filter(ended_at=None, expires_at__lte=timezone.now())


def expire_due() -> None:
    """Runs before any delivery is handed out, so that a grant that expired while nothing ran is never written."""
    for grant in expiring():
        with transaction.atomic():
            if end([grant]):
                OperatorAction.record("fleetui", "expire grant", grant.name, grants=[str(grant)])


def resume_abandoned() -> None:
    """An abandoned cluster that has answered since was not dead, so the revocation there is taken up again."""
    answered = Delivery.objects.filter(cluster=OuterRef("cluster"), checked_at__gt=OuterRef("at"))
    for abandonment in Abandonment.objects.filter(Exists(answered)).select_related("grant"):
        _resume(abandonment.grant, abandonment)


@transaction.atomic
def _resume(grant: Grant, abandonment: Abandonment) -> None:
    now, cluster = timezone.now(), abandonment.cluster
    deleting = {"managed_by": MANAGER, "title": grant.terms.title, "deleting_since": grant.ended_at or now}
    bundle, _ = Bundle.objects.select_for_update().get_or_create(name=grant.name, defaults=deleting)
    Grant.objects.filter(pk=grant.pk).update(bundle=bundle)
    leaving = {"leaving_since": now, "due_at": now, "state": DeliveryState.PENDING, "priority": Priority.REVOCATION}
    delivery, is_new = Delivery.objects.get_or_create(
        bundle=bundle, cluster=cluster, defaults={"project": grant.project, "managed": True, **leaving}
    )
    if is_new:
        obj = binding(grant.name, grant.terms)
        # No object has this UID, so the next look at the cluster ends the presence that is opened again here.
        inventory = {"api_version": obj["apiVersion"], "claimed": True, "uid": "abandoned"}
        InventoryItem.objects.create(delivery=delivery, **ref_of(obj)._asdict(), **inventory)
        Presence.objects.filter(bundle=grant.name, cluster=cluster, abandoned=True).update(until=None, abandoned=False)
        OperatorAction.record("fleetui", "resume revocation", grant.name, "It answers again.", clusters=[cluster])
    # A cluster that is back in the scope has a delivery already, which takes the binding over.
    if delivery.items.filter(claimed=True).exists():
        abandonment.delete()
