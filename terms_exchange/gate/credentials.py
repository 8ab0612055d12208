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
            token, issuer, binding, delegation = _read_delegation(text)
            if issuer is None:
                return delegation._replace(scopes=self._connected_scopes(text, binding))
            keys = self._issuer_keys(token, issuer, _DELEGATION)
            self._check(binding, _delegation_is_signed(text, keys))
        except ValueError as error:
            detail = f"The delegation token was refused: {error}."
            raise Refusal(Code.DELEGATION_INVALID, detail) from None
        return delegation

    def voucher(self, text: str, price: Price) -> Voucher:
        try:
            token = jws.read(text, tokens.VOUCHER_TYPE)
            voucher = tokens.read_voucher(token.claims)
            keys = self._issuer_keys(token, voucher.issuer, _VOUCHER)
            self._check(Binding(token.claims), token.is_signed_by(keys))
        except ValueError as error:
            detail = f"The voucher was refused: {error}."
            raise Refusal(Code.PAYMENT_INVALID, detail, price=price) from None
        return voucher

    def _connected_scopes(self, text: str, binding: Binding) -> frozenset[str]:
        if _connection_check is None:
            raise ValueError("this site does not connect agents")
        self._check(binding)
        return _connection_check(text, self.snapshot.generation)

    def _issuer_keys(self, token: jws.Token, issuer: str, kind: str) -> tuple[PublicKey, ...]:
        source = self.snapshot.issuers.get((kind, issuer))
        if source is None:
            raise ValueError(f"the site has not registered {issuer!r} as a {kind} issuer")
        return find_keys(self.worker, source, token.key_id, known=True, now=self.now)

    def _check(self, binding: Binding, is_signed: bool = True) -> None:
        if not is_signed:
            raise ValueError("it is not signed by a key of its issuer")
        if not self.audiences:
            raise ValueError("the site has not recorded its origin, so aud cannot be checked")
        binding.check(self.audiences, self.operator, self.now)


# An agent sends one delegation many times. Its issuer, keys and times are still checked each time.
@lru_cache(maxsize=1024)
def _read_delegation(text: str) -> tuple[jws.Token, str | None, Binding, Delegation]:
    """The issuer is None for the site's own: registering its keys must not undo a revocation."""
    token = jws.read(text, tokens.DELEGATION_TYPE)
    claims = token.claims
    is_ours = str(claims.get("jti")).startswith(CONNECTION_PREFIX)
    issuer = None if is_ours else tokens.issuer_of(claims)
    return token, issuer, Binding(claims), tokens.read_delegation(claims)


@lru_cache(maxsize=1024)
def _delegation_is_signed(text: str, keys: tuple[PublicKey, ...]) -> bool:
    return _read_delegation(text)[0].is_signed_by(keys)
