"""Charging once for a request and its retries, whichever method pays."""

from dataclasses import dataclass

from django.db.models import F, Q

from ..models import Purchase, sql
from ..protocol.refusals import Code, Refusal
from .contract import HOLD_SECONDS

REPEAT_WITHIN_SECONDS = 600
MAX_REPEATS = 3

_COLUMNS = ("id", "receipt", "signature", "repeats", "expires")


@dataclass(slots=True)
class Attempt:
    """One of the requests that share a buyer, a key and a page."""

    purchase: str
    now: float
    # If an earlier request has paid, the id of its receipt.
    repeats: str = ""
    # Whether `undo` has something to give back.
    is_open: bool = False

    def begin(self) -> None:
        """In a transaction, take a repeat of an earlier purchase, or be the request that pays."""
        row = self.purchase, "", "", 0, self._held_until
        if not (sql.insert_if_absent(Purchase, _COLUMNS, row) or self._take_over()):
            self._repeat()
        self.is_open = True

    def was_paid_with(self, signature: str) -> bool:
        rows = Purchase.objects.filter(pk=self.purchase, signature=signature)
        return rows.exclude(_lapsed(self.now)).exists()

    def renew(self, now: float) -> None:
        """Before a charge that cannot be undone: keep the key, unless a retry has taken it over."""
        ours = Purchase.objects.filter(pk=self.purchase, receipt="", expires=self._held_until)
        if not ours.update(expires=now + HOLD_SECONDS):
            raise overtaken()
        self.now = now

    def complete(self, receipt: str, signature: str) -> bool:
        """In the receipt's transaction. False if this took so long that a retry has paid."""
        expires = self.now + REPEAT_WITHIN_SECONDS
        clauses = "SET receipt = %s, signature = %s, expires = %s WHERE id = %s AND receipt = ''"
        return bool(
            sql.update(Purchase, clauses, [receipt, signature, expires, self.purchase])
            or sql.insert_if_absent(
                Purchase, _COLUMNS, (self.purchase, receipt, signature, 0, expires)
            )
        )

    def undo(self) -> None:
        """Nothing was delivered, so this request has used up neither the key nor a repeat."""
        rows = Purchase.objects.filter(pk=self.purchase, receipt=self.repeats)
        if self.repeats:
            rows.filter(repeats__gt=0).update(repeats=F("repeats") - 1)
        else:
            sql.delete(rows.filter(expires=self._held_until))

    @property
    def _held_until(self) -> float:
        return self.now + HOLD_SECONDS

    def _take_over(self) -> bool:
        lapsed = Purchase.objects.filter(_lapsed(self.now), pk=self.purchase)
        return bool(lapsed.update(receipt="", signature="", repeats=0, expires=self._held_until))

    def _repeat(self) -> None:
        paid = Purchase.objects.filter(pk=self.purchase).exclude(receipt="")
        receipt = paid.values_list("receipt", flat=True).first()
        if receipt is None:
            detail = "A request with this Idempotency-Key is still under way; retry in a moment."
            raise Refusal(Code.PURCHASE_IN_PROGRESS, detail, retry_after=1)
        if not paid.filter(repeats__lt=MAX_REPEATS).update(repeats=F("repeats") + 1):
            raise Refusal(
                Code.REPEATS_USED_UP,
                f"This Idempotency-Key has fetched the page again {MAX_REPEATS} times. "
                "Nothing was charged; to buy it anew, use another key.",
            )
        self.repeats = receipt


def overtaken() -> Refusal:
    detail = "A retry with this Idempotency-Key has overtaken this request; send it again."
    return Refusal(Code.PURCHASE_IN_PROGRESS, detail, retry_after=1)


def prune(now: float) -> None:
    # Not at once, so that a host whose clock is a little ahead ends nobody's repeats.
    sql.delete(Purchase.objects.filter(expires__lt=now - REPEAT_WITHIN_SECONDS))


def _lapsed(now: float) -> Q:
    # One that ends far ahead was made while the clock was wrong.
    return Q(expires__lt=now) | Q(expires__gt=now + 2 * REPEAT_WITHIN_SECONDS)
