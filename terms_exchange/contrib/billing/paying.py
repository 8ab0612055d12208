"""What the two ways to pay from an account share."""

import shlex
from abc import abstractmethod
from collections.abc import Mapping

from django.utils.translation import gettext

from ...payments.contract import Code, Example, PaymentMethod, Price, Refusal, Sale, Step
from ...protocol.bids import MAX_PRICE, CrawlerError, price_header, read_bid
from ...runtime.notices import notify
from . import included
from .holds import Debit, Holds
from .models import Account, Balance

# Those of the licensing page's other commands.
_SIGNER_OPTIONS = '--key bot.key --operator "$OPERATOR"'


class AccountMethod(PaymentMethod):
    """A page that a monthly fee includes is counted in place of being paid for.

    Whether one is left is known only in the receipt's transaction. So while one may be, nothing is
    held, and the checks that a payment needs wait until then.
    """

    _holds: Holds

    def __init__(self) -> None:
        # Strangers' empty accounts are left out, so that they cannot slow the loading of terms.
        accounts = Account.objects.filter(is_provisional=False).defer("contact", "email")
        self._accounts = {account.operator: account for account in accounts}
        self._credit_notes = set(Balance.objects.filter(owed__lt=0).values_list("pk", flat=True))

    def check(self, sale: Sale) -> Debit:
        if not included.may_cover(sale):
            self._check_payable(sale)
        return self._holds.new_debit(sale)

    def needs_hold(self, sale: Sale, offer: Debit) -> bool:
        return not (included.may_cover(sale) or self._has_ample_room(sale))

    def hold(self, sale: Sale, offer: Debit) -> None:
        if included.has_one_left(sale):
            return
        if included.may_cover(sale):
            self._check_payable(sale)
        self._set_aside(sale, offer)

    def settle(self, sale: Sale, offer: Debit) -> Mapping[str, str]:
        # Only a page that had none left when it was held has money set aside.
        if not offer.is_held and included.take(sale):
            return {}
        if sale.deal:
            self._check_payable(sale)
        return self._spend(sale, offer)

    def release(self, sale: Sale, offer: Debit) -> None:
        if offer.is_held:
            self._holds.release(sale, offer)

    @abstractmethod
    def _check_payable(self, sale: Sale) -> None: ...

    @abstractmethod
    def _has_ample_room(self, sale: Sale) -> bool: ...

    @abstractmethod
    def _set_aside(self, sale: Sale, debit: Debit) -> None: ...

    @abstractmethod
    def _spend(self, sale: Sale, debit: Debit) -> Mapping[str, str]: ...

    def _agrees_to_pay(self, account: Account, sale: Sale) -> bool:
        return account.standing_agreement or sale.is_agreed or PaymentMethod.is_offered(self, sale)

    def _buys_on_credit(self, account: Account) -> bool:
        """One with a limit of zero can still use up what a correction left in its favour."""
        if account.has_credit or not self._credit_notes:
            return account.has_credit
        return Balance.key_of(account.operator, account.currency) in self._credit_notes

    def _account_of(self, sale: Sale) -> Account | None:
        return self._accounts.get(sale.operator) if sale.is_own_host else None


def check_bid(account: Account, sale: Sale) -> None:
    bid = read_bid(sale.headers)
    if problem := obstacle(account, sale.price):
        raise refusal(Code.PAYMENT_REQUIRED, f"{problem} Pay in another way.", sale)
    if bid:
        bid.check(sale.price)


def obstacle(account: Account, price: Price) -> str:
    if account.suspended:
        return "Your account is suspended."
    return "" if account.currency == price.currency else f"Your account is in {account.currency}."


def how_to_bid(sale: Sale) -> str:
    bid = f"{MAX_PRICE}: {price_header(sale.price)}"
    if sale.is_signed:
        return f"Send {bid}, and cover it with the signature."
    return f"Get a token for a licence that states this price, or send {bid}."


def account_command(example: Example) -> str:
    return f"terms-exchange account {shlex.quote(example.api_url)} {_SIGNER_OPTIONS}"


def bidding_step(example: Example) -> Step:
    page = shlex.join([example.page_url, "--purpose", example.purpose, "--use", example.use])
    price = shlex.quote(price_header(example.price))
    return Step(
        gettext("Buy a page, by signing the most that you will pay for it."),
        f"terms-exchange fetch {page} {_SIGNER_OPTIONS} --max-price {price}",
    )


def why_no_room(sale: Sale, exhausted: str, for_staff: str) -> Refusal:
    """Return the refusal for a hold or a spend that failed, and tell staff if money ran out."""
    account = Account.objects.filter(operator=sale.operator).first()
    if account is None or obstacle(account, sale.price):
        detail = f"Your account can no longer pay {sale.price}; pay in another way."
        return refusal(Code.PAYMENT_REQUIRED, detail, sale)
    # Staff heard of the sign-up, and an account that was never funded has not run out.
    if not account.is_provisional:
        body = f"{sale.operator} was refused a page that costs {sale.price}. {for_staff}"
        notify("account-exhausted", sale.operator, f"{sale.operator} cannot pay any more", body)
    return refusal(Code.CREDIT_EXHAUSTED, exhausted, sale)


def refusal(code: Code, detail: str, sale: Sale) -> Refusal:
    return Refusal(code, detail, price=sale.price, crawler_error=CrawlerError.PAYMENT_FAILED)
