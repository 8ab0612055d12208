"""What a way to pay must do. docs/payment-methods.md explains it with an example."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..protocol.encoding import sha256
from ..protocol.export import Signatory
from ..protocol.money import Price
from ..protocol.payment_formats import Confirmation, PaidRequest, PaymentFormat
from ..protocol.refusals import Code, Refusal
from .buyers import Deal
from .instructions import Example, Instructions, Step

__all__ = [
    "HOLD_SECONDS",
    "Code",
    "Confirmation",
    "Example",
    "Instructions",
    "PaidRequest",
    "PaymentFormat",
    "PaymentMethod",
    "Price",
    "Refusal",
    "RemoteMethod",
    "Sale",
    "Signatory",
    "Step",
]

# After this long, what a killed worker left on hold must be free again.
HOLD_SECONDS = 60


@dataclass(slots=True)
class Sale:
    """One request for a page that has a price."""

    # Empty if nobody knows who is asking, which only a `RemoteMethod` is asked about.
    operator: str
    price: Price
    # By their names in lower case. A signature covers each `access-` header.
    headers: Mapping[str, str] = field(repr=False)
    # When the request arrived, in Unix seconds.
    now: float
    # False if the request's host may be somebody else's, who could have passed it on.
    is_own_host: bool
    # Takes a token, its `typ` and a kind of issuer. Returns its claims if an issuer of that kind
    # signed it for this site and operator, and otherwise raises `ValueError`.
    verify_token: Callable[[str, str, str], dict[str, Any]]
    url: str = ""
    # Its `Idempotency-Key`. With one, a retry is not to be charged again.
    key: str = ""
    # What else tells one purchase of this URL from another, such as the purpose.
    particulars: tuple[str, ...] = ()
    # False under ASGI, where a request that waits keeps no reader from being served.
    holds_a_thread: bool = True
    # Where the site's REST API is, if it has one. It ends with a slash.
    api_url: str | None = None
    # False if the operator is known by a token or an address. Only `on_account` methods are asked.
    is_signed: bool = True
    # Whether such an operator has agreed to this price, in its deal or when it took its token.
    is_agreed: bool = False
    # The operator's deal, if that set the price.
    deal: Deal | None = None
    # `settle` sets this to a month, as in 2027-01, if that month's fee has paid for the page.
    included: str = ""

    @property
    def purchase(self) -> str:
        """A digest that is the same for a request and its retries."""
        parts = self.operator, self.url, self.key, *self.particulars
        return sha256("\n".join(parts).encode(errors="replace")).hex()


class PaymentMethod(PaymentFormat, ABC):
    """Each worker makes a new instance whenever it loads the terms, and its threads share that."""

    def takes(self, currency: str) -> bool:
        """Tell whether a newcomer can come to pay in this way here, and in this currency."""
        return True

    def instructions(self, example: Example) -> Instructions | None:
        """Return what the licensing page says about this method. It may query."""
        return None

    def is_offered(self, sale: Sale) -> bool:
        return not sale.headers.keys().isdisjoint(self.headers)

    @abstractmethod
    def advice(self, sale: Sale) -> str:
        """Return a sentence for the 402 that says how to pay in this way, or an empty string."""

    @abstractmethod
    def check(self, sale: Sale) -> Any:
        """Return the offer, which the next three are given, or raise a `Refusal`. No writes."""

    def needs_hold(self, sale: Sale, offer: Any) -> bool:
        """Say no if `settle` is all but sure to succeed. A GET then saves a commit."""
        return True

    @abstractmethod
    def hold(self, sale: Sale, offer: Any) -> None:
        """Set the money aside before the view runs, or raise a `Refusal`."""

    @abstractmethod
    def settle(self, sale: Sale, offer: Any) -> Mapping[str, str]:
        """Take the money in the receipt's transaction, or raise a `Refusal`.

        Returns what the receipt's `payment` says besides the method.
        """

    @abstractmethod
    def release(self, sale: Sale, offer: Any) -> None:
        """Undo a hold. If it was settled or released already, change nothing."""


class RemoteMethod(PaymentMethod):
    """A method whose payment proves who pays, and is collected by another service.

    So a request need not be signed to use it. The gate calls `check`, `hold`, `verify`, the view,
    `collect` and `settle`. Both `verify` and `collect` run in a thread and outside any transaction,
    and each must keep a deadline of its own.
    """

    @abstractmethod
    def challenge(self, sale: Sale, refusal: Refusal) -> Mapping[str, str]:
        """Return the headers with which a 402 asks for this payment."""

    @abstractmethod
    def payer_of(self, offer: Any) -> Signatory:
        """Return who the offer says is paying. It proves nothing until `verify` has passed."""

    @abstractmethod
    def verify(self, sale: Sale, offer: Any) -> None:
        """Ask the service whether the payment is good, and raise a `Refusal` if it is not."""

    @abstractmethod
    def collect(self, sale: Sale, offer: Any) -> Mapping[str, str]:
        """Have the service move the money, or raise a `Refusal`. Returns the response's headers."""

    @abstractmethod
    def maintain(self, now: float) -> None:
        """Follow up payments whose outcome is unknown. Each worker calls this in the background."""
