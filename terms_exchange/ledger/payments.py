"""Paying for one delivery: hold before the view, then settle or release."""

from collections.abc import Callable, Sequence
from time import time
from typing import NamedTuple, Protocol

from ..models import PendingReceipt, VoucherUse, sql
from ..models.fields import digest
from ..protocol.money import Price
from ..protocol.receipts import Charge
from ..protocol.refusals import Code, Refusal
from ..protocol.tokens import Voucher

HOLD_SECONDS = 60


class Payment(Protocol):
    """One way to pay one price. `hold` and `settle` raise a 402 refusal when it cannot."""

    charge: Charge

    def hold(self, now: float) -> None:
        """Set the money aside, so that a racing request is refused before its view runs."""

    def settle(self, receipt: Sequence[str]) -> None:
        """Take the money and store a `PendingReceipt`, or neither. This decides, not the hold."""

    def release(self) -> None:
        """Give back the hold, since nothing was delivered."""


class Deal(NamedTuple):
    """An operator's account, as workers hold it in memory. Its credit stays in the database."""

    currency: str
    pay: Callable[[Price], Payment]
    # In place of every published price. Zero is a free deal.
    contract_micros: int | None = None
    # Whether a request that offers no price is charged all the same.
    standing_agreement: bool = False
    suspended: bool = False

    def price_for(self, published: Price) -> Price | None:
        if self.suspended or self.contract_micros is None:
            return published
        return Price(self.contract_micros, self.currency) if self.contract_micros else None


class VoucherPayment:
    _FIELDS = ("id", "held_until")
    _SPEND = "SET held_until = NULL WHERE id = %s AND held_until IS NOT NULL"

    def __init__(self, voucher: Voucher, price: Price) -> None:
        if not voucher.value.covers(price):
            raise Refusal(
                Code.PAYMENT_INSUFFICIENT,
                f"The voucher is for {voucher.value}; send one for at least {price}.",
                price=price,
            )
        self.charge = Charge(price, {"method": "voucher", "iss": voucher.issuer, "jti": voucher.id})
        self._id = digest(f"{voucher.issuer}\n{voucher.id}")
        # Also tells our hold from that of a request that took the voucher over.
        self._held_until = 0.0

    def hold(self, now: float) -> None:
        if self._insert(now):
            return
        lapsed = VoucherUse.objects.filter(pk=self._id, held_until__lt=now)
        if not lapsed.update(held_until=self._held_until):
            raise self._spent()

    def settle(self, receipt: Sequence[str]) -> None:
        spend = sql.Update(VoucherUse, self._SPEND, [self._id])
        while not sql.insert_if_updated(PendingReceipt, PendingReceipt.FIELDS, receipt, spend):
            # The row is gone if our hold lapsed, and the request that took it over released it.
            if not self._insert(time()):
                raise self._spent()

    def release(self) -> None:
        sql.delete(VoucherUse.objects.filter(pk=self._id, held_until=self._held_until))

    def _insert(self, now: float) -> bool:
        self._held_until = now + HOLD_SECONDS
        return sql.insert_if_absent(VoucherUse, self._FIELDS, (self._id, self._held_until))

    def _spent(self) -> Refusal:
        return Refusal(
            Code.VOUCHER_SPENT,
            "This voucher is spent, or is paying for another request; send a new one.",
            price=self.charge.price,
        )
