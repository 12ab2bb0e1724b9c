"""What the delivery workers share."""

from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone

from sync import config
from sync.bundles.core.schedule import PROBE_SHARE, Priority
from sync.worker.models import LeaseHolder

BEAT = timedelta(seconds=2)
# A minute, and the second in which a request may be sent after it was counted.
WINDOW_SECONDS = 61


class Outage(models.Model):
    """A cluster that gave no answer to its last request."""

    cluster = models.TextField(primary_key=True)
    reason = models.TextField()
    attempts = models.PositiveIntegerField()
    probed_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.cluster

    @classmethod
    def trimmable(cls, cutoff: datetime) -> models.QuerySet["Outage"]:
        """Nothing waits for these any more, or they would have been probed."""
        return cls.objects.filter(probed_at__lt=timezone.now() - timedelta(days=1))


class MatchedTargeting(models.Model):
    """One row: the topology and controls that the deliveries were last matched to."""

    signature = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.signature


class Heartbeat(models.Model):
    """One row: when a worker last looked for due work. Without that, a command does the work itself."""

    at = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.at)

    @classmethod
    def is_fresh(cls) -> bool:
        beating = cls.objects.filter(at__gt=timezone.now() - 2.5 * BEAT).exists()
        return beating and not LeaseHolder.objects.lapsed().exists()


class GatewayUsage(models.Model):
    """A fleet's gateway requests in the last minute."""

    project = models.CharField(max_length=20, primary_key=True)
    # Unix second to its number of requests.
    seconds = models.JSONField(default=dict)
    # The same for those of them that were probes, and got no answer.
    probes = models.JSONField(default=dict)
    # After a 429 only revocations are sent until this Unix time.
    throttled_until = models.FloatField(default=0)

    def __str__(self) -> str:
        return self.project

    def room(self, priority: Priority, now: float, *, probe: bool = False) -> int:
        """How many requests work of this priority may send now."""
        if priority.share < 1 and now < self.throttled_until:
            return 0
        room = allowance(priority.share) - sum(recent(self.seconds, now).values())
        if probe:
            room = min(room, allowance(PROBE_SHARE) - sum(recent(self.probes, now).values()))
        return max(0, room)

    def seconds_until(self, requests: int, priority: Priority, now: float) -> float:
        """About how long the budget keeps so many requests waiting."""
        if (short := requests - self.room(priority, now)) <= 0:
            return 0
        counts, allowed = recent(self.seconds, now), allowance(priority.share)
        minutes, rest = divmod(short - 1, allowed)
        # Room comes back as the counted seconds leave the window, once there are fewer than allowed.
        rest += max(0, sum(counts.values()) - allowed)
        for second in sorted(counts):
            if (rest := rest - counts[second]) < 0:
                return (minutes + 1) * WINDOW_SECONDS + int(second) + 1 - now
        return (minutes + 1) * WINDOW_SECONDS

    def per_second(self, now: float) -> float:
        """The rate of the last ten seconds."""
        return sum(count for second, count in self.seconds.items() if int(second) > now - 10) / 10

    def count(self, requests: int, now: float, *, probe: bool = False) -> None:
        self.seconds, self.probes = recent(self.seconds, now), recent(self.probes, now)
        for counts in (self.seconds, self.probes) if probe else (self.seconds,):
            counts[str(int(now))] = counts.get(str(int(now)), 0) + requests


def allowance(share: float) -> int:
    """The requests in a minute for such a share of the budget."""
    return max(1, int(config.current().gateway_requests_per_minute * share))


def recent(counts: dict[str, int], now: float) -> dict[str, int]:
    return {second: count for second, count in counts.items() if int(second) + 1 > now - WINDOW_SECONDS}


class Discovery(models.Model):
    """What a cluster has said of itself."""

    cluster = models.TextField(primary_key=True)
    # API version to kind to [plural, namespaced].
    kinds = models.JSONField(default=dict)
    # The UID of its kube-system namespace, and that of its membership when this was read. Null before that.
    system_uid = models.TextField(default="")
    cluster_uid = models.TextField(null=True)  # noqa: DJ001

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
