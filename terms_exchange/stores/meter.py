"""Counts for limits: kept in memory, and squared with the store in the background."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import ceil
from threading import Lock
from typing import Any

from django.db import Error

from ..protocol.refusals import Refusal
from .contract import Store


@dataclass(slots=True)
class _Count:
    total: int = 0
    unsent: int = 0


class Meter:
    """Fixed windows of `period` seconds. With the store down, each worker counts on its own."""

    def __init__(
        self, store: Store, run: Callable[[Callable[[], Any]], Any] = operator.call
    ) -> None:
        """`run` calls a function that uses the store."""
        self._store, self._run = store, run
        # By a counter's name and the end of its window.
        self._counts: dict[tuple[str, int], _Count] = {}
        self._lock = Lock()

    def add(self, name: str, amount: int, *, period: int, now: float) -> int:
        """Count `amount`, and return the window's total over all workers, as last heard."""
        key = name, (int(now) // period + 1) * period
        with self._lock:
            count = self._counts.get(key) or self._counts.setdefault(key, _Count())
            count.total += amount
            count.unsent += amount
            return count.total

    def flush(self, now: float, *, every_count: bool = False) -> None:
        """Send this worker's share of each count that has grown, and learn the others'."""
        with self._lock:
            self._counts = {key: count for key, count in self._counts.items() if now < key[1]}
            due = [each for each in self._counts.items() if each[1].unsent or every_count]
        for (name, expires), count in due:
            sent = count.unsent
            add = partial(self._store.add, f"{name} {expires}", sent, expires=expires, now=now)
            try:
                total = self._run(add)
            except (Refusal, Error):
                return
            with self._lock:
                count.unsent -= sent
                count.total = max(count.total, total + count.unsent)


def seconds_left(period: int, now: float) -> int:
    return ceil(period - now % period)
