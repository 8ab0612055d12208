"""The headers of x402, version 2."""

from base64 import b64encode

import orjson
from mpp import x402

from .authorization import Authorization, Transfer

# A proxy has about 4 KiB for all of a response's headers.
MAX_URL_LENGTH = 600


def challenge(asked: Transfer, url: str, error: str) -> dict[str, str]:
    required: x402.PaymentRequired = {
        "x402Version": x402.X402_VERSION,
        "error": error,
        "resource": {"url": url[:MAX_URL_LENGTH]},
        "accepts": [asked.requirement],
    }
    # The library's encoder checks our own values again, which would take a fifth of a 402's time.
    return {x402.PAYMENT_REQUIRED_HEADER: b64encode(orjson.dumps(required)).decode()}


def read(header: str, asked: Transfer) -> Authorization:
    """Raise `ValueError` unless it pays what was asked."""
    payment = x402.decode_payment_signature(header)
    accepted, payload = payment["accepted"], payment["payload"]
    if accepted["network"] != asked.network:
        raise ValueError(f"it is on the network {accepted['network'][:40]}, not {asked.network}")
    if accepted["asset"].lower() != asked.asset.lower():
        raise ValueError(f"it is in another token than {asked.asset}")
    return Authorization.read(asked, payload.get("authorization"), payload.get("signature"))


def outcome(paid: Authorization, transaction: str, reason: str = "") -> dict[str, str]:
    response: x402.SettleResponse = {
        "success": not reason,
        "transaction": transaction,
        "network": paid.transfer.network,
        "payer": paid.message["from"],
    }
    if reason:
        response["errorReason"] = reason
    return {x402.PAYMENT_RESPONSE_HEADER: x402.encode_payment_response(response)}
