"""Compact JWS, the envelope of tokens, receipts and checkpoints."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import orjson
from jwt import PyJWS, PyJWTError

from .encoding import b64, check_nesting, unb64
from .keys import KeySet, PrivateKey, PublicKey, key_that_signed

# JOSE's names for the algorithms that `PublicKey` knows by their RFC 9421 names.
ALGORITHMS = {
    "EdDSA": "ed25519",
    "Ed25519": "ed25519",
    "ES256": "ecdsa-p256-sha256",
    "RS256": "rsa-v1_5-sha256",
}


# A private instance, so that a site's own use of PyJWT is left as it is.
_jws = PyJWS(algorithms=[])
_UNVERIFIED: Any = {"verify_signature": False}


@dataclass(slots=True)
class Token:
    """A JWS that has been read. Its claims mean nothing until `is_signed_by` says so."""

    claims: dict[str, Any]
    key_id: str | None
    algorithm: str
    signed: bytes
    signature: bytes

    def is_signed_by(self, keys: Iterable[PublicKey]) -> bool:
        return key_that_signed(keys, self.signature, self.signed, self.algorithm) is not None


def sign(claims: Mapping[str, Any], typ: str, key: PrivateKey) -> str:
    signed = f"{_header(typ, key.public.thumbprint)}.{b64(orjson.dumps(claims))}"
    return f"{signed}.{b64(key.sign(signed.encode()))}"


@lru_cache(maxsize=64)
def _header(typ: str, key_id: str) -> str:
    return b64(orjson.dumps({"alg": "EdDSA", "kid": key_id, "typ": typ}))


def read(text: str, typ: str) -> Token:
    """Take a JWS of type `typ` apart, or raise `ValueError`."""
    signed, _, signature = text.rpartition(".")
    header, dot, payload = signed.partition(".")
    if not dot:
        raise ValueError("it is not a compact JWS (it needs three segments)")
    key_id, algorithm = _read_header(header, typ)
    value = _segment(signature)
    try:
        claims = orjson.loads(_segment(payload))
    except orjson.JSONDecodeError as error:
        raise ValueError(f"its payload is not valid JSON ({error})") from None
    if not isinstance(claims, dict):
        raise ValueError("its payload is not a JSON object")
    return Token(claims, key_id, algorithm, signed.encode(), value)


@lru_cache(maxsize=256)
def _read_header(segment: str, typ: str) -> tuple[str | None, str]:
    """Return the key id and the algorithm. All that an issuer signs with a key has one header."""
    check_nesting(_segment(segment))
    header = _decode(f"{segment}..")["header"]
    if str(header.get("typ")).lower().removeprefix("application/") != typ:
        raise ValueError(f"its typ must be {typ}")
    algorithm = ALGORITHMS.get(str(header.get("alg")))
    if algorithm is None:
        raise ValueError(f"its alg must be one of {', '.join(ALGORITHMS)}")
    return header.get("kid"), algorithm


def _segment(text: str) -> bytes:
    # PyJWT checks the alphabet byte by byte, at the cost of a signature. Encoding again shows as
    # much. Any other segment is left for PyJWT to judge, as the payload of an empty header.
    try:
        if b64(decoded := unb64(text)) == text:
            return decoded
    except ValueError:
        pass
    return bytes(_decode(f"e30.{text}.")["payload"])


def _decode(text: str) -> dict[str, Any]:
    try:
        return _jws.decode_complete(text.encode(errors="replace"), options=_UNVERIFIED)
    except PyJWTError as error:
        # It can quote the header, in which JSON allows a lone surrogate.
        raise ValueError(f"it is not a compact JWS ({str(error)[:200]!r})") from None


def verify(text: str, typ: str, keys: KeySet) -> dict[str, Any]:
    """Return the claims of a JWS that one of `keys` signed, or raise `ValueError`."""
    token = read(text, typ)
    candidates = keys.find(token.key_id)
    if not candidates:
        raise ValueError(f"its key {token.key_id!r} is not among the site's keys")
    if not token.is_signed_by(candidates):
        raise ValueError("its signature does not verify")
    return token.claims
