"""The table of operators that have signed a request, which strangers cannot grow without end."""

import logging

from django.db import Error
from django.utils import timezone

from ..models import KeyDirectory, Operator, sql
from ..protocol.urls import directory_of
from .keyring import Keyring

MAX_STRANGERS = 1000
NOTE_EVERY_SECONDS = 60

logger = logging.getLogger(__name__)


class Sightings:
    def __init__(self, keyring: Keyring) -> None:
        self._keyring = keyring
        self._noted_at: dict[str, float] = {}

    def note(self, operator: str, now: float) -> None:
        """Record that an operator's signature verified. Bookkeeping: it never refuses a request."""
        # In either direction, so that a clock that is set back does not stop the records.
        if abs(now - self._noted_at.get(operator, 0.0)) < NOTE_EVERY_SECONDS:
            return
        if len(self._noted_at) >= 2 * MAX_STRANGERS:
            self._noted_at = {}
        self._noted_at[operator] = now
        try:
            _save(operator)
            self._keyring.share(directory_of(operator), now)
        except Error:
            logger.warning("Could not record that %s was seen", operator, exc_info=True)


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
