"""Statements that are too frequent for the ORM's overhead, in each backend's own dialect."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from threading import local
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connections, models, router
from django.db.models.expressions import RawSQL

from ..compat import delete_rows as delete
from ..compat import execute

__all__ = [
    "among",
    "bigint",
    "delete",
    "delete_where",
    "increment",
    "insert",
    "insert_if_absent",
    "insert_many",
    "lent",
    "plain_rows",
    "select_row",
    "update",
]


class _Lent(local):
    connection: Any = None


# Set while a thread has one of the gate's connections, on which these statements then run.
lent = _Lent()


def insert(
    model: type[models.Model], names: tuple[str, ...], rows: Sequence[Sequence[Any]]
) -> None:
    """Insert rows of plain values in one statement."""
    connection = _connection_of(model)
    statement = _insert_statement(connection.alias, model, names, len(rows))
    execute(connection, statement, [*chain(*rows)])


def insert_if_absent(
    model: type[models.Model], names: tuple[str, ...], row: Sequence[Any], condition: str = "1 = 1"
) -> bool:
    """Insert a row unless its `id` is taken, and return whether it was new.

    The row also needs `condition` to hold, whose parameters follow its values in `row`.
    """
    connection = _connection_of(model)
    statement = _conditional_statement(connection.alias, model, names, condition)
    cursor = execute(connection, statement, row)
    return bool(cursor.rowcount) and not (connection.vendor == "mysql" and cursor.lastrowid)


def update(model: type[models.Model], clauses: str, parameters: Sequence[Any]) -> int:
    """Run "SET … WHERE …" on a model's table, and return how many rows matched."""
    statement = f"UPDATE {model._meta.db_table} {clauses}"
    return int(execute(_connection_of(model), statement, parameters).rowcount)


def insert_many(
    model: type[models.Model], names: tuple[str, ...], rows: Iterable[Sequence[Any]]
) -> None:
    """Insert a batch, in the way that is quickest for the database."""
    connection = _connection_of(model)
    with connection.cursor() as cursor:
        # Only psycopg 3 has it.
        if connection.vendor == "postgresql" and hasattr(cursor, "copy"):
            with connection.wrap_database_errors:
                target = _target(connection.alias, model, names)
                with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)
        elif connection.vendor in ("sqlite", "mysql"):
            # MySQL's drivers join the rows into statements that fit its max_allowed_packet.
            statement = _insert_statement(connection.alias, model, names, 1)
            cursor.executemany(statement, list(rows))
        elif rows := list(rows):
            insert(model, names, rows)


def increment(
    model: type[models.Model], pk: int, amounts: Mapping[str, int], defaults: Mapping[str, Any]
) -> None:
    """Add `amounts` to a row, which is made from `defaults` if it is not there."""
    row = model._default_manager.filter(pk=pk)
    sums = {name: models.F(name) + bigint(amount) for name, amount in amounts.items()}
    new = {"id": pk, **defaults, **amounts}
    if not row.update(**sums) and not insert_if_absent(model, tuple(new), [*new.values()]):
        row.update(**sums)


def delete_where(model: type[models.Model], condition: str, parameters: Sequence[Any]) -> int:
    statement = f"DELETE FROM {model._meta.db_table} WHERE {condition}"
    return int(execute(_connection_of(model), statement, parameters).rowcount)


def select_row(
    model: type[models.Model], columns: str, condition: str, parameters: Sequence[Any]
) -> Any:
    """Return the first row that matches, or None. It is read where the model is written."""
    statement = f"SELECT {columns} FROM {model._meta.db_table} WHERE {condition} LIMIT 1"
    # To the end, or SQLite would keep its read lock.
    return next(iter(execute(_connection_of(model), statement, parameters).fetchall()), None)


def plain_rows(rows: "models.QuerySet[Any, Any]") -> Iterator[Any]:
    """Yield a `values_list` as the driver gives it, which is quicker. A boolean may be 0 or 1."""
    with suppress(EmptyResultSet), connections[rows.db].cursor() as cursor:
        cursor.execute(*rows.query.get_compiler(rows.db).as_sql())
        yield from cursor


def bigint(number: int) -> models.Value:
    """For an expression. With `server_side_binding`, Django sends a bare int there as 32 bits."""
    return models.Value(number, models.BigIntegerField())


def among(ids: Iterable[int]) -> RawSQL:
    """For `__in`, with at least one id. The ORM takes microseconds over each value of a list."""
    return RawSQL(", ".join([f"{each:d}" for each in ids]), ())


def _connection_of(model: type[models.Model]) -> Any:
    return lent.connection or connections[router.db_for_write(model)]


def _target(alias: str, model: type[models.Model], names: tuple[str, ...]) -> str:
    quote = connections[alias].ops.quote_name
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    return f"{quote(model._meta.db_table)} ({', '.join(quote(field.column) for field in fields)})"


@lru_cache(maxsize=256)
def _insert_statement(
    alias: str, model: type[models.Model], names: tuple[str, ...], rows: int
) -> str:
    values = ", ".join([f"({', '.join(['%s'] * len(names))})"] * rows)
    return f"INSERT INTO {_target(alias, model, names)} VALUES {values}"


@lru_cache(maxsize=64)
def _conditional_statement(
    alias: str, model: type[models.Model], names: tuple[str, ...], condition: str
) -> str:
    source, on_conflict = "", "ON CONFLICT DO NOTHING"
    if connections[alias].vendor == "mysql":
        # INSERT IGNORE would hide other errors, and takes a shared lock, on which racers deadlock.
        # This counts one row either way, so a clash is reported through the last id.
        source = "FROM DUAL"
        on_conflict = "ON DUPLICATE KEY UPDATE id = IF(LAST_INSERT_ID(1), id, id)"
    values = ", ".join(["%s"] * len(names))
    target = _target(alias, model, names)
    return f"INSERT INTO {target} SELECT {values} {source} WHERE {condition} {on_conflict}"
