"""A database connection of the app's own, apart from those that Django gives to requests."""

import socket
from contextlib import suppress
from math import ceil
from time import monotonic
from typing import Any, NoReturn

from django.db import OperationalError, connections, router

from ..compat import share_between_threads, skip_cursor_wrappers
from ..conf import config
from ..models import Generation
from ..models.sqlite import wait_without_a_lock

# After this long unused, a connection is tried before it is trusted: the server may have restarted.
CHECK_AFTER_SECONDS = 1
# Firewalls drop idle connections in silence, and trying one of those would hang.
REOPEN_AFTER_SECONDS = 60


def alias() -> str:
    """Return the name of the database that holds the app's tables."""
    return router.db_for_write(Generation)


class OwnConnection:
    """It has the site's settings for that database, but stays open and is not from its pool.

    A statement that waits for longer than `patience` seconds fails, except on PostgreSQL, where
    `interrupt` ends it.
    """

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._connection: Any = None
        self._socket: socket.socket | None = None
        self._used_at = 0.0

    def open(self) -> Any:
        """Return Django's wrapper, connected. Call this before each piece of work."""
        connection, now = self._connection, monotonic()
        idle, self._used_at = now - self._used_at, now
        if connection is None or connection.connection is None:
            self._reopen()
        elif connection.errors_occurred or idle > CHECK_AFTER_SECONDS:
            connection.errors_occurred = False
            if idle > REOPEN_AFTER_SECONDS or not connection.is_usable():
                if monotonic() - now >= self._patience / 2:
                    # The server hangs, so connecting again would make the caller wait twice.
                    self.close()
                    raise OperationalError("The database did not answer in time.")
                self._reopen()
        return self._connection

    def interrupt(self) -> None:
        """From another thread, end the wait for PostgreSQL, whose drivers have no timeout."""
        if own_socket := self._socket:
            with suppress(OSError):
                own_socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        connection, own_socket = self._connection, self._socket
        self._connection = self._socket = None
        if own_socket:
            own_socket.close()
        if connection:
            connection.close()

    def _reopen(self) -> None:
        self.close()
        connection: Any = connections.create_connection(alias())
        options = self._options(connection.vendor, connection.settings_dict["OPTIONS"])
        own = {"OPTIONS": options, "AUTOCOMMIT": True, "CONN_MAX_AGE": None}
        connection.settings_dict = connection.settings_dict | own
        share_between_threads(connection)
        connection.ensure_connection()
        connection.get_new_connection = _refuse_to_reconnect
        if connection.vendor == "sqlite":
            wait_without_a_lock(connection, self._patience)
        elif connection.vendor == "postgresql":
            # A copy of the descriptor, so that it can never be one that the driver has given back.
            descriptor = connection.connection.fileno()
            self._socket = socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM)
        skip_cursor_wrappers(connection)
        self._connection = connection

    def _options(self, vendor: str, sites: dict[str, Any]) -> dict[str, Any]:
        options = {name: value for name, value in sites.items() if name != "pool"}
        seconds = ceil(self._patience)
        if vendor == "sqlite":
            return options | {"transaction_mode": "EXCLUSIVE", "timeout": self._patience}
        options["connect_timeout"] = ceil(config().database_timeout)
        if vendor == "postgresql":
            # With these, the system gives up on a server that the network has lost.
            return {"keepalives_idle": seconds, "tcp_user_timeout": seconds * 1000} | options
        return options | {"read_timeout": seconds, "write_timeout": seconds}


def _refuse_to_reconnect(parameters: object) -> NoReturn:
    """Django reconnects by itself after a failed rollback, which only `open` may do.

    The caller would wait a second time, and `interrupt` would not know the new socket.
    """
    raise OperationalError("The connection to the database was lost.")
