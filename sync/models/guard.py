from django.db import models

from sync.core.removals import Key
from sync.models.fleet import Fleet


class Removal(models.Model):
    """A change that would lose something, and waits for the guard. The row goes when it is made or undone."""

    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="removals")
    # A sync.core.removals.ChangeKind.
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
    # The fields of a sync.core.removals.Cost, in order. Empty until a pass has worked it out.
    cost = models.JSONField(default=list)
    # Why it needs approval: a sync.core.removals.Hold, or empty when it goes by itself once confirmed.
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
        return f"{self.kind} {Key(self.kind, self.cluster, self.scope, self.label)}"
