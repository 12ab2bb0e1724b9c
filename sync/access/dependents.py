"""Grants that follow labels, as the guard sees them: a change that takes them off a cluster is a removal."""

from functools import partial

from django.db.models import Count

from sync.access.models import Grant
from sync.bundles.core.content import Target
from sync.bundles.dependents import selects
from sync.bundles.models.bundles import Delivery
from sync.guard.core.costs import Dependent


def grants() -> list[Dependent]:
    """One for all the grants that have the same target. One that has ended holds nothing back."""
    following = Grant.objects.active().exclude(selector="")
    staying = Delivery.objects.filter(bundle__in=following.values("bundle"), leaving_since=None)
    rows = staying.values_list("bundle__grant__scope", "bundle__selector", "project")
    sizes = {
        Target((scope,), selector, project): size
        for scope, selector, project, size in rows.annotate(Count("cluster", distinct=True))
    }
    return [Dependent(str(target), size, partial(selects, target), is_grant=True) for target, size in sizes.items()]
