"""Removals that wait, and the clusters that are protected from them."""

from django.db import models

from sync.common.core.modes import Controls
from sync.common.models import Installation
from sync.fleet.models.fleet import Fleet
from sync.guard.core.removals import RemovalKey


class Removal(models.Model):
    """A change that would lose something, and waits for the guard. The row goes when it is made or undone."""

    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="removals")
    # A sync.guard.core.removals.ChangeKind.
    kind = models.CharField(max_length=16)
    cluster = models.TextField(default="", db_index=True)
    scope = models.TextField(default="", db_index=True)
    label = models.TextField(default="")
    # The label's value before and after. Null means that it is absent, which an empty value is not.
    old = models.TextField(null=True)  # noqa: DJ001
    new = models.TextField(null=True)  # noqa: DJ001
    # The [cluster, scope] bindings that go with it.
    bindings = models.JSONField(default=list)
    # Besides `cluster`, those whose protection stops it.
    other_clusters = models.JSONField(default=list)
    since = models.DateTimeField()
    # Complete polls in a row that showed it, counted as far as the two that are needed.
    polls = models.PositiveSmallIntegerField(default=0)
    # The fields of a sync.guard.core.removals.Cost, in order. Empty until a pass has worked it out.
    cost = models.JSONField(default=list)
    # Why it needs approval: a sync.guard.core.removals.Hold, or empty when it goes by itself once confirmed.
    hold = models.CharField(max_length=16, default="")
    reason = models.TextField(default="")
    # What Google last said when asked for it directly, and when.
    evidence = models.TextField(default="")
    checked_at = models.DateTimeField(null=True)
    approved_by = models.TextField(default="")
    # The losses that the approval covers.
    approved = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["fleet", "kind", "cluster", "scope", "label"], name="one_removal")
        ]

    def __str__(self) -> str:
        return f"{self.kind} {RemovalKey(self.kind, self.cluster, self.scope, self.label)}"


class Protection(models.Model):
    cluster = models.TextField(unique=True)
    actor = models.TextField()
    reason = models.TextField(default="")
    since = models.DateTimeField()

    def __str__(self) -> str:
        return self.cluster


def current_controls() -> Controls:
    installation, protected = Installation.get(), frozenset(Protection.objects.values_list("cluster", flat=True))
    return Controls(installation.effective_mode, installation.frozen_at is not None, protected)
