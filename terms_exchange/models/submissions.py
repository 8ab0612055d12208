from django.db import models
from django.utils import timezone

from .base import Model


class Submission(Model):
    """A form that made a secret or a key, by which `submissions.once` recognises a repeat."""

    digest = models.CharField(max_length=64, unique=True)
    # A keyed hash of the user's id. The users may be in another database.
    sender = models.CharField(max_length=64, db_index=True)
    # Encrypted under a key that only the same form gives. Emptied once it may not be shown again.
    result = models.TextField(blank=True)
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        default_permissions = ()
