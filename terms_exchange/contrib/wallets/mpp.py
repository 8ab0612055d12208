"""The headers of the Machine Payments Protocol, for its `evm` method."""

from datetime import UTC, datetime
from functools import lru_cache
from hashlib import blake2b

from django.conf import settings
from django.utils.crypto import constant_time_compare, salted_hmac
from eth_hash.auto import keccak
from mpp import Challenge, Credential, ParseError, Receipt

from ...protocol.encoding import check_nesting, compact_json, unb64
from .authorization import VALID_FOR_SECONDS, Authorization, Transfer

METHOD, INTENT = "evm", "charge"
SALT_BYTES = 12

_SCHEME = "payment "
_SALT_LENGTH = 2 * SALT_BYTES
_ID_GOES_HERE = "ID"


def is_credential(header: str) -> bool:
    return header[: len(_SCHEME)].lower() == _SCHEME


def challenge(asked: Transfer, decimals: int, url: str, now: float, salt: bytes) -> str:
    """`salt` must be new each time, since the wallet makes its nonce from the challenge's id.

    It need not be secret. The rest of the id is a MAC, which nobody else can make.
    """
    expires, before_id, after_id = _template(asked, decimals, _realm(url), int(now))
    return before_id + _identifier(salt.hex(), asked, url, expires) + after_id


def read(header: str, asked: Transfer, url: str) -> tuple[Authorization, str]:
    """Return it with its challenge's id, or raise `ValueError` unless it pays for this URL."""
    try:
        check_nesting(unb64(header.strip()[len(_SCHEME) :].strip()))
        credential = Credential.from_authorization(header)
    except (ParseError, ValueError) as error:
        raise ValueError(f"it cannot be read ({str(error)[:80]})") from None
    echo, payload = credential.challenge, credential.payload
    expected = _identifier(echo.id[:_SALT_LENGTH], asked, url, echo.expires or "")
    is_ours = (echo.method, echo.intent, echo.realm) == (METHOD, INTENT, _realm(url))
    if not (is_ours and constant_time_compare(echo.id, expected)):
        raise ValueError("it answers no challenge of this site for this URL and price")
    signature = payload.get("signature") if isinstance(payload, dict) else None
    authorization = Authorization.read(asked, payload, signature)
    # The libraries hash the two as a JSON array, and the draft has them joined.
    hashed = compact_json([echo.id, echo.realm]), echo.id + echo.realm
    if authorization.message["nonce"] not in (f"0x{keccak(t.encode()).hex()}" for t in hashed):
        raise ValueError("its nonce is not the hash of its challenge")
    if authorization.valid_before > datetime.fromisoformat(echo.expires or "").timestamp():
        raise ValueError("it is valid for longer than its challenge")
    return authorization, echo.id


def outcome(challenge_id: str, paid: Authorization, transaction: str) -> dict[str, str]:
    details = {"challengeId": challenge_id, "chainId": paid.transfer.chain_id}
    receipt = Receipt("success", datetime.now(UTC), transaction, METHOD, extensions=details)
    return {"Payment-Receipt": receipt.to_payment_receipt()}


def _realm(url: str) -> str:
    return url.split("/", 3)[2]


def _identifier(salt: str, asked: Transfer, url: str, expires: str) -> str:
    """Bind a challenge to its terms, so that the site need keep none."""
    mac = _empty_mac(settings.SECRET_KEY, asked).copy()
    mac.update(f"{salt}\n{url}\n{expires}".encode(errors="replace"))
    return salt + mac.hexdigest()


@lru_cache(maxsize=64)
def _empty_mac(secret: str, asked: Transfer) -> blake2b:
    key = salted_hmac(__name__, compact_json(asked), secret, algorithm="sha256").digest()
    return blake2b(key=key, digest_size=16)


# The library takes longer to write this header than all the rest of a 402 does.
@lru_cache(maxsize=64)
def _template(asked: Transfer, decimals: int, realm: str, second: int) -> tuple[str, ...]:
    expires = f"{datetime.fromtimestamp(second + VALID_FOR_SECONDS, UTC):%Y-%m-%dT%H:%M:%SZ}"
    details = {
        "chainId": asked.chain_id,
        "credentialTypes": ["authorization"],
        "decimals": decimals,
    }
    request = {
        "amount": str(asked.units),
        "currency": asked.asset,
        "recipient": asked.pay_to,
        "methodDetails": details,
    }
    template = Challenge(_ID_GOES_HERE, METHOD, INTENT, request, expires=expires)
    return expires, *template.to_www_authenticate(realm).split(_ID_GOES_HERE, 1)
