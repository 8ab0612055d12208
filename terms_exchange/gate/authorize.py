"""What the terms give a caller."""

from django.http import HttpRequest

from ..blocking import before_blocking
from ..conf import config
from ..protocol.decision import Caller, Decision
from ..protocol.refusals import Code, Refusal
from ..runtime.snapshot import Standing
from ..runtime.tallies import Result
from ..runtime.worker import Worker
from ..stores.meter import seconds_left
from .buyers import decide_for
from .offers import offers_to_pay, sell_unsigned
from .strangers import MINUTE, check_allowance
from .tokens import read_delegation
from .visit import Visit

# A login answers the Unsigned rule. It does not answer a line for the crawler's purpose.
ANSWERED_BY_LOGIN = (Code.SIGNATURE_REQUIRED, Code.UNSIGNED_DENIED, Code.DIRECTORY_UNAVAILABLE)


def authorize(visit: Visit) -> None:
    """Decide, and add any delegation to the caller. Raises the terms' refusal."""
    caller, snapshot = visit.caller, visit.snapshot
    is_accountable = caller.is_accountable
    if operator := caller.operator:
        standing = snapshot.standing_of(operator)
        if standing.revoked:
            raise Refusal(Code.OPERATOR_REVOKED, f"The site has revoked {operator}; contact it.")
        if is_accountable and not visit.is_metered:
            check_rate(visit.worker, operator, standing, visit.now)
            visit.is_metered = True
    decision = decide_for(visit, caller)
    if not is_accountable:
        visit.caller, visit.decision = _without_account(visit, caller, decision)
        return
    token = caller.signed.message.headers.get("access-delegation") if caller.signed else None
    # Read the delegation only when it could change the decision, or goes on the receipt.
    if token is not None and decision.code in (None, Code.DELEGATION_REQUIRED):
        subject, scopes = read_delegation(visit, caller.name, token)
        caller = caller._replace(subject=subject, scopes=scopes)
        decision = decide_for(visit, caller)
    if decision.code:
        raise decision.refusal()
    if caller.signed and not decision.price:
        check_allowance(visit, caller.signed)
    visit.caller, visit.decision = caller, decision


def _without_account(visit: Visit, caller: Caller, decision: Decision) -> tuple[Caller, Decision]:
    visit.terms.caller = caller
    if decision.code and not _is_excused(visit.request, decision):
        if sale := sell_unsigned(visit, caller, decision):
            return sale
        raise decision.refusal()
    if offers_to_pay(visit.request, visit.block, caller.purpose):
        detail = "Sign the request with Web Bot Auth, and cover the offer to pay."
        raise Refusal(Code.SIGNATURE_MISSING, detail)
    visit.ending = Result.PASSED, None
    return caller, decision


def check_rate(worker: Worker, operator: str, standing: Standing, now: float) -> None:
    limit = config().rate_limit if standing.rate_limit is None else standing.rate_limit
    if count_request(worker, operator, now) > limit:
        detail = f"Send at most {limit} requests a minute."
        raise Refusal(Code.RATE_LIMITED, detail, retry_after=seconds_left(MINUTE, now))


def count_request(worker: Worker, operator: str, now: float, amount: int = 1) -> int:
    """Return how many requests the operator has made this minute."""
    return worker.meter.add(operator, amount, period=MINUTE, now=now)


def is_preflight(request: HttpRequest) -> bool:
    return request.method == "OPTIONS" and "HTTP_ACCESS_CONTROL_REQUEST_METHOD" in request.META


def _is_excused(request: HttpRequest, decision: Decision) -> bool:
    if is_preflight(request):
        return True
    if decision.code not in ANSWERED_BY_LOGIN:
        return False
    before_blocking()
    return config().reader_test(request)
