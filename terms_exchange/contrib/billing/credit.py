"""Paying on account. The database alone says whether there is credit left."""

import secrets
from collections.abc import Mapping

from django.db.models import F, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from ...models import sql
from ...payments.contract import HOLD_SECONDS, Code, PaymentMethod, Price, Refusal, Sale
from ...protocol.bids import MAX_PRICE, CrawlerError, price_header, read_bid
from ...protocol.payment_formats import AccountFormat
from .models import Account, Balance, Hold

# Stands for no limit, and keeps a balance inside its 64-bit column.
MAX_OWED = 2**62


class Accounts(AccountFormat, PaymentMethod):
    """An offer is the id of its hold, or None where there is no limit for requests to race for."""

    def __init__(self) -> None:
        self._accounts = {account.operator: account for account in Account.objects.all()}

    def price_for(self, sale: Sale) -> Price | None:
        account = self._account_of(sale)
        if account is None or account.suspended or account.contract_price is None:
            return sale.price
        return Price(account.contract_price, account.currency) if account.contract_price else None

    def is_offered(self, sale: Sale) -> bool:
        account = self._account_of(sale)
        if account is None:
            return False
        return account.standing_agreement or super().is_offered(sale)

    def advice(self, sale: Sale) -> str:
        account = self._account_of(sale)
        if account is None:
            return "You have no account here." if super().is_offered(sale) else ""
        offer = f"Send {MAX_PRICE}: {price_header(sale.price)}, and cover it with the signature."
        return _obstacle(account, sale.price) or offer

    def check(self, sale: Sale) -> str | None:
        account, bid = self._accounts[sale.operator], read_bid(sale.headers)
        if obstacle := _obstacle(account, sale.price):
            raise _refusal(Code.PAYMENT_REQUIRED, f"{obstacle} Pay in another way.", sale)
        if bid:
            bid.check(sale.price)
        return None if account.credit_limit is None else secrets.token_hex(16)

    def hold(self, sale: Sale, offer: str | None) -> None:
        if offer is None:
            return
        balance, until = _balance_key(sale), sale.now + HOLD_SECONDS
        holds = Hold.objects.filter(balance=balance)
        with Hold.atomic():
            _lock(sale)
            # A hold that ends far ahead was made while the clock was wrong.
            lapsed = Q(held_until__lt=sale.now) | Q(held_until__gt=until + HOLD_SECONDS)
            sql.delete(holds.filter(lapsed))
            held = int(holds.aggregate(held=Sum("micros", default=0))["held"])
            if not _balance_with_room_for(held + sale.price.micros, sale).exists():
                raise _why_no_room(sale)
            row = offer, balance, sale.price.micros, until
            sql.insert(Hold, ("id", "balance", "micros", "held_until"), [row])

    def settle(self, sale: Sale, offer: str | None) -> Mapping[str, str]:
        micros = sale.price.micros
        _lock(sale)
        if not _balance_with_room_for(micros, sale).update(owed=F("owed") + sql.bigint(micros)):
            raise _why_no_room(sale)
        self.release(sale, offer)
        return {}

    def release(self, sale: Sale, offer: str | None) -> None:
        if offer:
            sql.delete(Hold.objects.filter(pk=offer))

    def _account_of(self, sale: Sale) -> Account | None:
        return self._accounts.get(sale.operator) if sale.is_own_host else None


def _obstacle(account: Account, price: Price) -> str:
    if account.suspended:
        return "Your account is suspended."
    return "" if account.currency == price.currency else f"Your account is in {account.currency}."


def _balance_key(sale: Sale) -> int:
    return Balance.key_of(sale.operator, sale.price.currency)


def _lock(sale: Sale) -> None:
    Balance.add(sale.operator, sale.price.currency, 0)


def _usable_account(sale: Sale) -> QuerySet[Account]:
    """As it is now, and not as this worker last read it."""
    return Account.objects.filter(
        operator=sale.operator, currency=sale.price.currency, suspended=False
    )


def _balance_with_room_for(micros: int, sale: Sale) -> QuerySet[Balance]:
    limit = _usable_account(sale).values(limit=Coalesce("credit_limit", sql.bigint(MAX_OWED)))
    return Balance.objects.alias(after=F("owed") + sql.bigint(micros)).filter(
        pk=_balance_key(sale), after__lte=Subquery(limit)
    )


def _why_no_room(sale: Sale) -> Refusal:
    if _usable_account(sale).exists():
        detail = "This would pass your credit limit; pay a statement, or pay in another way."
        return _refusal(Code.CREDIT_EXHAUSTED, detail, sale)
    detail = f"Your account can no longer pay {sale.price}; pay in another way."
    return _refusal(Code.PAYMENT_REQUIRED, detail, sale)


def _refusal(code: Code, detail: str, sale: Sale) -> Refusal:
    return Refusal(code, detail, price=sale.price, crawler_error=CrawlerError.PAYMENT_FAILED)
