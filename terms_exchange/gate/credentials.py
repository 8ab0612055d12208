"""The tokens that a request presents, from the site itself or an issuer that staff registered."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache

from ..models import Issuer
from ..protocol import jws, tokens
from ..protocol.keys import PublicKey
from ..protocol.money import Price
from ..protocol.refusals import Code, Refusal
from ..protocol.tokens import Binding, Delegation, Voucher
from .identify import find_keys
from .snapshot import Snapshot
from .worker import Worker

# Starts the `jti` of a delegation that the site issued.
CONNECTION_PREFIX = "terms-connection-"

_DELEGATION, _VOUCHER = Issuer.Kind.DELEGATION.value, Issuer.Kind.VOUCHER.value
_NOT_SIGNED = "it is not signed by a key of its issuer that is valid now"

# Takes such a token and the snapshot's generation. Returns its scopes, or raises `ValueError`.
ConnectionCheck = Callable[[str, str], frozenset[str]]
_connection_check: ConnectionCheck | None = None


def set_connection_check(check: ConnectionCheck) -> None:
    global _connection_check
    _connection_check = check


@dataclass(slots=True)
class Credentials:
    worker: Worker
    snapshot: Snapshot
    audiences: Collection[str]
    operator: str
    now: float

    def delegation(self, text: str) -> Delegation:
        try:
            issuer, key_id = _source_of(text)
            if issuer is None:
                binding, delegation = self._connection(text)
            else:
                binding, delegation = _verified(text, self._keys(issuer, _DELEGATION, key_id))
            self._check(binding)
        except ValueError as error:
            detail = f"The delegation token was refused: {error}."
            raise Refusal(Code.DELEGATION_INVALID, detail) from None
        return delegation

    def voucher(self, text: str, price: Price) -> Voucher:
        try:
            token = jws.read(text, tokens.VOUCHER_TYPE)
            voucher = tokens.read_voucher(token.claims)
            if not token.is_signed_by(self._keys(voucher.issuer, _VOUCHER, token.key_id)):
                raise ValueError(_NOT_SIGNED)
            self._check(Binding(token.claims))
        except ValueError as error:
            detail = f"The voucher was refused: {error}."
            raise Refusal(Code.PAYMENT_INVALID, detail, price=price) from None
        return voucher

    def _connection(self, text: str) -> tuple[Binding, Delegation]:
        if _connection_check is None:
            raise ValueError("this site does not connect agents")
        scopes = _connection_check(text, self.snapshot.generation)
        binding, delegation = _read_genuine(text)
        return binding, delegation._replace(scopes=scopes)

    def _keys(self, issuer: str, kind: str, key_id: str | None) -> tuple[PublicKey, ...]:
        source = self.snapshot.issuers.get((kind, issuer))
        if source is None:
            raise ValueError(f"the site has not registered {issuer!r} as a {kind} issuer")
        return find_keys(self.worker, source, key_id, known=True, now=self.now)

    def _check(self, binding: Binding) -> None:
        if not self.audiences:
            raise ValueError("the site has not recorded its origin, so aud cannot be checked")
        binding.check(self.audiences, self.operator, self.now)


# An agent sends one delegation many times. Its issuer, keys and times are still checked each time.
@lru_cache(maxsize=1024)
def _source_of(text: str) -> tuple[str | None, str | None]:
    """Return its issuer and key id. No more is kept of a token that anyone could have made."""
    token = jws.read(text, tokens.DELEGATION_TYPE)
    # No issuer for the site's own: registering its keys must not undo a revocation.
    is_ours = str(token.claims.get("jti")).startswith(CONNECTION_PREFIX)
    return None if is_ours else tokens.issuer_of(token.claims), token.key_id


@lru_cache(maxsize=1024)
def _verified(text: str, keys: tuple[PublicKey, ...]) -> tuple[Binding, Delegation]:
    if not jws.read(text, tokens.DELEGATION_TYPE).is_signed_by(keys):
        raise ValueError(_NOT_SIGNED)
    return _read_genuine(text)


@lru_cache(maxsize=1024)
def _read_genuine(text: str) -> tuple[Binding, Delegation]:
    claims = jws.read(text, tokens.DELEGATION_TYPE).claims
    return Binding(claims), tokens.read_delegation(claims)
