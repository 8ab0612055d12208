"""Tying a request's body to its signature, through `Content-Digest` (RFC 9530)."""

import hashlib
import re

from .botauth import SignedRequest
from .encoding import sha256
from .fields import parse_field, serialize
from .refusals import Code, Refusal

_ALGORITHMS = {"sha-256": hashlib.sha256, "sha-512": hashlib.sha512}
# Its line in a signature base. One with `;key` would leave the other digests open to change.
_COVERED = re.compile('^"content-digest"(?:;sf)?: ', re.MULTILINE)


def content_digest(body: bytes) -> str:
    return serialize({"sha-256": sha256(body)})


def check_body(signed: SignedRequest, body: bytes) -> None:
    """Raise a refusal unless the signature covers a digest of this body."""
    if not _COVERED.search(signed.base):
        detail = "Send Content-Digest, and cover the whole header with the signature."
        raise Refusal(Code.SIGNATURE_INCOMPLETE, detail)
    stated = parse_field("Content-Digest", signed.message.headers["content-digest"])
    known = stated.keys() & _ALGORITHMS.keys()
    if not known:
        raise Refusal(Code.MALFORMED, f"Content-Digest needs {' or '.join(_ALGORITHMS)}.")
    if any(stated[name][0] != _ALGORITHMS[name](body).digest() for name in known):
        raise Refusal(Code.SIGNATURE_INVALID, "The body does not match its Content-Digest.")
