"""Each fleet's present state, and the installation's switches."""

import uuid

from django.db import models
from django.utils import timezone

from sync import config
from sync.core.modes import Controls, Mode, strictest


class Installation(models.Model):
    """One row."""

    uid = models.UUIDField(default=uuid.uuid4)
    mode = models.CharField(max_length=16, default=Mode.FULL.value)
    frozen_at = models.DateTimeField(null=True)
    frozen_by = models.TextField(default="")
    frozen_reason = models.TextField(default="")
    # SHA-256 of the token in Argo CD's namespace, so that the generator never waits on Kubernetes.
    token_digest = models.CharField(max_length=64, default="")

    def __str__(self) -> str:
        return str(self.uid)

    @classmethod
    def get(cls) -> "Installation":
        return cls.objects.get_or_create(pk=1)[0]

    @property
    def effective_mode(self) -> Mode:
        """An operator can tighten the configured mode, never loosen it."""
        return strictest(config.current().mode, Mode(self.mode))

    def controls(self) -> Controls:
        protected = frozenset(Protection.objects.values_list("cluster", flat=True))
        return Controls(self.effective_mode, self.frozen_at is not None, protected)


class Protection(models.Model):
    cluster = models.TextField(unique=True)
    actor = models.TextField()
    reason = models.TextField(default="")
    since = models.DateTimeField()

    def __str__(self) -> str:
        return self.cluster


class Fleet(models.Model):
    project = models.CharField(max_length=20, primary_key=True)
    # Random, and replaced with every change to the topology or an answer, so it can key any cache of them.
    version = models.CharField(max_length=32, default="")
    # When Google first answered in full.
    imported_at = models.DateTimeField(null=True)
    attempted_at = models.DateTimeField(null=True)
    # The last poll in which every list arrived whole. Dark locations are in `stale_locations`.
    polled_at = models.DateTimeField(null=True)
    # Why the last pass failed.
    error = models.TextField(default="")
    # Location to the ISO time since when it has been unreachable.
    stale_locations = models.JSONField(default=dict)
    # Clusters known from a Secret that does not tell their scopes.
    unverified = models.JSONField(default=list)
    # The last hour's removals, as [ISO time, pool, count], for the limit.
    recent_removals = models.JSONField(default=list)
    # The last reading of Argo CD on which the removals' costs rest: when, of which namespaces, and what it lacked.
    argo_read_at = models.DateTimeField(null=True)
    argo_namespaces = models.JSONField(default=list)
    argo_error = models.TextField(default="")
    # When standing removals are next judged anew.
    argo_due_at = models.DateTimeField(null=True)
    # When the present run of failed passes began.
    failing_since = models.DateTimeField(null=True)
    # Totals for the metrics, kept here so that they hold across processes and restarts.
    passes = models.PositiveBigIntegerField(default=0)
    total_pass_ms = models.PositiveBigIntegerField(default=0)
    last_pass_ms = models.PositiveIntegerField(default=0)
    google_errors = models.PositiveBigIntegerField(default=0)
    kubernetes_errors = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return self.project

    @classmethod
    def served(cls) -> tuple[str, ...]:
        """The configured fleets. A command that is run without the variable sees those in the database."""
        return config.current().projects or tuple(cls.objects.order_by("pk").values_list("pk", flat=True))


class Problem(models.Model):
    """Something that is wrong now. The row goes when it ends."""

    class Kind(models.TextChoices):
        CONFLICT = "conflict"
        FAILED = "failed"
        MALFORMED = "malformed"
        LABEL = "label"
        COLLISION = "collision"
        REFRESH = "refresh"

    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="problems")
    kind = models.CharField(max_length=16, choices=Kind)
    # The name of the cluster, scope or ApplicationSet.
    subject = models.TextField(db_index=True)
    message = models.TextField()
    since = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.subject}: {self.message}"


class Job(models.Model):
    """When a piece of periodic work is next due."""

    PASS, SURVEY = "pass", "survey"

    name = models.CharField(max_length=100, primary_key=True)
    due_at = models.DateTimeField()
    # Until then a queued task is trusted to arrive; afterwards it is taken as lost, and queued again.
    queued_until = models.DateTimeField()
    started_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def name_of(kind: str, project: str = "") -> str:
        """Also the name of the lock that its runner holds."""
        return f"{kind}:{project}"

    @classmethod
    def make_due(cls, kind: str, project: str = "") -> None:
        cls.objects.filter(name=cls.name_of(kind, project)).update(due_at=timezone.now())


class Announcement(models.Model):
    """A trouble that the webhook has been told of. The row goes when the trouble ends."""

    key = models.TextField(unique=True)

    def __str__(self) -> str:
        return self.key
