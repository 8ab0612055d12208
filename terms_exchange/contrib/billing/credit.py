"""Paying on credit, to be billed at the month's end."""

from collections.abc import Mapping

from django.utils.translation import gettext

from ...models import Origin
from ...payments.contract import Example, Instructions, Price, Refusal, Sale, Step
from ...protocol.payment_formats import AccountFormat
from . import paying
from .holds import Debit, on_credit
from .models import Balance


class Accounts(AccountFormat, paying.AccountMethod):
    def __init__(self) -> None:
        super().__init__()
        self._holds = on_credit()
        self._currencies = {each.currency for each in self._accounts.values() if each.has_credit}
        links = Origin.objects.values_list("payments", flat=True)
        self._is_advertised = any(name == self.name for each in links for name, _ in each)

    def takes(self, currency: str) -> bool:
        """Only staff give credit, so it exists where they have given some or say that they do."""
        return self._is_advertised or currency in self._currencies

    def instructions(self, example: Example) -> Instructions:
        asking = gettext("Ask the site for a credit limit. It sends a statement after each month.")
        steps = [Step(asking), paying.bidding_step(example)]
        return Instructions(gettext("An account on credit"), steps)

    def price_for(self, sale: Sale) -> Price | None:
        account = self._account_of(sale)
        if account is None or account.suspended or account.contract_price is None:
            return sale.price
        return Price(account.contract_price, account.currency) if account.contract_price else None

    def is_offered(self, sale: Sale) -> bool:
        account = self._account_of(sale)
        if account is None or not self._buys_on_credit(account):
            return False
        return account.standing_agreement or super().is_offered(sale)

    def advice(self, sale: Sale) -> str:
        account = self._account_of(sale)
        if account is None:
            return "You have no account here." if super().is_offered(sale) else ""
        if not account.has_credit:
            return ""
        return paying.obstacle(account, sale.price) or paying.how_to_bid(sale.price)

    def check(self, sale: Sale) -> Debit:
        account = self._accounts[sale.operator]
        paying.check_bid(account, sale)
        return Debit.new(sale)

    def needs_hold(self, sale: Sale, offer: Debit) -> bool:
        has_limit = self._accounts[sale.operator].credit_limit is not None
        return has_limit and not self._holds.is_ample(sale)

    def hold(self, sale: Sale, offer: Debit) -> None:
        if not self._holds.hold(sale, offer):
            _start_balance(sale)
            if not self._holds.hold(sale, offer):
                raise _why_no_room(sale)

    def settle(self, sale: Sale, offer: Debit) -> Mapping[str, str]:
        if not self._holds.spend(sale, offer):
            _start_balance(sale)
            if not self._holds.spend(sale, offer):
                raise _why_no_room(sale)
        return {}

    def release(self, sale: Sale, offer: Debit) -> None:
        self._holds.release(sale, offer)


def _start_balance(sale: Sale) -> None:
    """An account has none before its first purchase in a currency."""
    Balance.add(sale.operator, sale.price.currency, 0)


def _why_no_room(sale: Sale) -> Refusal:
    return paying.why_no_room(
        sale,
        "This would pass your credit limit; pay a statement, or pay in another way.",
        "It has reached its credit limit. Raise that, or mark a statement as paid.",
    )
