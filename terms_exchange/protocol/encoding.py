"""The encodings that JOSE uses throughout."""

import hashlib
import json
from binascii import a2b_base64, b2a_base64
from typing import Any

compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

_URL_SAFE = bytes.maketrans(b"+/", b"-_")
_STANDARD = bytes.maketrans(b"-_", b"+/")


def b64(data: bytes) -> str:
    return b2a_base64(data).rstrip(b"=\n").translate(_URL_SAFE).decode()


def unb64(text: str) -> bytes:
    return a2b_base64(text.encode().translate(_STANDARD) + b"=" * (-len(text) % 4))


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def sha256_b64(data: bytes) -> str:
    return b64(sha256(data))


def json_object(source: bytes | str) -> dict[str, Any]:
    """Read a JSON object. Anything else is a `ValueError`."""
    try:
        value = json.loads(source)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON ({error})") from None
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value
