"""The headers of x402, version 2."""

from base64 import b64decode, b64encode
from functools import lru_cache

import orjson
from x402.http.constants import PAYMENT_RESPONSE_HEADER
from x402.http.utils import decode_payment_signature_header, encode_payment_response_header
from x402.schemas import X402_VERSION, PaymentPayload, SettleResponse

from ...protocol.encoding import check_nesting
from .authorization import Authorization, Transfer

# A proxy has about 4 KiB for all of a response's headers.
MAX_URL_LENGTH = 600

_URL_GOES_HERE = "URL"


def challenge(asked: Transfer, url: str, error: str) -> str:
    before_url, after_url = _template(asked, error)
    return b64encode(before_url + orjson.dumps(url[:MAX_URL_LENGTH]) + after_url).decode()


# The library would check our own values again for each 402, which takes a fifth of its time.
@lru_cache(maxsize=64)
def _template(asked: Transfer, error: str) -> list[bytes]:
    required = {
        "x402Version": X402_VERSION,
        "error": error,
        "resource": {"url": _URL_GOES_HERE},
        "accepts": [asked.requirement],
    }
    return orjson.dumps(required).split(orjson.dumps(_URL_GOES_HERE), 1)


def read(header: str, asked: Transfer) -> Authorization:
    """Raise `ValueError` unless it pays what was asked."""
    try:
        check_nesting(b64decode(header).decode())
        payment = decode_payment_signature_header(header)
    except (ValueError, AttributeError):
        raise ValueError("it is not an x402 payment payload, as JSON in base64") from None
    if not (isinstance(payment, PaymentPayload) and payment.x402_version == X402_VERSION):
        raise ValueError(f"it is not of x402's version {X402_VERSION}")
    accepted, payload = payment.accepted, payment.payload
    if (accepted.scheme, accepted.network) != ("exact", asked.network):
        raise ValueError(f"it is not in the scheme exact on the network {asked.network}")
    if accepted.asset.lower() != asked.asset.lower():
        raise ValueError(f"it is in another token than {asked.asset}")
    return Authorization.read(asked, payload.get("authorization"), payload.get("signature"))


def outcome(paid: Authorization, transaction: str, reason: str = "") -> dict[str, str]:
    response = SettleResponse(
        success=not reason,
        error_reason=reason or None,
        transaction=transaction,
        network=paid.transfer.network,
        payer=paid.message["from"],
    )
    return {PAYMENT_RESPONSE_HEADER: encode_payment_response_header(response)}
