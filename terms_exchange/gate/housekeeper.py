"""The thread that does a worker's upkeep, so that a site needs no queue and no cron job."""

import atexit
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event, Lock, Thread
from time import monotonic, time

from django.db import connections, reset_queries

TICK_SECONDS = 0.5

logger = logging.getLogger(__name__)


@dataclass
class Chore:
    name: str
    # Is given the wall clock's time, for the dates that it stores.
    do: Callable[[float], object]
    every: float = 0.0
    at_exit: bool = False
    # By the monotonic clock, so that setting the wall clock back delays nothing.
    due_at: float = 0.0
    failing: bool = False


class Housekeeper:
    def __init__(self, *chores: Chore) -> None:
        self.chores = list(chores)
        self._stopping = Event()
        self._started = Lock()
        self._pid = os.getpid()
        self._thread = Thread(target=self._run, name="terms-exchange-housekeeper", daemon=True)

    def start(self) -> None:
        if self._started.acquire(blocking=False):
            self._thread.start()
            atexit.register(self.stop)

    def stop(self) -> None:
        # A forked child inherits the exit hook, but not the thread.
        if self._pid == os.getpid() and self._thread.is_alive():
            self._stopping.set()
            self._thread.join(timeout=5)

    def tick(self) -> None:
        """Do every chore now, in the caller's thread, and let any error through."""
        for chore in self.chores:
            chore.do(time())

    def _run(self) -> None:
        rest = TICK_SECONDS
        while not self._stopping.wait(rest):
            started = monotonic()
            for chore in self.chores:
                if monotonic() >= chore.due_at:
                    _attempt(chore)
            reset_queries()
            # A backlog of receipts fills the tick, and must not then wait for another.
            rest = max(TICK_SECONDS - (monotonic() - started), TICK_SECONDS / 20)
        for chore in self.chores:
            if chore.at_exit:
                _attempt(chore)
        connections.close_all()


def _attempt(chore: Chore) -> None:
    chore.due_at = monotonic() + chore.every
    try:
        chore.do(time())
    except Exception:
        # Once for an outage, not twice a second.
        if not chore.failing:
            logger.exception("Could not %s; trying again until it works", chore.name)
        chore.failing = True
        for connection in connections.all(initialized_only=True):
            if connection.errors_occurred:
                connection.close_if_unusable_or_obsolete()
    else:
        chore.failing = False
