"""Reaching the database for a request, without the request's own connection.

Each process keeps a few connections open, and lends one for a statement or a short transaction.
So none is opened for a request or held through its view, and every use has a deadline.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import inf
from queue import Empty, SimpleQueue
from threading import Event, Thread
from time import monotonic
from typing import Any, TypeVar

from django.db import Error, InterfaceError, OperationalError, connections

from ..blocking import before_blocking
from ..compat import atomically
from ..conf import config
from ..models import PendingReceipt, sql
from ..protocol.refusals import Refusal
from .connections import OwnConnection, alias

_Result = TypeVar("_Result")

MAX_CONNECTIONS = 4
MAX_POSTPONED = 1000
# Of the deadline. Once one request has waited this long, further ones are refused and do not queue.
STALLED_SHARE = 0.25


class Unavailable(OperationalError):
    """The database is not answering in time."""


def try_writing() -> None:
    """Change nothing, and fail or wait as a write would."""
    sql.delete(PendingReceipt.objects.filter(pk=-1))


def _ways_to_begin(connection: Any) -> tuple[str, str]:
    """Return what starts a transaction, and one whose commit need not wait for the disk."""
    if connection.vendor != "postgresql":
        begin = "BEGIN EXCLUSIVE" if connection.vendor == "sqlite" else "BEGIN"
        return begin, begin
    begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
    # The driver may then prepare a statement, which two together cannot be.
    if connection.settings_dict["OPTIONS"].get("server_side_binding"):
        return begin, begin
    return begin, f"{begin}; SET LOCAL synchronous_commit = off"


def _in_transaction(begin: str, work: Callable[..., _Result], *arguments: Any) -> _Result:
    if connection := sql.lent.connection:
        return atomically(connection, begin, work, *arguments)
    with PendingReceipt.atomic():
        return work(*arguments)


class Database:
    def __init__(self) -> None:
        self.timeout = config().database_timeout
        self._alias = alias()
        connection: Any = connections[self._alias]
        is_sqlite = connection.vendor == "sqlite"
        # Where rows exist for one connection only: in memory, and in a site's tests.
        self.uses_callers_connection = bool(is_sqlite and connection.is_in_memory_db())
        # SQLite has one writer at a time, and waiting there for the site's own is no stall.
        count, self._stalled_after = (
            (1, inf) if is_sqlite else (MAX_CONNECTIONS, self.timeout * STALLED_SHARE)
        )
        # A stack, so that a worker with one thread only ever opens the top one.
        self._idle = [OwnConnection(self.timeout) for _ in range(count)]
        self._tickets: SimpleQueue[None] = SimpleQueue()
        for _ in range(count):
            self._tickets.put(None)
        self._lent_at: dict[OwnConnection, float] = {}
        # The breaker: a missed deadline opens it, and `catch_up` closes it.
        self._is_down = False
        self._postponed: deque[Callable[[], object]] = deque(maxlen=MAX_POSTPONED)
        self._closed = Event()
        self._begin, self._begin_unflushed = _ways_to_begin(connection)
        if connection.vendor == "postgresql":
            Thread(target=self._watch, name="terms-exchange-watchdog", daemon=True).start()

    def run(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        """Call `work`, in which the ORM uses one of the gate's connections."""
        result: _Result = self.run_sql(self._with_orm, work, *arguments)
        return result

    def commit(self, work: Callable[..., _Result], *arguments: Any, flush: bool = True) -> _Result:
        """As `run`, in one transaction. A database that wakes up too late then changes nothing.

        Without `flush`, PostgreSQL does not wait for the disk. Should it crash, the transaction is
        lost unless a later one was flushed.
        """
        begin = self._begin if flush else self._begin_unflushed
        result: _Result = self.run_sql(self._with_orm, _in_transaction, begin, work, *arguments)
        return result

    def run_sql(
        self, work: Callable[..., _Result], *arguments: Any, atomic: bool = False
    ) -> _Result:
        """As `run` or `commit`, and quicker, for work that uses only `models.sql`.

        The ORM would use the thread's own connection here, with no deadline.
        """
        before_blocking()
        self.check()
        if atomic:
            return self._lend(partial(_in_transaction, self._begin, work), *arguments)
        return self._lend(work, *arguments)

    def check(self) -> None:
        """Raise `Unavailable` at once if there is no point in waiting."""
        if self._is_down or (self._lent_at and self._longest_wait() > self._stalled_after):
            raise Unavailable("The database is not answering.")

    def postpone(self, work: Callable[[], object]) -> None:
        """Have `catch_up` run something that no request waits for."""
        if self.uses_callers_connection:
            self.run(work)
        else:
            self._postponed.append(work)

    def run_or_postpone(self, work: Callable[[], object]) -> None:
        """For giving back what a request set aside, which must not be lost in an outage."""
        try:
            self.run(work)
        except Error:
            self.postpone(work)

    def catch_up(self) -> None:
        """Do what was postponed. After a missed deadline, first find out whether writes work."""
        was_down = self._is_down
        if was_down:
            self._lend(self._with_orm, try_writing)
        try:
            self._do_postponed()
        finally:
            # Only now, so that a buyer who retries finds its hold released.
            if was_down:
                self._is_down = False

    def close(self) -> None:
        self._closed.set()
        with suppress(Empty):
            while True:
                self._tickets.get_nowait()
                self._idle.pop().close()

    def _lend(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        if self.uses_callers_connection:
            return work(*arguments)
        asked_at, was_down = monotonic(), self._is_down
        try:
            self._tickets.get(timeout=self.timeout)
        except Empty:
            self._is_down = True
            raise Unavailable(f"No connection came free within {self.timeout:g} s.") from None
        own, earlier = self._idle.pop(), sql.lent.connection
        try:
            if self._is_down and not was_down:
                raise Unavailable("The database is not answering.")
            self._lent_at[own] = monotonic()
            sql.lent.connection = own.open()
            return work(*arguments)
        except (Error, Refusal):
            self._is_down |= monotonic() - asked_at >= self.timeout
            raise
        finally:
            sql.lent.connection = earlier
            self._lent_at.pop(own, None)
            self._idle.append(own)
            self._tickets.put(None)

    def _with_orm(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        callers = connections[self._alias]
        connections[self._alias] = sql.lent.connection or callers
        try:
            return work(*arguments)
        finally:
            connections[self._alias] = callers

    def _do_postponed(self) -> None:
        for _ in range(len(self._postponed)):
            work = self._postponed.popleft()
            try:
                self._lend(self._with_orm, work)
            except (OperationalError, InterfaceError):
                self._postponed.append(work)
                raise

    def _longest_wait(self) -> float:
        return monotonic() - min(self._lent_at.copy().values(), default=inf)

    def _watch(self) -> None:
        while not self._closed.wait(self._interrupt_overdue()):
            pass

    def _interrupt_overdue(self) -> float:
        """End each use that is past its deadline, and return the seconds until the next is."""
        next_due = self.timeout
        for own, lent_at in self._lent_at.copy().items():
            if (left := lent_at + self.timeout - monotonic()) > 0:
                next_due = min(next_due, left)
            else:
                own.interrupt()
        return next_due
