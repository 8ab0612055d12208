"""The claims of a receipt that a log is filtered and summed by."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

from .paths import encode_path, is_plain
from .receipts import price_of

MAX_PATH_LENGTH = 700


class Columns(NamedTuple):
    jti: str = ""
    issued_at: int = 0
    operator: str = ""
    purpose: str = ""
    path: str = ""
    micros: int = 0
    currency: str = ""
    payment: str = ""
    # Who owes the price: the issuer that the payment names, or else the operator.
    payer: str = ""

    @classmethod
    def of(cls, claims: Mapping[str, Any]) -> Self:
        path = column_path(claims["path"])
        request = claims["jti"], claims["iat"], claims["operator"], claims["purpose"], path
        if price := price_of(claims):
            method = claims["payment"].get("method", "")
            payer = claims["payment"].get("iss", claims["operator"])
            return cls(*request, price.micros, price.currency, method, payer)
        return cls(*request)


def column_path(signed_path: str) -> str:
    """Return one spelling of a path, so that /%6Dembers/ cannot hide from a filter."""
    path = signed_path if is_plain(signed_path) else encode_path(unquote(signed_path))
    return path[:MAX_PATH_LENGTH]


def folder_of(path: str) -> str:
    """Return "/news/" for "/news/2026/a/", and "/" for a page such as "/about/"."""
    return path[: path.find("/", 1, -1) + 1] or "/"
