from django.db import models

from .base import Model


class Notice(Model):
    """A mail to staff that some worker has undertaken to send. The rows bound the rate of mail."""

    day = models.DateField()
    # Counts the day's rows. Two workers that have read the same rows clash on it.
    number = models.PositiveSmallIntegerField()
    topic = models.CharField(max_length=64)
    # A digest, since a stranger may have chosen the text.
    about = models.BigIntegerField()

    class Meta:
        default_permissions = ()
        constraints = (models.UniqueConstraint(fields=["day", "number"], name="terms_notice_once"),)
