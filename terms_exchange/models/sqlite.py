"""Sharing a SQLite file with the site's own views."""

from collections.abc import Callable
from random import uniform
from time import monotonic, sleep
from typing import Any

from django.db import OperationalError, router

from .generation import Generation

LONGEST_PAUSE_SECONDS = 0.02
# Far longer than the app holds a lock that it cannot use, even on a busy machine.
MOMENT_SECONDS = 0.25


def holds_our_tables(connection: Any) -> bool:
    return bool(
        connection.vendor == "sqlite" and connection.alias == router.db_for_write(Generation)
    )


def retry_while_locked(seconds: float) -> Callable[..., Any]:
    """Return an execute wrapper that tries a statement again for as long as the file is locked."""

    def wrapper(
        execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any
    ) -> Any:
        deadline, pause = monotonic() + seconds, 0.0005
        while True:
            try:
                return execute(sql, params, many, context)
            except OperationalError as error:
                # The statement did nothing. One for many rows may have used up its iterator.
                is_locked = getattr(error.__cause__, "sqlite_errorname", "") == "SQLITE_BUSY"
                if many or not is_locked or monotonic() > deadline:
                    raise
            sleep(uniform(0, pause))
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    return wrapper


def wait_without_a_lock(connection: Any, seconds: float) -> None:
    """For the app's own connections, whose transactions take the whole lock or none of it.

    Outside WAL mode, SQLite would wait for readers while holding a lock that shuts out new ones.
    """
    with connection.cursor() as cursor:
        if cursor.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            cursor.execute("PRAGMA busy_timeout=0")
            connection.execute_wrappers.append(retry_while_locked(seconds))


_outlast_a_moment = retry_while_locked(MOMENT_SECONDS)


def protect_transactions(connection: Any, **kwargs: Any) -> None:
    """Keep the app's attempts to write from failing one of the site's transactions.

    SQLite does not let a transaction that has read wait for the write lock. The app holds that
    lock for a moment each time it finds that it cannot write, so the statement is tried again.
    """
    if holds_our_tables(connection) and not connection.transaction_mode:
        wrappers = connection.execute_wrappers
        if _outlast_a_moment not in wrappers:
            # First, because `connection.execute_wrapper()` removes whichever is last.
            wrappers.insert(0, _outlast_a_moment)
