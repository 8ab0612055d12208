"""For operators: a `requests` session that speaks the exchange. Needs no Django project."""

from ..protocol.keys import PrivateKey
from ..protocol.money import Price
from ..protocol.tokens import TokenIssuer
from .budget import Budget
from .purse import Offer
from .receipts import Receipt, ReceiptError
from .response import TermsResponse
from .session import TermsSession
from .transport import ResponseTooLarge

__all__ = [
    "Budget",
    "Offer",
    "Price",
    "PrivateKey",
    "Receipt",
    "ReceiptError",
    "ResponseTooLarge",
    "TermsResponse",
    "TermsSession",
    "TokenIssuer",
]
