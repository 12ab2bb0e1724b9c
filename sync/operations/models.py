"""What has been announced."""

from django.db import models


class Announcement(models.Model):
    """A trouble that the webhook has been told of. The row goes when the trouble ends."""

    key = models.TextField(unique=True)

    def __str__(self) -> str:
        return self.key
