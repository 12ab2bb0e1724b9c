"""When periodic work is due."""

from django.db import models
from django.utils import timezone


class Job(models.Model):
    """When a piece of periodic work is next due."""

    PASS, ARGO_CACHE = "pass", "survey"

    name = models.CharField(max_length=100, primary_key=True)
    due_at = models.DateTimeField()
    # If the queued task has not started by then, it is assumed lost and is queued again.
    queued_until = models.DateTimeField()
    started_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def name_of(kind: str, project: str = "") -> str:
        """The job's name, which is also the name of the lock that is held while it runs."""
        return f"{kind}:{project}"

    @classmethod
    def make_due(cls, kind: str, project: str = "") -> None:
        cls.objects.filter(name=cls.name_of(kind, project)).update(due_at=timezone.now())
