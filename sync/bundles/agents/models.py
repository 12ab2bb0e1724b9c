"""Where each cluster's manifests come from, and the agents that are stopped for an update."""

from django.db import models
from django.utils import timezone

from sync.bundles.models.bundles import Delivery, RefFields

# The history's kind for a source Secret, which sets it apart from the Secrets on the cluster.
SOURCE_KIND = "Source"


class Source(models.Model):
    """The Secret on the hub that a delivery last looked for."""

    delivery = models.OneToOneField(Delivery, models.CASCADE, related_name="source")
    namespace = models.TextField()
    name = models.TextField()
    # Its resourceVersion. Empty if it could not be read.
    version = models.TextField(default="")

    def __str__(self) -> str:
        return f"Secret {self.namespace}/{self.name}"


class Restart(RefFields):
    """A stop-first update of a Deployment. It is recorded before the Deployment is scaled down."""

    class Phase(models.TextChoices):
        STOPPING = "stopping"
        # The update is applied or given up, and only the replicas are yet to be restored.
        STARTING = "starting"
        # It was given up, the replicas are back, and it is too early for another try.
        FAILED = "failed"

    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="restarts")
    phase = models.CharField(max_length=8, choices=Phase, default=Phase.STOPPING)
    reason = models.TextField()
    # The count to go back to, and the field manager that had set it.
    replicas = models.PositiveIntegerField()
    manager = models.TextField()
    since = models.DateTimeField(default=timezone.now)
    # Empty until the cluster has confirmed the scale-down.
    deadline = models.DateTimeField(null=True)
    failure = models.TextField(default="")
    # The delivery's, at the failure. Whatever wakes the delivery allows another try.
    generation = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"Restart of {self.ref}"
