"""Counts for limits: kept in memory, and squared with the store twice a second."""

from contextlib import suppress
from dataclasses import dataclass
from math import ceil
from threading import Lock

from ..protocol.refusals import Refusal
from .contract import Store

SYNC_SECONDS = 0.5

# A counter's name, and the end of its window.
_Key = tuple[str, int]


@dataclass(slots=True)
class _Count:
    total: int = 0
    unsent: int = 0
    synced_at: float = 0.0


class Meter:
    """Fixed windows of `period` seconds. With the store down, each worker counts on its own."""

    def __init__(self, store: Store, *, sync_seconds: float = SYNC_SECONDS) -> None:
        self._sync_seconds = sync_seconds
        self._store = store
        self._counts: dict[_Key, _Count] = {}
        self._lock = Lock()

    def add(self, name: str, amount: int, *, period: int, now: float) -> int:
        """Count `amount`, and return the window's total over all workers."""
        key = name, (int(now) // period + 1) * period
        with self._lock:
            count = self._counts.get(key) or self._counts.setdefault(key, _Count())
            count.total += amount
            count.unsent += amount
            total = count.total
        # In either direction, so that a clock that is set back does not stop the sharing.
        if abs(now - count.synced_at) >= self._sync_seconds:
            total += self._sync(key, count, now)
        return total

    def flush(self, now: float) -> None:
        with self._lock:
            counts = list(self._counts.items())
            self._counts = {key: count for key, count in counts if now < key[1]}
        for key, count in counts:
            if count.unsent and now < key[1]:
                self._sync(key, count, now)

    def _sync(self, key: _Key, count: _Count, now: float) -> int:
        """Send this worker's share, and return what the others have added since last time."""
        with self._lock:
            sent, known = count.unsent, count.total
            count.unsent, count.synced_at = 0, now
        with suppress(Refusal):
            total = self._store.add(f"{key[0]} {key[1]}", sent, expires=key[1], now=now)
            with self._lock:
                count.total = max(count.total, total + count.unsent)
            return max(total - known, 0)
        with self._lock:
            count.unsent += sent
        return 0


def seconds_left(period: int, now: float) -> int:
    return ceil(period - now % period)
