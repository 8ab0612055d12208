"""Counts for limits: kept in memory, and squared with the store twice a second."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import ceil
from threading import Lock
from typing import Any

from django.db import Error

from ..blocking import before_blocking
from ..protocol.refusals import Refusal
from .contract import Store

# A request asks the store only if `flush` has not done so for this long, as in an idle worker.
SYNC_SECONDS = 0.75

# A counter's name, and the end of its window.
_Key = tuple[str, int]


@dataclass(slots=True)
class _Count:
    total: int = 0
    unsent: int = 0
    synced_at: float = 0.0


class Meter:
    """Fixed windows of `period` seconds. With the store down, each worker counts on its own."""

    def __init__(
        self,
        store: Store,
        run: Callable[[Callable[[], Any]], Any] = operator.call,
        sync_seconds: float = SYNC_SECONDS,
    ) -> None:
        """`run` calls a function that uses the store."""
        self._store, self._run, self._sync_seconds = store, run, sync_seconds
        self._counts: dict[_Key, _Count] = {}
        self._lock = Lock()

    def add(self, name: str, amount: int, *, period: int, now: float) -> int:
        """Count `amount`, and return the window's total over all workers."""
        key = name, (int(now) // period + 1) * period
        with self._lock:
            count = self._counts.get(key) or self._counts.setdefault(key, _Count())
            # In either direction, so that a clock that is set back does not stop the sharing.
            if is_stale := abs(now - count.synced_at) >= self._sync_seconds:
                before_blocking()
            count.total += amount
            count.unsent += amount
            total = count.total
        return total + self._sync(key, count, now) if is_stale else total

    def flush(self, now: float) -> None:
        with self._lock:
            self._counts = {key: count for key, count in self._counts.items() if now < key[1]}
            grown = [(key, count) for key, count in self._counts.items() if count.unsent]
        for key, count in grown:
            self._sync(key, count, now)

    def _sync(self, key: _Key, count: _Count, now: float) -> int:
        """Send this worker's share, and return what the others have added since last time."""
        with self._lock:
            sent, known = count.unsent, count.total
            count.unsent, count.synced_at = 0, now
        add = partial(self._store.add, f"{key[0]} {key[1]}", sent, expires=key[1], now=now)
        try:
            total: int = self._run(add)
        except (Refusal, Error):
            with self._lock:
                count.unsent += sent
            return 0
        with self._lock:
            count.total = max(count.total, total + count.unsent)
        return max(total - known, 0)


def seconds_left(period: int, now: float) -> int:
    return ceil(period - now % period)
