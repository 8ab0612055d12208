"""Paying on account. The database alone says whether there is credit left."""

import secrets
from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db.models import F, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from ...ledger.payments import HOLD_SECONDS, Deal
from ...models import PendingReceipt, sql
from ...protocol.bids import CrawlerError
from ...protocol.money import Price
from ...protocol.receipts import Charge
from ...protocol.refusals import Code, Refusal
from ...protocol.terms import PaymentMethod
from .models import Account, Balance, Hold

# Stands for no limit, and keeps a balance inside its 64-bit column.
MAX_OWED = 2**62


def deals(**kwargs: Any) -> dict[str, Deal]:
    return {
        account.operator: Deal(
            account.currency,
            partial(AccountPayment, account),
            account.contract_price,
            account.standing_agreement,
            account.suspended,
        )
        for account in Account.objects.all()
    }


class AccountPayment:
    def __init__(self, account: Account, price: Price) -> None:
        self.charge = Charge(price, {"method": PaymentMethod.ACCOUNT})
        self._operator, self._price = account.operator, price
        self._balance = Balance.key_of(account.operator, price.currency)
        # With no limit, there is nothing for requests to race for.
        self._hold = None if account.credit_limit is None else secrets.token_hex(16)

    def hold(self, now: float) -> None:
        if self._hold is None:
            return
        holds = Hold.objects.filter(balance=self._balance)
        with Hold.atomic():
            self._lock()
            sql.delete(holds.filter(held_until__lt=now))
            held = int(holds.aggregate(held=Sum("micros", default=0))["held"])
            if not self._balance_with_room_for(held + self._price.micros).exists():
                raise self._refusal()
            row = self._hold, self._balance, self._price.micros, now + HOLD_SECONDS
            sql.insert(Hold, ("id", "balance", "micros", "held_until"), [row])

    def settle(self, receipt: Sequence[str]) -> None:
        micros = self._price.micros
        with PendingReceipt.atomic():
            self._lock()
            owed = F("owed") + sql.bigint(micros)
            if not self._balance_with_room_for(micros).update(owed=owed):
                raise self._refusal()
            self.release()
            sql.insert(PendingReceipt, PendingReceipt.FIELDS, [receipt])

    def release(self) -> None:
        if self._hold:
            sql.delete(Hold.objects.filter(pk=self._hold))

    def _lock(self) -> None:
        Balance.add(self._operator, self._price.currency, 0)

    def _usable_account(self) -> QuerySet[Account]:
        """As it is now, and not as this worker last read it."""
        return Account.objects.filter(
            operator=self._operator, currency=self._price.currency, suspended=False
        )

    def _balance_with_room_for(self, micros: int) -> QuerySet[Balance]:
        limit = self._usable_account().values(limit=Coalesce("credit_limit", sql.bigint(MAX_OWED)))
        return Balance.objects.alias(after=F("owed") + sql.bigint(micros)).filter(
            pk=self._balance, after__lte=Subquery(limit)
        )

    def _refusal(self) -> Refusal:
        if self._usable_account().exists():
            code = Code.CREDIT_EXHAUSTED
            detail = "This would pass your credit limit; pay a statement, or send a voucher."
        else:
            code = Code.PAYMENT_REQUIRED
            detail = f"Your account can no longer pay {self._price}; send a voucher."
        return Refusal(code, detail, price=self._price, crawler_error=CrawlerError.PAYMENT_FAILED)
