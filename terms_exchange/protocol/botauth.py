"""Web Bot Auth: the exchange's profile, and the draft's own minimum."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from .components import Component, Message, component, field_type
from .encoding import sha256
from .fields import parse_field, serialize
from .keys import PrivateKey, PublicKey, key_that_signed
from .refusals import Code, Refusal
from .signature_fields import Outline, Signature, read_signatures
from .signatures import Covered, assemble_base, covered_by, sign_base, signature_base
from .urls import operator_of

TAG = "web-bot-auth"
LABEL = "sig1"
MAX_LIFETIME = 300
MAX_IDENTITY_LIFETIME = 24 * 3600
CLOCK_SKEW = 5
DIRECTORY_MEDIA_TYPE = "application/http-message-signatures-directory+json"

# The base is kept for good, and shown to whoever audits the log.
_SECRET_FIELDS = frozenset({"cookie", "authorization", "proxy-authorization"})
_REQUIRED_PARAMETERS = {"created": int, "expires": int, "keyid": str}


@dataclass(slots=True)
class Claim:
    """A signature that meets a profile, and has yet to be verified."""

    operator: str
    key_id: str
    algorithm: str | None
    # What it lacks to be tied to this one request, as a sentence. Empty if it is so tied.
    missing: str
    created: int
    expires: int
    nonce: str
    base: str
    signature: bytes

    def check_time(self, now: float) -> None:
        if now > self.expires:
            raise Refusal(Code.SIGNATURE_EXPIRED, "The signature has expired; sign again.")
        if self.created > now + CLOCK_SKEW:
            raise Refusal(
                Code.SIGNATURE_EXPIRED, "The signature is not valid yet; check your clock."
            )

    def verify(self, keys: Sequence[PublicKey]) -> PublicKey:
        """Return the one of `keys` that made the signature."""
        if not keys:
            raise Refusal(
                Code.KEY_UNKNOWN, f"{self.operator} lists no usable key {self.key_id[:100]!r}."
            )
        if key := key_that_signed(keys, self.signature, self.base.encode(), self.algorithm):
            return key
        raise Refusal(
            Code.SIGNATURE_INVALID,
            "The signature does not match the request as it arrived; check its host and path.",
        )


def read_claim(message: Message, for_exchange: bool = True) -> Claim:
    """Return the first signature that is tagged for Web Bot Auth and meets the profile.

    That is the exchange's profile, or else the draft's own minimum.
    """
    refusals = []
    for signature in read_signatures(message.headers):
        if signature.outline.parameters.get("tag") == TAG:
            try:
                return _claim(message, signature, for_exchange)
            except Refusal as refusal:
                refusals.append(refusal)
    raise refusals[0] if refusals else _incomplete(f'have tag="{TAG}"')


def sign_request(
    message: Message, key: PrivateKey, agent: str, *, now: float, lifetime: int = 60
) -> dict[str, str]:
    """Return the three headers that sign a request, which already has its `Access-*` headers."""
    agent_header = serialize({LABEL: agent})
    message = replace(message, headers={**message.headers, "signature-agent": agent_header})
    parameters = {
        "created": int(now),
        "expires": int(now) + lifetime,
        "keyid": key.public.thumbprint,
        "alg": "ed25519",
        "nonce": secrets.token_urlsafe(16),
        "tag": TAG,
    }
    base = signature_base(
        message, _profile_components(_exchange_fields(message.headers)), parameters
    )
    return {"Signature-Agent": agent_header, **sign_base(base, key, LABEL)}


@lru_cache(maxsize=256)
def accept_signature(headers: tuple[str, ...]) -> str:
    """Return the `Accept-Signature` value for a request that had these headers."""
    fields = dict.fromkeys(["access-intent", *_exchange_fields(headers)])
    wanted = _profile_components(tuple(fields))
    return f'{LABEL}=({" ".join(each.identifier for each in wanted)});created;expires;tag="{TAG}"'


def sign_directory(
    body: bytes, authority: str, key: PrivateKey, *, now: float, lifetime: int
) -> dict[str, str]:
    """Return the headers that bind a key directory to the host that serves it."""
    digest = serialize({"sha-256": sha256(body)})
    base = assemble_base(
        [('"@authority";req', authority), ('"content-digest"', digest)],
        {
            "created": int(now),
            "expires": int(now) + lifetime,
            "keyid": key.public.thumbprint,
            "tag": "http-message-signatures-directory",
        },
    )
    return {"Content-Digest": digest, **sign_base(base, key, "binding")}


@lru_cache(maxsize=1024)
def read_operator(header: str, member: str | None, label: str = "") -> str:
    """Return the operator in `Signature-Agent`: its covered `member`, or else its only one."""
    agents = parse_field("Signature-Agent", header, field_type("signature-agent", header))
    if not isinstance(agents, dict):
        agents = {label: agents}
    if member is None:
        member = next(iter(agents)) if len(agents) == 1 else label
    url, parameters = agents.get(member, (None, {}))
    if type(url) is not str:
        raise Refusal(Code.MALFORMED, f"Signature-Agent needs a quoted URL for {member!r}.")
    if parameters.get("type", "directory") not in ("directory", "jwks_uri"):
        raise Refusal(Code.MALFORMED, "Signature-Agent must name a key directory, not a card.")
    try:
        return operator_of(url)
    except ValueError as error:
        raise Refusal(Code.MALFORMED, f"In Signature-Agent, {error}.") from None


def _claim(message: Message, signature: Signature, for_exchange: bool) -> Claim:
    outline, headers = signature.outline, message.headers
    if signature.value is None:
        raise Refusal(Code.MALFORMED, f"Signature has no byte sequence for {outline.label}.")
    operator, key_id, algorithm, missing, covered = _vet(
        outline, headers.get("signature-agent"), tuple(headers), for_exchange
    )
    max_lifetime = MAX_LIFETIME if for_exchange else MAX_IDENTITY_LIFETIME
    if not 0 <= signature.expires - signature.created <= max_lifetime:
        raise _incomplete(f"expire at most {max_lifetime} s after it was created")
    return Claim(
        operator,
        key_id,
        algorithm,
        missing,
        signature.created,
        signature.expires,
        "" if missing else signature.nonce,
        covered.base(message, signature.inner_list),
        signature.value,
    )


@lru_cache(maxsize=256)
def _vet(
    outline: Outline, agent: str | None, headers: tuple[str, ...], for_exchange: bool
) -> tuple[str, str, str | None, str, Covered]:
    """Make the checks whose answers are the same for each of a signer's requests.

    Returns the first four fields of its `Claim`, and what it covers.
    """
    parameters, covered = outline.parameters, covered_by(outline.component_list)
    components = covered.components
    whole = {each.name for each in components if "key" not in each.parameters}
    unbound = _why_unbound(components, whole, _exchange_fields(headers), parameters.get("nonce"))
    if unbound and for_exchange:
        raise unbound
    if not whole & {"@authority", "@target-uri"}:
        raise _incomplete("cover @authority")
    for name, kind in _REQUIRED_PARAMETERS.items():
        if type(parameters.get(name)) is not kind or parameters[name] == "":
            raise _incomplete(f"have {name}, as {'an Integer' if kind is int else 'a String'}")
    members = [each.parameters.get("key") for each in components if each.name == "signature-agent"]
    if agent is None or not members:
        raise _incomplete("cover a Signature-Agent header")
    # An outer signature also covers the inner one's member, so its own label goes first.
    member = outline.label if outline.label in members else members[0]
    operator = read_operator(agent, member, outline.label)
    algorithm = str(parameters["alg"]) if "alg" in parameters else None
    return operator, parameters["keyid"], algorithm, unbound.detail if unbound else "", covered


def _why_unbound(
    components: Sequence[Component], whole: set[str], fields: tuple[str, ...], nonce: object
) -> Refusal | None:
    """Return the refusal for a signature that is not tied to one request."""
    target = ("@method",) if "@target-uri" in whole else ("@method", "@authority", "@path")
    if secret := _SECRET_FIELDS.intersection(each.name for each in components):
        return Refusal(Code.MALFORMED, f"Do not cover {min(secret)}: what is signed is kept.")
    needs = []
    if missing := [name for name in target + fields if name not in whole]:
        needs.append(f"cover {', '.join(missing)}")
    if not (nonce and type(nonce) is str):
        needs.append("have nonce, as a String")
    return _incomplete(" and ".join(needs)) if needs else None


def _exchange_fields(headers: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(_is_exchange_field, headers))


def _is_exchange_field(name: str) -> bool:
    if name.startswith("crawler-"):
        return name.endswith("-price")
    return name.startswith("access-") and not name.startswith("access-control-")


@lru_cache(maxsize=64)
def _profile_components(exchange_fields: tuple[str, ...]) -> list[Component]:
    return [
        *map(component, ("@method", "@authority", "@path")),
        component("signature-agent", {"key": LABEL}),
        *map(component, exchange_fields),
    ]


def _incomplete(need: str) -> Refusal:
    return Refusal(Code.SIGNATURE_INCOMPLETE, f"The signature must {need}.")
