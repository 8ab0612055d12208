"""The table of operators that have signed a request, which strangers cannot grow without end."""

import logging
from collections.abc import Callable
from functools import partial

from django.db import Error
from django.utils import timezone

from ..models import KeyDirectory, Operator, sql
from ..protocol.urls import directory_of
from .keyring import Keyring

MAX_STRANGERS = 1000
NOTE_EVERY_SECONDS = 60

logger = logging.getLogger(__name__)


class Sightings:
    def __init__(self, keyring: Keyring, start: Callable[[Callable[[], None]], None]) -> None:
        """`start` has a function that uses the database run in the background."""
        self._keyring, self._start = keyring, start
        self._noted_at: dict[str, float] = {}

    def note(self, operator: str, now: float) -> None:
        """Record that an operator's signature verified. Bookkeeping: it never refuses a request."""
        # In either direction, so that a clock that is set back does not stop the records.
        if abs(now - self._noted_at.get(operator, 0.0)) < NOTE_EVERY_SECONDS:
            return
        self._start(partial(self._record, operator, now))
        if len(self._noted_at) >= 2 * MAX_STRANGERS:
            self._noted_at = {}
        self._noted_at[operator] = now

    def _record(self, operator: str, now: float) -> None:
        try:
            _save(operator)
            self._keyring.share(directory_of(operator), now)
        except Error as error:
            logger.warning("Could not record that %s was seen: %s", operator, error)


def _save(operator: str) -> None:
    seen = timezone.now()
    if Operator.sightings.filter(url=operator).update(last_seen=seen):
        return
    stranger = Operator(url=operator, known=False, last_seen=seen)
    Operator.sightings.bulk_create([stranger], ignore_conflicts=True)
    strangers = Operator.sightings.filter(known=False)
    if surplus := list(
        strangers.order_by("-last_seen").values_list("url", flat=True)[MAX_STRANGERS:]
    ):
        sql.delete(strangers.filter(url__in=surplus))
        sql.delete(KeyDirectory.objects.filter(url__in=map(directory_of, surplus)))
