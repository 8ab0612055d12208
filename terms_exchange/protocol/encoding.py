"""The encodings that JOSE uses throughout."""

import hashlib
import json
import re
from binascii import a2b_base64, b2a_base64
from itertools import accumulate
from typing import Any

compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

MAX_JSON_DEPTH = 64

_SHA256 = hashlib.sha256()
_NO_BRACKETS = re.compile(r"[^][{}]+")
_URL_SAFE = bytes.maketrans(b"+/", b"-_")
_STANDARD = bytes.maketrans(b"-_", b"+/")


def b64(data: bytes) -> str:
    return b2a_base64(data).translate(_URL_SAFE, b"=\n").decode()


def unb64(text: str) -> bytes:
    return a2b_base64(text.encode().translate(_STANDARD) + b"=" * (-len(text) % 4))


def sha256(data: bytes) -> bytes:
    # OpenSSL takes longer to start a hash than to copy one, or to hash a page.
    state = _SHA256.copy()
    state.update(data)
    return state.digest()


def sha256_b64(data: bytes) -> str:
    return b64(sha256(data))


def json_object(source: bytes | str) -> dict[str, Any]:
    """Read a JSON object. Anything else is a `ValueError`."""
    try:
        check_nesting(source)
        value = json.loads(source)
    except ValueError as error:
        raise ValueError(f"not valid JSON ({error})") from None
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def check_nesting(source: bytes | str) -> None:
    """Raise `ValueError` for JSON that is too deep. Call it before anything uses `json.loads`.

    That stops only at the recursion limit, which some libraries lift until the process crashes.
    """
    if isinstance(source, bytes):
        source = source.decode(json.detect_encoding(source), "surrogatepass")
    if source.count("[") + source.count("{") <= MAX_JSON_DEPTH:
        return
    outside_strings = source.replace("\\\\", "").replace('\\"', "").split('"')[::2]
    steps = (1 if each in "[{" else -1 for each in _NO_BRACKETS.sub("", "".join(outside_strings)))
    if any(depth > MAX_JSON_DEPTH for depth in accumulate(steps)):
        raise ValueError(f"it is nested more than {MAX_JSON_DEPTH} deep")
