"""The tokens that a request presents, from the site itself or an issuer that staff registered."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..models import Issuer
from ..protocol import jws, tokens
from ..protocol.keys import PublicKey
from ..protocol.refusals import Code, Refusal
from ..protocol.tokens import Binding, Delegation
from ..runtime.snapshot import KeySource
from ..runtime.worker import Worker
from .visit import Visit

# Starts the `jti` of a delegation that the site issued.
CONNECTION_PREFIX = "terms-connection-"
MAX_REMEMBERED = 1024

# Takes such a token and the snapshot's generation. Returns its scopes, or raises `ValueError`.
ConnectionCheck = Callable[[str, str | None], frozenset[str]]
_connection_check: ConnectionCheck | None = None


class _Verified(NamedTuple):
    issuer: str
    key_id: str | None
    keys: tuple[PublicKey, ...]
    binding: Binding
    delegation: Delegation


# An agent sends one delegation many times, and its signature costs as much as the request's.
_verified: dict[str, _Verified] = {}


def set_connection_check(check: ConnectionCheck) -> None:
    global _connection_check
    _connection_check = check


def find_keys(
    worker: Worker, source: KeySource, key_id: str | None, *, known: bool, now: float
) -> tuple[PublicKey, ...]:
    if source.pinned is not None:
        return source.pinned.find_valid(key_id, now)
    return worker.keyring.find(source.url, key_id, known=known, now=now)


def verify_token(visit: Visit, operator: str, text: str, typ: str, kind: str) -> dict[str, Any]:
    """Return a token's claims, if an issuer of this kind signed it for this site and operator."""
    token = jws.read(text, typ)
    _keys_that_signed(visit, token, kind)
    _check_binding(visit, operator, Binding(token.claims))
    return token.claims


def read_delegation(visit: Visit, operator: str, text: str) -> Delegation:
    try:
        binding, delegation = _remembered(visit, text) or _verify_delegation(visit, text)
        _check_binding(visit, operator, binding)
    except ValueError as error:
        detail = f"The delegation token was refused: {error}."
        raise Refusal(Code.DELEGATION_INVALID, detail) from None
    return delegation


def _remembered(visit: Visit, text: str) -> tuple[Binding, Delegation] | None:
    """Return what an earlier check found, as long as the issuer still has the same keys."""
    seen = _verified.get(text)
    if seen and seen.keys == _issuers_keys(visit, Issuer.Kind.DELEGATION, seen.issuer, seen.key_id):
        return seen.binding, seen.delegation
    return None


def _verify_delegation(visit: Visit, text: str) -> tuple[Binding, Delegation]:
    token = jws.read(text, tokens.DELEGATION_TYPE)
    claims = token.claims
    # The site's own are looked up, so that registering its keys cannot undo a revocation.
    if str(claims.get("jti")).startswith(CONNECTION_PREFIX):
        if _connection_check is None:
            raise ValueError("this site does not connect agents")
        scopes = _connection_check(text, visit.snapshot.generation)
        return Binding(claims), tokens.read_delegation(claims)._replace(scopes=scopes)
    keys = _keys_that_signed(visit, token, Issuer.Kind.DELEGATION)
    found = Binding(claims), tokens.read_delegation(claims)
    if len(_verified) >= MAX_REMEMBERED:
        _verified.clear()
    _verified[text] = _Verified(tokens.issuer_of(claims), token.key_id, keys, *found)
    return found


def _keys_that_signed(visit: Visit, token: jws.Token, kind: str) -> tuple[PublicKey, ...]:
    keys = _issuers_keys(visit, kind, tokens.issuer_of(token.claims), token.key_id)
    if not token.is_signed_by(keys):
        raise ValueError("it is not signed by a key of its issuer that is valid now")
    return keys


def _issuers_keys(
    visit: Visit, kind: str, issuer: str, key_id: str | None
) -> tuple[PublicKey, ...]:
    source = visit.snapshot.issuers.get((kind, issuer))
    if source is None:
        raise ValueError(f"the site has not registered {issuer!r} as a {kind} issuer")
    return find_keys(visit.worker, source, key_id, known=True, now=visit.now)


def _check_binding(visit: Visit, operator: str, binding: Binding) -> None:
    audiences = visit.site.audiences(visit.address)
    if not audiences:
        raise ValueError("the site has not recorded its origin, so aud cannot be checked")
    binding.check(audiences, operator, visit.now)
