"""Short-lived rows. Times are Unix seconds."""

from django.db import models

from .base import Model
from .fields import DigestField


class Nonce(Model):
    id = DigestField(primary_key=True)
    # Not indexed: every signed request writes here, and only pruning reads it.
    keep_until = models.BigIntegerField()
    # The signature's own `created`.
    created = models.BigIntegerField(db_default=0)

    class Meta:
        default_permissions = ()


class PrunedSpan(Model):
    """A `stores.pruning.NonceSpan`: signatures whose nonces may have been pruned."""

    first_created = models.BigIntegerField()
    last_created = models.BigIntegerField()
    keep_until = models.BigIntegerField()

    class Meta:
        default_permissions = ()


class Counter(Model):
    id = DigestField(primary_key=True)
    count = models.BigIntegerField()
    keep_until = models.BigIntegerField()

    class Meta:
        default_permissions = ()
