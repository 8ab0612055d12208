"""Short-lived rows. Times are Unix seconds."""

from functools import lru_cache

from django.db import connections, models

from . import sql
from .base import Model
from .connections import connection_of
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
        connection = connection_of(cls)
        statement = _insert_statement(connection.alias)
        parameters = pk, created, keep_until, created, keep_until
        if connection.vendor != "mysql":
            return bool(sql._execute(connection, statement, parameters))
        with connection.cursor() as cursor:
            cursor.execute(statement, parameters)
            return bool(cursor.rowcount) and not cursor.lastrowid


class PrunedSpan(Model):
    """A `stores.pruning.Span`: signatures whose nonces may have been pruned."""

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


@lru_cache(maxsize=8)
def _insert_statement(alias: str) -> str:
    connection = connections[alias]
    source, on_conflict = "", "ON CONFLICT DO NOTHING"
    if connection.vendor == "mysql":
        # As in `sql.insert_if_absent`, a clash is reported through the last id.
        source = "FROM DUAL"
        on_conflict = "ON DUPLICATE KEY UPDATE id = IF(LAST_INSERT_ID(1), id, id)"
    nonces, spans = (connection.ops.quote_name(each._meta.db_table) for each in (Nonce, PrunedSpan))
    return (
        f"INSERT INTO {nonces} (id, created, keep_until) SELECT %s, %s, %s {source} "
        f"WHERE NOT EXISTS (SELECT 1 FROM {spans} AS span "
        "WHERE %s BETWEEN span.first_created AND span.last_created AND %s <= span.keep_until) "
        f"{on_conflict}"
    )
