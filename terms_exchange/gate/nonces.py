"""Using up a request's nonce, which always happens before its response leaves.

A nonce in the database would cost a commit of its own. So that of a GET waits on the visit, and
goes into the first commit that the request makes: its hold, or else its receipt. A request that
makes neither, because it is refused or nothing is delivered, calls `finish_claim`.

A replay can therefore run a view, though it gets none of the response. It can do that once in each
worker, since a worker remembers the signatures that it has lately let through.
"""

from collections.abc import Callable
from time import time

from ..protocol.botauth import SignedRequest
from ..runtime.worker import Worker
from .visit import Visit

MAX_RECENT_SIGNATURES = 20_000


async def use_nonce(visit: Visit, signed: SignedRequest, *, may_wait: bool) -> None:
    worker, claim = visit.worker, claim_of(visit.worker, signed)
    worker.database.check()
    if not worker.store.is_in_database:
        await visit.wait_for(claim)
    elif may_wait and visit.request.method == "GET" and _is_new_here(worker, signed):
        visit.claim_nonce = claim
    else:
        await visit.write(claim)


def take_claim(visit: Visit) -> Callable[[], None] | None:
    """Return the claim if it is still to be made, for the caller to commit."""
    claim, visit.claim_nonce = visit.claim_nonce, None
    return claim


async def finish_claim(visit: Visit) -> None:
    if claim := take_claim(visit):
        await visit.write(claim)


def claim_of(worker: Worker, signed: SignedRequest) -> Callable[[], None]:
    """Return a function that uses up the nonce of a request whose signature has verified."""
    nonce = f"{signed.operator}\n{signed.key.thumbprint}\n{signed.nonce}"
    # Not the request's time, which came before any wait: the store dates a loss of nonces by this.
    return lambda: worker.store.claim(
        nonce, created=signed.created, expires=signed.expires, now=time()
    )


def _is_new_here(worker: Worker, signed: SignedRequest) -> bool:
    recent = worker.recent_signatures
    if signed.signature in recent:
        return False
    if len(recent) >= MAX_RECENT_SIGNATURES:
        recent.clear()
    recent.add(signed.signature)
    return True
