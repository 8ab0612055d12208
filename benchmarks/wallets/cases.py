"""The requests, and the most that each may cost as a share of a request to x402's middleware."""

from collections.abc import Callable
from time import time
from typing import NamedTuple

from terms_exchange.protocol.bids import price_header
from terms_exchange.protocol.botauth import sign_request
from terms_exchange.protocol.components import Message
from tests.support.facilitator import Wallet

from ..gate.cases import BROWSER, OPERATOR, OPERATOR_KEY, PRICE, SITE

TERMS = f"""Version: 1

Path: /news/
Purpose: search allow use=reference

Path: /premium/
Unsigned: challenge
Purpose: agent charge {PRICE}/request use=reference
"""
PROGRAM = {"User-Agent": "ExampleBot/1.0", "Accept": "*/*"}

_wallet = Wallet()


def _reader(path, ask):
    return {"User-Agent": BROWSER, "Accept": "text/html"}


def _program(path, ask):
    return PROGRAM


def _x402(path, ask):
    return PROGRAM | _wallet.x402(ask(path, PROGRAM))


def _mpp(path, ask):
    return PROGRAM | _wallet.mpp(ask(path, PROGRAM))


def _prepaid(path, ask):
    headers = PROGRAM | {
        "Access-Intent": 'purpose="agent", use="reference"',
        "crawler-max-price": price_header(PRICE),
    }
    message = Message.for_url("GET", SITE + path, headers)
    return headers | sign_request(message, OPERATOR_KEY, OPERATOR, now=time(), lifetime=300)


class Case(NamedTuple):
    name: str
    section: str
    # Takes a path, and a function that fetches the headers of an answer. Returns those to send.
    headers: Callable
    bar: float
    status: int = 200
    # The headers that our answer must have. That of x402's middleware must have the first.
    expected: tuple[str, ...] = ()
    # Whether x402's middleware can do this. If not, the bar is a share of its payment.
    is_shared: bool = True

    @property
    def has_receipt(self):
        return "Access-Receipt" in self.expected


X402 = Case("A payment by x402", "premium", _x402, 1, 200, ("PAYMENT-RESPONSE", "Access-Receipt"))
MPP = Case(
    "A payment by MPP", "premium", _mpp, 1, 200, ("Payment-Receipt", "Access-Receipt"), False
)
PREPAID = Case("A prepaid page", "premium", _prepaid, 0.25, 200, ("Access-Receipt",), False)
CASES = [
    Case("A free page", "news", _reader, 0.5),
    Case("A 402", "premium", _program, 0.5, 402, ("PAYMENT-REQUIRED", "WWW-Authenticate")),
    X402,
    MPP,
    PREPAID,
]
