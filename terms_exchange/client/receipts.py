"""Checking that a receipt is the site's, and is for the request and the response at hand."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from requests import RequestException

from ..protocol.botauth import WALLET_FIELDS, read_signed_request
from ..protocol.components import Message
from ..protocol.evidence import UnknownMethod, check_request
from ..protocol.money import Price
from ..protocol.receipts import price_of


class ReceiptError(RequestException):
    """A receipt is forged, untrue, or missing from a charge. The response is on the exception."""


class Receipt(NamedTuple):
    """A verified receipt. Keep `token`: it is what proves the delivery."""

    token: str
    claims: Mapping[str, Any]

    @property
    def price(self) -> Price | None:
        return price_of(self.claims)

    @property
    def is_paid_for(self) -> bool:
        """Whether it was charged, or repeats one that was."""
        return "price" in self.claims or "repeats" in self.claims


def pays_from_wallet(headers: Mapping[str, Any]) -> bool:
    """Tell whether the caller has added a payment by x402 or MPP."""
    is_mpp = str(headers.get("authorization")).lower().startswith("payment ")
    return is_mpp or any(name in headers for name in WALLET_FIELDS)


def check_receipt(receipt: Receipt, sent: Message, status: int, agreed: Price | None) -> None:
    """Raise `ValueError` unless the receipt states what was asked, answered and agreed."""
    claim = read_signed_request(sent)
    for name, value in (("status", status), ("keyid", claim.key_id)):
        if receipt.claims[name] != value:
            raise ValueError(f"its {name} is {receipt.claims[name]!r}, not {value!r}")
    # The request that we hold is the evidence, so it is checked as an auditor would check it.
    try:
        check_request(receipt.claims, claim.base, claim.signature)
    except ValueError as error:
        # All else was checked. The caller's own wallet signed for the amount, so none was forced.
        if not (isinstance(error, UnknownMethod) and pays_from_wallet(sent.headers)):
            raise ValueError(f"the request does not back it: {error}") from None
    if receipt.price and agreed and not agreed.covers(receipt.price):
        raise ValueError(f"it charges {receipt.price}, and {agreed} was agreed")
