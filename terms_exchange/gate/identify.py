"""Who sent a request: key, signature, standing, nonce and rate, in that order."""

from dataclasses import dataclass
from time import time

from ..conf import config
from ..protocol.botauth import Claim
from ..protocol.keys import PublicKey
from ..protocol.refusals import Code, Refusal
from ..protocol.urls import directory_of
from ..stores.meter import seconds_left
from .snapshot import KeySource, Snapshot, Standing
from .worker import Worker

MINUTE = 60


@dataclass(slots=True)
class Signer:
    """An operator whose signature verified."""

    claim: Claim
    key: PublicKey
    standing: Standing


def find_keys(
    worker: Worker, source: KeySource, key_id: str | None, *, known: bool, now: float
) -> tuple[PublicKey, ...]:
    if source.pinned is not None:
        return source.pinned.find_valid(key_id, now)
    return worker.keyring.find(source.url, key_id, known=known, now=now)


def verify_signer(worker: Worker, snapshot: Snapshot, claim: Claim, now: float) -> Signer:
    claim.check_time(now)
    standing = snapshot.operators.get(claim.operator)
    if standing is None:
        standing = Standing(KeySource(directory_of(claim.operator)))
    keys = find_keys(worker, standing.keys, claim.key_id, known=standing.known, now=now)
    key = claim.verify(keys)
    worker.sightings.note(claim.operator, now)
    return Signer(claim, key, standing)


def accept_signer(worker: Worker, signer: Signer, now: float) -> None:
    """Follows `verify_signer`, so that a forger can neither burn a nonce nor use up a quota."""
    claim, key, standing = signer.claim, signer.key, signer.standing
    if standing.revoked:
        raise Refusal(Code.OPERATOR_REVOKED, f"The site has revoked {claim.operator}; contact it.")
    nonce = f"{claim.operator}\n{key.thumbprint}\n{claim.nonce}"
    # Not `now`, which came before any wait for the key: the store dates a loss of nonces by this.
    worker.store.claim(nonce, created=claim.created, expires=claim.expires, now=time())
    limit = config().rate_limit if standing.rate_limit is None else standing.rate_limit
    if worker.meter.add(claim.operator, 1, period=MINUTE, now=now) > limit:
        raise Refusal(
            Code.RATE_LIMITED,
            f"Send at most {limit} requests a minute.",
            retry_after=seconds_left(MINUTE, now),
        )
