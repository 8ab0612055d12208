"""Who seals, and when: one of the serving workers, unless a process of its own does."""

from contextlib import suppress
from time import sleep

from django.db import reset_queries

from ..models import LogHead, PendingReceipt
from .log import BATCH_SIZE, seal

# Well within a worker's tick, so that it always finds the log grown.
FOLLOW_SECONDS = 0.1


class Sealer:
    def __init__(self) -> None:
        self._size_seen: int | None = None

    def take_turn(self, seconds: float) -> None:
        """Seal for about `seconds`, unless another process has been sealing since the last turn."""
        if not PendingReceipt.objects.exists():
            return
        size_before, self._size_seen = self._size_seen, LogHead.load().size
        if size_before in (None, self._size_seen):
            self._size_seen += seal(seconds=seconds)


def follow() -> None:
    """Seal until interrupted. An error ends it, and the workers then take over."""
    with suppress(KeyboardInterrupt):
        while True:
            if seal() < BATCH_SIZE:
                sleep(FOLLOW_SECONDS)
            reset_queries()
