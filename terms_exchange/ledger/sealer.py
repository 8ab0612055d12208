"""Who seals, and when: one of the serving workers, unless a process of its own does."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from time import sleep
from typing import Any

from django.db import connections, reset_queries, router
from django.db.models import Max, Min

from ..models import LogHead, PendingReceipt
from ..pacing import give_way, requests_first
from .log import BATCH_SIZE, seal

# Past this many waiting receipts, catching up matters more than a request's last milliseconds.
PATIENT_BACKLOG = 20_000
# Of a turn. A worker that is never idle must still seal, and get on to its other chores.
PATIENT_SHARE = 0.7
# Well within a worker's tick, so that it always finds the log grown.
FOLLOW_SECONDS = 0.1


class Sealer:
    def __init__(self) -> None:
        self._size_seen: int | None = None

    def take_turn(self, seconds: float) -> None:
        """Seal for about `seconds`, unless another process has been sealing since the last turn."""
        ids = PendingReceipt.objects.aggregate(first=Min("pk"), last=Max("pk"))
        if ids["first"] is None:
            return
        size_before, self._size_seen = self._size_seen, LogHead.load().size
        if size_before not in (None, self._size_seen):
            return
        connection = connections[router.db_for_write(LogHead)]
        with ExitStack() as manners:
            # On SQLite, requests would be waiting for the write lock while we waited for them.
            if connection.vendor != "sqlite" and ids["last"] - ids["first"] < PATIENT_BACKLOG:
                manners.enter_context(requests_first(seconds * PATIENT_SHARE))
                manners.enter_context(connection.execute_wrapper(_between_requests))
            self._size_seen += seal(seconds=seconds)


def follow() -> None:
    """Seal until interrupted. An error ends it, and the workers then take over."""
    with suppress(KeyboardInterrupt):
        while True:
            if seal() < BATCH_SIZE:
                sleep(FOLLOW_SECONDS)
            reset_queries()


def _between_requests(execute: Callable[..., Any], *query: Any) -> Any:
    give_way()
    result = execute(*query)
    give_way()
    return result
