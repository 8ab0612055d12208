"""Who sent a request, and how that is proven.

A signature's nonce is always claimed before the response leaves. In the database that would cost a
commit of its own, so a GET's claim waits for the first commit that the request makes. A replay can
therefore run a view, though it gets none of the response. It can do that once in each worker, since
a worker remembers the signatures that it has lately let through.
"""

from collections.abc import Callable
from time import time

from django.db import Error
from django.http import HttpRequest

from ..crawlers.signers import as_named
from ..protocol.botauth import SignedRequest, read_signed_request
from ..protocol.decision import UNPROVEN, Caller, Choice, Kind, Proof, decide
from ..protocol.intent import parse_intent
from ..protocol.refusals import Code, Refusal
from ..protocol.terms import Block, Purpose, Use
from ..runtime.snapshot import Snapshot, Standing
from ..runtime.worker import Worker
from ..stores.contract import unavailable
from .buyers import identify
from .names import recognise
from .offers import offers_to_pay
from .tokens import find_keys
from .visit import Visit

MAX_RECENT_SIGNATURES = 20_000


def is_signed(request: HttpRequest) -> bool:
    return "HTTP_ACCESS_INTENT" in request.META or "HTTP_SIGNATURE_AGENT" in request.META


def authenticate(visit: Visit) -> None:
    request = visit.request
    if "HTTP_ACCESS_INTENT" in request.META:
        visit.caller = _declared(visit)
    elif "HTTP_SIGNATURE_AGENT" in request.META:
        caller = _undeclared(visit)
        visit.caller = caller if caller.signed else identify(visit, caller)
    else:
        caller = recognise(request, visit.worker, visit.snapshot, visit.block)
        visit.caller = identify(visit, caller)


def use_nonce(visit: Visit) -> None:
    """Claim it now. If that fails, a request that asks for no exchange is handled as unsigned."""
    # Anyone can send a copy, so until the claim succeeds nothing is held against the operator.
    caller, visit.caller = visit.caller, UNPROVEN
    try:
        visit.finish_claim()
    except (Refusal, Error) as error:
        if caller.kind is Kind.EXCHANGE:
            raise
        caller = identify(visit, _as_unsigned(visit, caller.name, caller.purpose, error))
    visit.caller = caller


def verify(worker: Worker, snapshot: Snapshot, signed: SignedRequest, now: float) -> Standing:
    """Raise a refusal unless the operator made the signature. Returns what staff say of it."""
    signed.check_time(now)
    if snapshot.operators is None:
        raise unavailable() from snapshot.error
    standing = snapshot.standing_of(signed.operator)
    source, key_id, known = standing.keys, signed.key_id, standing.known
    if signed.keys_query and source.pinned is None:
        keys = worker.keyring.find_with_query(
            source.url, signed.keys_query, key_id, known=known, now=now
        )
    else:
        keys = find_keys(worker, source, key_id, known=known, now=now)
    signed.verify(keys)
    worker.sightings.note(signed.operator, now)
    return standing


def claim_of(worker: Worker, signed: SignedRequest) -> Callable[[], None]:
    """Return a function that uses up the nonce of a request whose signature has verified."""
    nonce = f"{signed.operator}\n{signed.key.thumbprint}\n{signed.nonce}"
    # Not the request's time, which came before any wait: the store dates a loss of nonces by this.
    return lambda: worker.store.claim(
        nonce, created=signed.created, expires=signed.expires, now=time()
    )


def _declared(visit: Visit) -> Caller:
    """A request with `Access-Intent` asks for the exchange, so any fault in it is a refusal."""
    message, worker = visit.message, visit.worker
    purpose, use = parse_intent(message.headers.get("access-intent", ""))
    signed = read_signed_request(message)
    standing = verify(worker, visit.snapshot, signed, visit.now)
    if not standing.revoked:
        worker.database.check()
        visit.claim_nonce = claim_of(worker, signed)
        # An observed path refuses nothing, so there a replay must be known before the view runs.
        if worker.store.is_in_database and message.method == "GET" and not visit.block.observed:
            visit.nonce_may_wait = _is_new_here(worker, signed)
    return _signer(visit, Kind.EXCHANGE, signed, standing, purpose, use)


def _undeclared(visit: Visit) -> Caller:
    """A signature with no intent earns its operator's assigned purpose, if it cannot be replayed.

    Otherwise the request is handled as unsigned. But one that offers to pay is told what is wrong.
    """
    request, block = visit.request, visit.block
    try:
        signed = read_signed_request(visit.message, for_exchange=False)
        standing = verify(visit.worker, visit.snapshot, signed, visit.now)
    except (Refusal, Error):
        if offers_to_pay(request, block, None):
            raise
        caller = recognise(request, visit.worker, visit.snapshot, block)
        return caller if caller.name else caller._replace(proof=Proof.FAILED)
    if not standing.revoked:
        if standing.purpose and not signed.missing:
            try:
                visit.worker.database.check()
            except Error as error:
                return _as_unsigned(visit, signed.operator, standing.purpose, error)
            visit.claim_nonce = claim_of(visit.worker, signed)
            return _signer(visit, Kind.IDENTIFIED, signed, standing, standing.purpose, None)
        if offers_to_pay(request, block, standing.purpose):
            raise _cannot_pay(signed, standing)
    return _restricted(visit, signed.operator, standing.purpose)


def _as_unsigned(visit: Visit, operator: str, purpose: Purpose | None, error: Exception) -> Caller:
    """For a signature with no intent, whose nonce cannot be claimed."""
    visit.is_copy = isinstance(error, Refusal) and error.code is Code.REPLAYED
    if offers_to_pay(visit.request, visit.block, purpose):
        raise error
    return _restricted(visit, operator, purpose)


def _is_new_here(worker: Worker, signed: SignedRequest) -> bool:
    recent = worker.recent_signatures
    if signed.signature in recent:
        return False
    if len(recent) >= MAX_RECENT_SIGNATURES:
        recent.clear()
    recent.add(signed.signature)
    return True


def _signer(
    visit: Visit,
    kind: Kind,
    signed: SignedRequest,
    standing: Standing,
    purpose: Purpose,
    use: Use | None,
) -> Caller:
    # A signature for a host that may not be ours could have been passed on by that host.
    approved = standing.approved and visit.address.is_ours
    return Caller(
        kind, purpose, use, approved, proof=Proof.SIGNED, name=signed.operator, signed=signed
    )


def _restricted(visit: Visit, operator: str, purpose: Purpose | None) -> Caller:
    """A signature that anyone could send again names its operator, and grants nothing."""
    caller = recognise(visit.request, visit.worker, visit.snapshot, visit.block)
    assigned = as_named(operator, purpose, visit.snapshot.crawlers)
    if assigned and _prevails(assigned, caller, visit.block):
        caller = assigned
    return caller._replace(proof=Proof.SIGNED, name=operator)


def _prevails(assigned: Caller, named: Caller, block: Block) -> bool:
    """A signer's purpose must not lift a refusal that the User-Agent has earned."""
    is_the_same = (assigned.purpose, assigned.choice) == (named.purpose, named.choice)
    if is_the_same or named.choice is Choice.REFUSE:
        return False
    return bool(decide(block, assigned).code or not decide(block, named).code)


def _cannot_pay(signed: SignedRequest, standing: Standing) -> Refusal:
    needs = ["This request cannot pay.", signed.missing]
    if standing.purpose is None:
        needs.append("Declare a purpose in Access-Intent, or ask the site to assign you one.")
    return Refusal(Code.SIGNATURE_INCOMPLETE, " ".join(filter(None, needs)))
