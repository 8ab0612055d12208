from collections.abc import Iterable
from functools import reduce
from math import inf
from operator import or_
from time import monotonic

from django.db import Error
from django.db.models import Max, Q

from ..models import Counter, Nonce, PrunedSpan, sql
from ..models.fields import digest
from .contract import GRACE_SECONDS, forgotten, replayed, unavailable
from .pruning import NonceSpan, merge

PRUNE_EVERY_SECONDS = 30

_NONCE_COLUMNS = ("id", "created", "keep_until")
_SPANS = PrunedSpan._meta.db_table
_IN_SPAN = f"%s BETWEEN first_created AND last_created AND %s <= {_SPANS}.keep_until"
_OUTSIDE_EVERY_SPAN = f"NOT EXISTS (SELECT 1 FROM {_SPANS} WHERE {_IN_SPAN})"


class DatabaseStore:
    is_in_database = True

    def __init__(self) -> None:
        self._pruned_at = -inf

    def claim(self, nonce: str, *, created: int, expires: int, now: float) -> None:
        keep_until = expires + GRACE_SECONDS
        values = digest(nonce), created, keep_until, created, keep_until
        try:
            if sql.insert_if_absent(Nonce, _NONCE_COLUMNS, values, _OUTSIDE_EVERY_SPAN):
                return
            span = sql.select_row(PrunedSpan, "last_created", _IN_SPAN, (created, keep_until))
        except Error as error:
            raise unavailable() from error
        raise forgotten(span[0], now) if span else replayed()

    def add(self, counter: str, amount: int, *, expires: int, now: float) -> int:
        key = digest(counter)
        try:
            if amount:
                sql.increment(
                    Counter, key, {"count": amount}, {"keep_until": expires + GRACE_SECONDS}
                )
            return sum(Counter.objects.filter(pk=key).values_list("count", flat=True))
        except Error as error:
            raise unavailable() from error

    def maintain(self, now: float) -> None:
        if monotonic() - self._pruned_at < PRUNE_EVERY_SECONDS:
            return
        self._pruned_at = monotonic()
        try:
            _prune_nonces(int(now))
            sql.delete(Counter.objects.filter(keep_until__lt=int(now)))
        except Error as error:
            raise unavailable() from error

    def statistics(self, names: Iterable[str]) -> dict[str, int]:
        return {}


def _prune_nonces(now: int) -> None:
    """Delete the nonces that an earlier round put in a span, and put the newly lapsed in one.

    It takes two rounds because a claim that is under way may not yet see a new span.
    """
    recorded = {
        pk: NonceSpan(*span)
        for pk, *span in PrunedSpan.objects.values_list("pk", *NonceSpan._fields)
    }
    lapsed = Nonce.objects.filter(keep_until__lt=now)
    if recorded:
        sql.delete(lapsed.filter(reduce(or_, map(_within, recorded.values()))))
    by_second = lapsed.values_list("created").annotate(Max("keep_until"))
    if new := [NonceSpan(created, created, keep_until) for created, keep_until in by_second]:
        spans = merge([*recorded.values(), *new])
        # Added before the old ones go, so that workers can do this at once with no lock.
        sql.insert(PrunedSpan, NonceSpan._fields, spans)
        if recorded:
            sql.delete(PrunedSpan.objects.filter(pk__in=recorded))


def _within(span: NonceSpan) -> Q:
    return Q(
        created__range=(span.first_created, span.last_created), keep_until__lte=span.keep_until
    )
