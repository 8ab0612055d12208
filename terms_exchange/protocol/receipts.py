"""Receipts: a site's signed statement of what it handed over, to whom and on what terms."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

from . import jws
from .components import Message
from .encoding import b64, sha256_b64
from .intent import Intent
from .keys import KeySet, PrivateKey
from .money import Price

RECEIPT_TYPE = "access-receipt+jwt"

_TEXT_CLAIMS = (
    *("iss", "jti", "operator", "keyid", "purpose", "use"),
    *("intent", "terms", "method", "path", "sig"),
)


class Charge(NamedTuple):
    price: Price
    # The `payment` claim: its method, and who owes the price.
    payment: Mapping[str, str]


@dataclass(slots=True)
class Delivery:
    """The facts that a receipt states."""

    message: Message
    operator: str
    key_thumbprint: str
    signature: bytes
    intent: Intent
    terms_id: str
    # When the signature was checked, so that a slow view cannot date a receipt past its expiry.
    admitted_at: float
    status: int
    body: bytes | None
    subject: str | None = None
    charge: Charge | None = None
    # Whether staff assigned the purpose, to a request that declared none.
    assigned: bool = False


def sign_receipt(delivery: Delivery, key: PrivateKey) -> str:
    message, issued_at = delivery.message, int(delivery.admitted_at)
    signature_digest = sha256(delivery.signature).digest()
    claims: dict[str, Any] = {
        "iss": message.origin,
        # A signature buys one receipt. The time leads, so that the log's index grows at one end.
        "jti": f"{issued_at:010x}{signature_digest[:11].hex()}",
        "iat": issued_at,
        "operator": delivery.operator,
        "keyid": delivery.key_thumbprint,
        "purpose": delivery.intent.purpose,
        "use": delivery.intent.use,
        "intent": "assigned" if delivery.assigned else "declared",
        "terms": delivery.terms_id,
        "method": message.method,
        "path": message.path,
        "status": delivery.status,
        "sig": b64(signature_digest),
    }
    if delivery.subject is not None:
        claims["sub"] = delivery.subject
    if delivery.body is not None:
        claims["digest"] = sha256_b64(delivery.body)
    if delivery.charge:
        claims["price"] = delivery.charge.price.as_json()
        claims["payment"] = delivery.charge.payment
    return jws.sign(claims, RECEIPT_TYPE, key)


def verify_receipt(receipt: str, keys: KeySet) -> dict[str, Any]:
    """Return the claims of a receipt that the site signed, or raise `ValueError`."""
    return _well_formed(jws.verify(receipt, RECEIPT_TYPE, keys))


def read_receipt(receipt: str) -> dict[str, Any]:
    """Return a receipt's claims without checking who signed them."""
    return _well_formed(jws.read(receipt, RECEIPT_TYPE).claims)


def price_of(claims: Mapping[str, Any]) -> Price | None:
    return Price.from_json(claims["price"]) if "price" in claims else None


def _well_formed(claims: dict[str, Any]) -> dict[str, Any]:
    missing = [name for name in _TEXT_CLAIMS if type(claims.get(name)) is not str]
    missing += [name for name in ("iat", "status") if type(claims.get(name)) is not int]
    if price_of(claims) and not isinstance(claims.get("payment"), dict):
        missing.append("payment")
    if missing:
        raise ValueError(f"it lacks {', '.join(missing)}")
    return claims
