"""A thread that does a worker's upkeep, so that a site needs no queue and no cron job."""

import atexit
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event, Thread
from time import monotonic, time

from django.db import connections
from django.dispatch import Signal

from .connections import OwnConnection, alias

TICK_SECONDS = 0.5
# How long a chore waits for a lock, or for a server that has gone silent.
PATIENCE_SECONDS = 30
UPKEEP_SECONDS = 60

# For the chores of optional apps. Each worker sends it when it starts, and every UPKEEP_SECONDS.
upkeep = Signal()

logger = logging.getLogger(__name__)


@dataclass
class Chore:
    name: str
    # Is given the wall clock's time, for the dates that it stores.
    do: Callable[[float], object]
    every: float = 0.0
    at_exit: bool = False
    # Whether it needs the thread to have a connection of its own.
    queries: bool = True
    # By the monotonic clock, so that setting the wall clock back delays nothing.
    due_at: float = 0.0
    failing: bool = False


class Housekeeper:
    def __init__(self, *chores: Chore) -> None:
        self.chores = list(chores)
        self._connection = OwnConnection(PATIENCE_SECONDS)
        self._stopping = Event()
        self._pid = os.getpid()
        self._thread = Thread(target=self._run, name="terms-exchange-housekeeper", daemon=True)

    def start(self) -> None:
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
        rest = 0.0
        while not self._stopping.wait(rest):
            started = monotonic()
            for chore in self.chores:
                if monotonic() >= chore.due_at:
                    self._attempt(chore)
            # A backlog of receipts fills the tick, and must not then wait for another.
            rest = max(TICK_SECONDS - (monotonic() - started), TICK_SECONDS / 20)
        for chore in self.chores:
            if chore.at_exit:
                self._attempt(chore)
        self._connection.close()

    def _attempt(self, chore: Chore) -> None:
        chore.due_at = monotonic() + chore.every
        try:
            if chore.queries:
                connections[alias()] = self._connection.open()
            chore.do(time())
        except Exception:
            # Once for an outage, not twice a second.
            if not chore.failing:
                logger.exception("Could not %s; trying again until it works", chore.name)
            chore.failing = True
        else:
            chore.failing = False
