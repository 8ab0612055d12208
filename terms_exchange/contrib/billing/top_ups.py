"""What the apps that take top-ups share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, ClassVar

from django.core.exceptions import ImproperlyConfigured
from rest_framework.request import Request

from ...api.base import ApiView, Audience
from ...api.problems import Problem
from ...payments.contract import Code, Example, Price, Refusal, Step
from ...protocol.money import parse_amount
from .models import Account


@dataclass(frozen=True, kw_only=True)
class Way:
    """A way to top up, which an app offers at an endpoint of its own."""

    # What a buyer calls it, such as "wallet" or "card".
    name: str
    # From the API's root, with AMOUNT where the amount goes: "account/top-up/AMOUNT/".
    path: str
    # Given a currency. It is asked for each 402, so it must not query.
    takes: Callable[[str], bool]
    # For the licensing page. They follow the step that opens an account.
    steps: Callable[[Example], Sequence[Step]]


_ways: dict[str, Way] = {}


def register(way: Way) -> None:
    """Call this from an app's `ready()`."""
    if "AMOUNT" not in way.path or way.path.startswith("/"):
        raise ImproperlyConfigured(f"The path {way.path!r} must be relative, and contain AMOUNT.")
    _ways[way.name] = way


def ways(currency: str) -> list[Way]:
    return [way for _, way in sorted(_ways.items()) if way.takes(currency)]


def describe(currency: str, api_url: str) -> list[dict[str, str]]:
    return [{"name": way.name, "url": api_url + way.path} for way in ways(currency)]


def account_of(operator: str | None) -> Account:
    """Return a signer's account as it is now, or raise the API's 404."""
    if account := Account.objects.filter(operator=operator).first():
        return account
    detail = "You have no account here. Open one with a signed POST to the API's account/."
    raise Problem(HTTPStatus.NOT_FOUND, "no-account", detail)


class TopUpView(ApiView):
    """For a signed POST to a route that has `<str:amount>`.

    The handler finds `account` and `amount` ready, and passes what arrives to `journal.record`.
    Override `uses_nonce` if a client sends the same signed request again with its payment.
    """

    audience = Audience.OPERATORS
    problems: ClassVar[tuple[HTTPStatus, ...]] = (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT)
    # The name of its registered `Way`, whose currencies it is then held to.
    way: ClassVar[str | None] = None
    # In millionths of the account's currency.
    minimum: ClassVar[int] = parse_amount("0.01")
    maximum: ClassVar[int] = parse_amount("1000000")

    account: Account
    amount: Price

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if self.caller.is_revoked:
            raise Refusal(Code.OPERATOR_REVOKED, "The site has revoked you, so you cannot top up.")
        self.account = account_of(self.caller.operator)
        currency = self.account.currency
        if self.account.suspended:
            detail = "Your account is suspended, so it cannot be topped up."
            raise Problem(HTTPStatus.FORBIDDEN, "account-suspended", detail)
        if self.way and self.way not in [way.name for way in ways(currency)]:
            detail = f"Your account is in {currency}, which this site does not take by {self.way}."
            raise Problem(HTTPStatus.CONFLICT, "currency-not-taken", detail)
        self.amount = self._read_amount(kwargs["amount"], currency)

    def _read_amount(self, text: str, currency: str) -> Price:
        try:
            micros = parse_amount(text)
        except ValueError as error:
            raise Problem.invalid({"amount": f"{error}."}) from None
        if not self.minimum <= micros <= self.maximum:
            least, most = Price(self.minimum, currency), Price(self.maximum, currency)
            raise Problem.invalid({"amount": f"Top up at least {least} and at most {most}."})
        return Price(micros, currency)
