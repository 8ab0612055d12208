"""Running fetches off the request's thread, and rationing how long requests wait for them."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Lock
from time import monotonic

from .listing import FETCH_SECONDS

MAX_FETCHES = 16
WAIT_SECONDS = 6.0
WAIT_WINDOW = 60.0


class FetchPool:
    """At most 16 fetches at a time, one for each URL, and 6 s of waiting in any minute.

    Once requests have been waiting for `crowd_seconds`, only the first of them goes on waiting.
    """

    def __init__(self, crowd_seconds: float = WAIT_SECONDS) -> None:
        self._crowd_seconds = crowd_seconds
        self._pool = ThreadPoolExecutor(MAX_FETCHES, thread_name_prefix="terms-exchange-fetch")
        self._fetches: dict[str, Future[None]] = {}
        self._lock = Lock()
        # Stretches in which some request waited. Requests that wait together count once.
        self._waits: deque[tuple[float, float]] = deque()
        self._waiters = 0
        self._waiting_since = 0.0

    def run(self, url: str, job: Callable[[], None]) -> None:
        """Start `job` unless one is running for `url`, and wait for as long as the limits allow."""
        with self._lock:
            self._fetches = {key: each for key, each in self._fetches.items() if not each.done()}
            if url not in self._fetches:
                if len(self._fetches) >= MAX_FETCHES:
                    return
                self._fetches[url] = self._pool.submit(job)
            fetch = self._fetches[url]
            now = monotonic()
            allowance = self._allowance(now)
            if allowance <= 0:
                return
            if not self._waiters:
                self._waiting_since = now
            self._waiters += 1
        try:
            # A little over a fetch's own limit, which does not cover a hung resolver.
            if wait([fetch], min(allowance, FETCH_SECONDS + 0.1)).done:
                fetch.result()
        finally:
            with self._lock:
                self._waiters -= 1
                if not self._waiters:
                    self._waits.append((self._waiting_since, monotonic()))

    def _allowance(self, now: float) -> float:
        while self._waits and self._waits[0][1] < now - WAIT_WINDOW:
            self._waits.popleft()
        left = WAIT_SECONDS - sum(end - start for start, end in self._waits)
        if not self._waiters:
            return left
        return min(left, self._crowd_seconds) - (now - self._waiting_since)
