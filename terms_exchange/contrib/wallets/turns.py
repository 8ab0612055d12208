"""Rationing the threads that wait for the facilitator, so that readers always find one free.

Under WSGI a request holds its thread for the seconds that a settlement takes. So over all workers,
only `AT_ONCE` payments are under way, and each worker waits for only a part of each minute.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from ...models import sql
from .conf import WalletSettings
from .models import Turn

WAIT_SECONDS_A_MINUTE = 20
# A payment queues for a turn only while one that was taken this recently may end at any moment.
QUEUE_SECONDS = 1.0
# Allows for the view, beside the two calls to the facilitator.
VIEW_SECONDS = 10

_TAKE = "SET taken_at = %s WHERE id = %s AND taken_at NOT BETWEEN %s AND %s"
_GIVE_BACK = "SET taken_at = 0 WHERE id = %s AND taken_at = %s"


class Turns:
    def __init__(self, settings: WalletSettings) -> None:
        self._count = settings.at_once
        # After this long, the turn of a worker that was killed is free again.
        self._lasts = 2 * settings.timeout + VIEW_SECONDS
        # When each of this worker's waits began, and how many seconds it took.
        self._waits: deque[tuple[float, float]] = deque(maxlen=1000)

    def take(self, now: float) -> int | None:
        """Return the number of a turn, if one is free."""
        for number in range(self._count):
            is_taken = sql.update(Turn, _TAKE, [now, number, now - self._lasts, now + self._lasts])
            if is_taken or sql.insert_if_absent(Turn, ("id", "taken_at"), (number, now)):
                return number
        return None

    def give_back(self, number: int, taken_at: float) -> None:
        sql.update(Turn, _GIVE_BACK, [number, taken_at])

    def is_worth_queueing(self, now: float) -> bool:
        stalled = Turn.objects.filter(
            pk__lt=self._count, taken_at__range=(now - self._lasts, now - QUEUE_SECONDS)
        )
        return stalled.count() < self._count

    def has_time_left(self) -> bool:
        """Waits that overlap count once, since a worker with threads has others meanwhile."""
        waited, counted_until = 0.0, monotonic() - 60
        for start, seconds in sorted(self._waits.copy()):
            waited += max(start + seconds - max(start, counted_until), 0)
            counted_until = max(counted_until, start + seconds)
        return waited < WAIT_SECONDS_A_MINUTE

    @contextmanager
    def waiting(self) -> Iterator[None]:
        start = monotonic()
        try:
            yield
        finally:
            # A shorter one is no more of a burden than a view.
            if (seconds := monotonic() - start) > 0.06:
                self._waits.append((start, seconds))
