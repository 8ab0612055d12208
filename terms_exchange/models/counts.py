"""Short-lived rows. Times are Unix seconds."""

from django.db import models

from . import sql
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

    @classmethod
    def insert_if_unused(cls, pk: int, created: int, keep_until: int) -> bool:
        """Insert a nonce in one statement, unless it is there or lies within a `PrunedSpan`."""
        outside_every_span = (
            f"NOT EXISTS (SELECT 1 FROM {PrunedSpan._meta.db_table} AS span "
            "WHERE %s BETWEEN span.first_created AND span.last_created AND %s <= span.keep_until)"
        )
        values = pk, created, keep_until, created, keep_until
        return sql.insert_if_absent(
            cls, ("id", "created", "keep_until"), values, outside_every_span
        )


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
