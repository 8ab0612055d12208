"""Reaching Django's connection quickly, for the writes that every signed request makes."""

from threading import local
from typing import TYPE_CHECKING, Any

from django.db import connections, models, router
from django.db.backends.signals import connection_created
from django.dispatch import receiver

if TYPE_CHECKING:
    from sqlite3 import Cursor


class _ThisThread(local):
    def __init__(self) -> None:
        self.connections: dict[str, Any] = {}
        self.cursor: Cursor | None = None


_this_thread = _ThisThread()


def connection_of(model: type[models.Model]) -> Any:
    """Return `connections[alias]`, which is slow to look up, and so is remembered while open."""
    alias, known = router.db_for_write(model), _this_thread.connections
    connection = known.get(alias)
    if connection is None or connection.connection is None:
        connection = known[alias] = connections[alias]
    return connection


@receiver(connection_created)
def _forget(**kwargs: Any) -> None:
    # The new connection may have taken the place of one that is still open.
    _this_thread.connections.clear()


def bare_cursor(connection: Any) -> "Cursor | None":
    """Return SQLite's own cursor, where Django's layers around it would have nothing to do.

    They cost more than the write. They are idle on an open connection that is sound, and that no
    wrapper or test is watching. With DEBUG, these writes are missing from `connection.queries`.
    """
    if connection.vendor != "sqlite" or connection.connection is None:
        return None
    if connection.needs_rollback or connection.execute_wrappers or connection.force_debug_cursor:
        return None
    cursor = _this_thread.cursor
    if cursor is None or cursor.connection is not connection.connection:
        cursor = _this_thread.cursor = connection.connection.cursor()
    return cursor
