"""Writes that are too frequent for the ORM's overhead, in each backend's own dialect."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from django.db import connections, models, router, transaction
from django.db.models.constants import OnConflict
from django.db.models.expressions import RawSQL

from .connections import bare_cursor, connection_of


class Update(NamedTuple):
    model: type[models.Model]
    # "SET … WHERE …"
    clauses: str
    parameters: Sequence[Any]


def insert(
    model: type[models.Model], names: tuple[str, ...], rows: Sequence[Sequence[Any]]
) -> None:
    """Insert rows of plain values in one statement."""
    connection = connection_of(model)
    statement = _insert_statement(connection.alias, model, names, len(rows), False)
    _execute(connection, statement, rows[0] if len(rows) == 1 else [*chain(*rows)])


def insert_if_absent(model: type[models.Model], names: tuple[str, ...], row: Sequence[Any]) -> bool:
    """Insert a row unless its `id` is taken, and return whether it was new."""
    connection = connection_of(model)
    if connection.vendor != "mysql":
        statement = _insert_statement(connection.alias, model, names, 1, True)
        return bool(_execute(connection, statement, row))
    # INSERT IGNORE would hide other errors, and takes a shared lock, on which racers deadlock.
    # This counts one row either way, so a clash is reported through the last id.
    statement = _insert_statement(connection.alias, model, names, 1, False)
    with connection.cursor() as cursor:
        cursor.execute(
            f"{statement} ON DUPLICATE KEY UPDATE id = IF(LAST_INSERT_ID(1), id, id)", row
        )
        return not cursor.lastrowid


def insert_many(
    model: type[models.Model], names: tuple[str, ...], rows: Iterable[Sequence[Any]]
) -> None:
    """Insert a batch, in the way that is quickest for the database."""
    connection = connection_of(model)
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
            statement = _insert_statement(connection.alias, model, names, 1, False)
            cursor.executemany(statement, list(rows))
        else:
            insert(model, names, list(rows))


def insert_if_updated(
    model: type[models.Model], names: tuple[str, ...], row: Sequence[Any], update: Update
) -> bool:
    """Run an update and, if it matches a row, insert `row`: both or neither."""
    connection = connection_of(model)
    first, then = _paired_statements(connection.alias, model, names, update.model, update.clauses)
    if connection.vendor == "postgresql":
        # One round trip in place of four.
        statement = f"WITH updated AS ({first} RETURNING 1) {then} FROM updated"
        return bool(_execute(connection, statement, [*update.parameters, *row]))
    if (bare := bare_cursor(connection)) and not bare.connection.in_transaction:
        # As a context, sqlite3's connection commits or rolls back.
        with connection.wrap_database_errors, bare.connection:
            bare.execute("BEGIN IMMEDIATE")
            matched = bare.execute(_for_sqlite(first), update.parameters).rowcount
            return bool(matched and bare.execute(_for_sqlite(then), row))
    with transaction.atomic(connection.alias), connections[connection.alias].cursor() as cursor:
        cursor.execute(first, update.parameters)
        if matched := cursor.rowcount:
            cursor.execute(then, row)
        return bool(matched)


def increment(
    model: type[models.Model], pk: int, amounts: Mapping[str, int], defaults: Mapping[str, Any]
) -> None:
    """Add `amounts` to a row, which is made from `defaults` if it is not there."""
    row = model._default_manager.filter(pk=pk)
    sums = {name: models.F(name) + bigint(amount) for name, amount in amounts.items()}
    new = {"id": pk, **defaults, **amounts}
    if not row.update(**sums) and not insert_if_absent(model, tuple(new), [*new.values()]):
        row.update(**sums)


def bigint(number: int) -> models.Value:
    """For an expression. With `server_side_binding`, Django sends a bare int there as 32 bits."""
    return models.Value(number, models.BigIntegerField())


def among(ids: Iterable[int]) -> RawSQL:
    """For `__in`, with at least one id. The ORM takes microseconds over each value of a list."""
    return RawSQL(", ".join([f"{each:d}" for each in ids]), ())


def delete(rows: models.QuerySet[Any]) -> int:
    """Delete in one statement, past the append-only guard and any site-wide signal receiver."""
    return int(models.QuerySet._raw_delete(rows, router.db_for_write(rows.model)))


def _execute(connection: Any, statement: str, parameters: Sequence[Any]) -> int:
    if bare := bare_cursor(connection):
        try:
            return bare.execute(_for_sqlite(statement), parameters).rowcount
        except Exception:
            # Entered only now, so that a write that succeeds does not pay for it.
            with connection.wrap_database_errors:
                raise
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return int(cursor.rowcount)


@lru_cache(maxsize=64)
def _for_sqlite(statement: str) -> str:
    return statement.replace("%s", "?")


def _target(alias: str, model: type[models.Model], names: tuple[str, ...]) -> str:
    quote = connections[alias].ops.quote_name
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    return f"{quote(model._meta.db_table)} ({', '.join(quote(field.column) for field in fields)})"


@lru_cache(maxsize=64)
def _insert_statement(
    alias: str, model: type[models.Model], names: tuple[str, ...], rows: int, if_absent: bool
) -> str:
    ops: Any = connections[alias].ops
    on_conflict = OnConflict.IGNORE if if_absent else None
    values = ", ".join([f"({', '.join(['%s'] * len(names))})"] * rows)
    return (
        f"{ops.insert_statement(on_conflict=on_conflict)} {_target(alias, model, names)} "
        f"VALUES {values} {ops.on_conflict_suffix_sql([], on_conflict, None, None)}"
    )


@lru_cache(maxsize=16)
def _paired_statements(
    alias: str,
    model: type[models.Model],
    names: tuple[str, ...],
    updated: type[models.Model],
    clauses: str,
) -> tuple[str, str]:
    table = connections[alias].ops.quote_name(updated._meta.db_table)
    values = ", ".join(["%s"] * len(names))
    return (
        f"UPDATE {table} {clauses}",
        f"INSERT INTO {_target(alias, model, names)} SELECT {values}",
    )
