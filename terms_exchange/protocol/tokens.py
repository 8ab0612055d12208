"""Delegation tokens and vouchers."""

from collections.abc import Collection
from typing import Any, NamedTuple
from uuid import uuid4

from . import jws
from .keys import PrivateKey
from .money import Price
from .urls import authority_of, operator_of

DELEGATION_TYPE = "access-delegation+jwt"
VOUCHER_TYPE = "access-voucher+jwt"
CLOCK_SKEW = 5
MAX_CLAIM_LENGTH = 255


class Delegation(NamedTuple):
    subject: str
    scopes: frozenset[str]


class Voucher(NamedTuple):
    issuer: str
    id: str
    value: Price


def issuer_of(claims: dict[str, Any]) -> str:
    return normalize_issuer(_text(claims, "iss"))


def normalize_issuer(url: str) -> str:
    return url.rstrip("/")


def audience_of(claims: dict[str, Any]) -> set[str]:
    """Return the authority of each site that a token's `aud` names."""
    audience, authorities = claims.get("aud"), set()
    for url in audience if isinstance(audience, list) else [audience]:
        try:
            if isinstance(url, str):
                authorities.add(authority_of(url))
        except ValueError:
            continue
    return authorities


class Binding:
    """Which sites, which operator and what time a token is for."""

    __slots__ = ("_actor", "_audience", "_expires", "_starts")

    def __init__(self, claims: dict[str, Any]) -> None:
        self._audience, self._actor = audience_of(claims), _actor(claims)
        self._expires, self._starts = _time(claims, "exp"), _time(claims, "iat")
        if "nbf" in claims:
            self._starts = max(self._starts, _time(claims, "nbf"))

    def check(self, audiences: Collection[str], operator: str, now: float) -> None:
        if self._audience.isdisjoint(audiences):
            raise ValueError(f"its aud must be this site's origin, at {' or '.join(audiences)}")
        if self._actor != operator:
            raise ValueError(f"its act.sub must be the signing operator, {operator}")
        if self._expires <= now:
            raise ValueError("it has expired")
        if self._starts > now + CLOCK_SKEW:
            raise ValueError("it is not valid yet")


def read_delegation(claims: dict[str, Any]) -> Delegation:
    if not isinstance(claims.get("scope"), str):
        raise ValueError("its scope must be a space-separated string")
    return Delegation(_text(claims, "sub"), frozenset(claims["scope"].split()))


def read_voucher(claims: dict[str, Any]) -> Voucher:
    return Voucher(issuer_of(claims), _text(claims, "jti"), Price.from_json(claims))


class TokenIssuer(NamedTuple):
    """Signs tokens. `site` is the origin that will accept one, and `operator` who may send it."""

    url: str
    key: PrivateKey

    def delegation(
        self,
        *,
        site: str,
        operator: str,
        subject: str,
        scope: str,
        now: float,
        lifetime: int = 300,
        token_id: str | None = None,
    ) -> str:
        claims = {**self._binding(site, operator, now, lifetime), "sub": subject, "scope": scope}
        if token_id:
            claims["jti"] = token_id
        return jws.sign(claims, DELEGATION_TYPE, self.key)

    def voucher(
        self, *, site: str, operator: str, value: Price, now: float, lifetime: int = 300
    ) -> str:
        claims = {**self._binding(site, operator, now, lifetime), "jti": uuid4().hex}
        return jws.sign(claims | value.as_json(), VOUCHER_TYPE, self.key)

    def _binding(self, site: str, operator: str, now: float, lifetime: int) -> dict[str, Any]:
        return {
            "iss": self.url,
            "aud": site,
            "act": {"sub": operator_of(operator)},
            "iat": int(now),
            "exp": int(now) + lifetime,
        }


def _actor(claims: dict[str, Any]) -> str | None:
    actor = claims.get("act")
    url = actor.get("sub") if isinstance(actor, dict) else None
    try:
        return operator_of(url) if isinstance(url, str) else None
    except ValueError:
        return None


def _text(claims: dict[str, Any], name: str) -> str:
    value = claims.get(name)
    if not (isinstance(value, str) and 0 < len(value) <= MAX_CLAIM_LENGTH and value.isprintable()):
        raise ValueError(f"its {name} must be text of 1 to {MAX_CLAIM_LENGTH} characters")
    return value


def _time(claims: dict[str, Any], name: str) -> float:
    value: Any = claims.get(name)
    if type(value) not in (int, float) or not 0 <= value < 2**53:
        raise ValueError(f"its {name} must be a time in seconds")
    return float(value)
