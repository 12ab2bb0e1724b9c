"""Bundles as the guard sees them: a change that takes one off a cluster is a removal."""

from functools import partial

from django.db.models import Count, Q

from sync.argo.core.appsets.view import ClusterView
from sync.bundles.core.content import Target
from sync.bundles.models.bundles import Bundle
from sync.guard.core.costs import Dependent


def bundles() -> list[Dependent]:
    staying = Count("deliveries", filter=Q(deliveries__leaving_since=None))
    found = Bundle.objects.filter(managed_by="", deleting_since=None).annotate(size=staying)
    return [Dependent(each.name, each.size, partial(selects, each.target)) for each in found if each.size]


def selects(target: Target, member: ClusterView) -> bool:
    return bool(member.cluster and target.selects(member.cluster.name, member.cluster.labels, member.scopes))
