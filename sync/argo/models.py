"""Argo CD's side: what it is told, who asks, and what it has made of the answers."""

from django.db import models

from sync.fleet.models.fleet import Fleet


class Answer(models.Model):
    """The state of the generator's answer for one scope, or for the whole fleet when `scope` is empty."""

    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="answers")
    scope = models.TextField(default="")
    # 200, or the error status that goes with `message`.
    status = models.PositiveSmallIntegerField()
    message = models.TextField(default="")
    clusters = models.PositiveIntegerField(default=0)
    left_on = models.JSONField(default=list)
    changed_at = models.DateTimeField()
    # Which ApplicationSets still have to be told: "all", those that ask for "details", or none.
    refresh = models.CharField(max_length=8, default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["fleet", "scope"], name="one_answer")]

    def __str__(self) -> str:
        return self.scope or f"Fleet {self.fleet_id}"


class Caller(models.Model):
    """An ApplicationSet that has called the generator."""

    CALL = ("application_set", "project", "scope", "details")

    application_set = models.TextField()
    project = models.CharField(max_length=20)
    scope = models.TextField(default="")
    first_seen = models.DateTimeField()
    last_seen = models.DateTimeField()
    # Whether it has ever asked for details, and whether Argo CD itself has called, and not only a script.
    details = models.BooleanField(default=False)
    from_argo = models.BooleanField(default=False)
    # Whether a set of this name has been seen in a namespace that fleetui can read.
    listed = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "scope", "application_set"], name="one_caller")]

    def __str__(self) -> str:
        return self.application_set


class ArgoCache(models.Model):
    """One row: the last reading of Argo CD's objects. An error means that they are unknown, not that there are none."""

    read_at = models.DateTimeField(null=True)
    # Those that were read; "*" stands for all.
    namespaces = models.JSONField(default=list)
    sets_error = models.TextField(default="Argo CD's ApplicationSets have not been read yet.")
    applications_error = models.TextField(default="Argo CD's Applications have not been read yet.")

    def __str__(self) -> str:
        return f"Survey at {self.read_at}"


class ApplicationSet(models.Model):
    # NAMESPACE/NAME outside Argo CD's own namespace.
    name = models.TextField(unique=True)
    # The parts of its spec that decide which Applications it has.
    spec = models.JSONField(default=dict)

    def __str__(self) -> str:
        return self.name


class Application(models.Model):
    """`cluster` is its destination: a fleet cluster's name, or another name or address."""

    name = models.TextField(unique=True)
    application_set = models.TextField(default="", db_index=True)
    cluster = models.TextField(db_index=True)
    # Whether it has the finalizer that makes Argo CD delete its workloads with it.
    cascades = models.BooleanField()
    terminating_since = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return self.name


class ClusterSecret(models.Model):
    """What Argo CD's cluster generator reads from a cluster Secret, whoever wrote it."""

    secret = models.TextField(unique=True)
    name = models.TextField(db_index=True)
    server = models.TextField()
    labels = models.JSONField(default=dict)
    annotations = models.JSONField(default=dict)
    project = models.TextField(default="")

    def __str__(self) -> str:
        return self.secret
