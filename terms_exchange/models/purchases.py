from django.db import models

from .base import Model


class Purchase(Model):
    """A paid request that had an `Idempotency-Key`, kept for as long as it may be repeated."""

    # A digest of the buyer, its key and what it bought. In full, since a collision would be free.
    id = models.CharField(primary_key=True, max_length=64)
    # The `jti` of its receipt. Empty while the first request is under way.
    receipt = models.CharField(max_length=64, blank=True)
    # The receipt's `sig`, by which a payer that sends the same payment again is known.
    signature = models.CharField(max_length=64, blank=True)
    repeats = models.PositiveSmallIntegerField()
    expires = models.FloatField(db_index=True)

    class Meta:
        default_permissions = ()
