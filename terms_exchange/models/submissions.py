from django.db import models
from django.utils import timezone

from .base import Model


class Submission(Model):
    """A form that was sent, by which `submissions` recognises a repeat."""

    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        # It has changed nothing, so a repeat is carried out.
        VOID = "void"

    # Waiting on any other unique column, MariaDB would also lock the gap beside the row.
    digest = models.CharField(max_length=64, primary_key=True)
    # A keyed hash of the user's id. The users may be in another database.
    sender = models.CharField(max_length=64, db_index=True)
    state = models.CharField(max_length=7, choices=State, default=State.DONE)
    # Encrypted under a key that only the same form gives. Emptied once it may not be shown again.
    result = models.TextField(blank=True)
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        default_permissions = ()
