"""When periodic work is due."""

from django.db import models
from django.utils import timezone


class Job(models.Model):
    """When a piece of periodic work is next due."""

    PASS, ARGO_CACHE = "pass", "survey"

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
