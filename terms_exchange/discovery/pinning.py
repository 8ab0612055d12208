"""Keys that staff supply, so that none are fetched."""

from time import time
from typing import Any

from ..protocol.keys import KeySet
from .listing import MAX_BYTES


def keys_to_pin(source: bytes) -> dict[str, Any]:
    """Return the public keys in a JWK or a JWK Set, or raise `ValueError`."""
    if len(source) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 1024} KiB")
    if b"-----BEGIN" in source:
        raise ValueError("it is a PEM file, not a JWK; give the public keys as a JWK Set")
    keys = KeySet.parse(source)
    if all(key.has_expired(time()) for key in keys):
        raise ValueError("the exp of every key in it has passed; ask its owner for current keys")
    return keys.as_json()
