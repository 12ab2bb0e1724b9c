"""What the delivery workers share."""

from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone

BEAT = timedelta(seconds=2)


class TaskSlot(models.Model):
    """A task that is queued or running. It holds the lock of the same name while it runs."""

    name = models.TextField(primary_key=True)
    urgent = models.BooleanField(default=False)
    # After this time the task counts as lost, unless its lock is held.
    trusted_until = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class MatchedTargeting(models.Model):
    """One row: the topology and controls that the deliveries were last matched to."""

    signature = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.signature


class Heartbeat(models.Model):
    """One row: when deliveries were last handed out. Without that, a command does the work itself."""

    at = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.at)

    @classmethod
    def is_fresh(cls) -> bool:
        return cls.objects.filter(at__gt=timezone.now() - 2.5 * BEAT).exists()


class GatewayUsage(models.Model):
    """A fleet's gateway requests in the last minute."""

    project = models.CharField(max_length=20, primary_key=True)
    # Unix second to its number of requests.
    seconds = models.JSONField(default=dict)
    # After a 429 only revocations are sent until this Unix time.
    throttled_until = models.FloatField(default=0)

    def __str__(self) -> str:
        return self.project


class Discovery(models.Model):
    """The kinds that a cluster serves: API version to kind to [plural, namespaced]."""

    cluster = models.TextField(primary_key=True)
    kinds = models.JSONField(default=dict)

    def __str__(self) -> str:
        return self.cluster


class DryRun(models.Model):
    """A server dry run that was asked for, and what it has found so far."""

    bundle = models.CharField(max_length=63)
    sealed = models.TextField()
    actor = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    # Cluster to whether the bundle is aimed at it; if not, it would lose the bundle.
    clusters = models.JSONField(default=dict)
    # How many more clusters the change would reach.
    skipped = models.PositiveIntegerField(default=0)
    # Cluster to its masked entries.
    results = models.JSONField(default=dict)
    done = models.BooleanField(default=False, db_index=True)

    def __str__(self) -> str:
        return f"Preview of {self.bundle}"

    @classmethod
    def trimmable(cls, cutoff: datetime) -> models.QuerySet["DryRun"]:
        return cls.objects.filter(created_at__lt=timezone.now() - timedelta(days=1))
