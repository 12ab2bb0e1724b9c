"""Clusters that give no answer. Each has one back-off, however many bundles and grants wait for it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, OuterRef
from django.utils import timezone

from sync import config
from sync.bundles.core.schedule import DeliveryState, Priority, backoff
from sync.bundles.models.bundles import Deliveries, Delivery
from sync.bundles.models.delivery import Outage
from sync.bundles.rollout import advance
from sync.bundles.targets import why_unusable
from sync.fleet.models.topology import Membership
from sync.kube.client import KubeError
from sync.kube.gateway import Member, Pacer


class Silence(NamedTuple):
    """A request that the cluster did not answer."""

    cluster: str
    reason: str
    asked_at: datetime


class Address(NamedTuple):
    uid: str
    server: str


def addresses(clusters: Collection[str]) -> dict[str, Address]:
    """Of those that can be asked at all."""
    memberships = Membership.objects.at().filter(name__in=clusters)
    rows = memberships.values_list("name", "uid", "server", "state", "cluster_missing") if clusters else ()
    return {name: Address(uid, server) for name, uid, server, state, gone in rows if not why_unusable(state, gone)}


def probe(cluster: str, server: str, pacer: Pacer) -> Silence | None:
    """Any reply of the cluster's own ends the outage, even a refusal."""
    member, now = Member(config.current(), cluster, server, pacer, {}), timezone.now()
    try:
        member.request("GET", "/version")
    except KubeError as error:
        if not member.answers:
            return Silence(cluster, str(error), now)
    end(cluster)
    return None


@transaction.atomic
def note(reasons: Mapping[str, str]) -> None:
    """These clusters gave no answer, so all that waits for one of them runs next at the same moment."""
    now, before = timezone.now(), dict(Outage.objects.filter(cluster__in=reasons).values_list("cluster", "attempts"))
    rows = [Outage(cluster, reason, before.get(cluster, 0) + 1, now) for cluster, reason in sorted(reasons.items())]
    fields = ["reason", "attempts", "probed_at"]
    Outage.objects.bulk_create(rows, update_conflicts=True, unique_fields=["cluster"], update_fields=fields)
    # What an operator has just woken gets a probe of its own.
    waiting = Delivery.objects.filter(cluster__in=reasons, state=DeliveryState.UNREACHABLE, attempts__gt=0)
    waiting = waiting.exclude(due_at=None)
    revoking = set(waiting.filter(priority__lte=Priority.REVOCATION_RETRY).values_list("cluster", flat=True))
    by_pause = defaultdict(list)
    for row in rows:
        by_pause[backoff(row.attempts, revocation=row.cluster in revoking)].append(row.cluster)
    for pause, clusters in by_pause.items():
        waiting.filter(cluster__in=clusters).update(due_at=now + pause)


def end(cluster: str) -> None:
    Outage.objects.filter(cluster=cluster).delete()


def mark_pending(due: Deliveries) -> None:
    """Show new work for such a cluster as unreachable at once, so that no rollout waits for its probe."""
    pending = due.filter(state=DeliveryState.PENDING, cluster__in=Outage.objects.values("cluster"))
    # One that is being written must keep the next batch waiting.
    pending = pending.exclude(managed=False, leaving_since=None, begun__isnull=False, begun=F("wanted"))
    if bundles := set(pending.values_list("bundle", flat=True)):
        reason = Outage.objects.filter(cluster=OuterRef("cluster")).values("reason")
        pending.update(state=DeliveryState.UNREACHABLE, reason=reason, since=timezone.now(), check_at=None)
        for bundle in bundles:
            advance(bundle)
