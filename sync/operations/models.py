"""What has been announced."""

from django.db import models


class Announcement(models.Model):
    """A hold or failure that was sent to the webhook. The row is deleted when it ends."""

    key = models.TextField(unique=True)

    def __str__(self) -> str:
        return self.key
