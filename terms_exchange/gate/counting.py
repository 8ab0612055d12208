"""Counting a visit for the dashboard, once, when it is known what the caller got."""

from ..protocol.decision import UNPROVEN, Caller, Proof
from ..protocol.refusals import Code
from ..protocol.terms import Purpose
from ..runtime.tallies import Result
from .content import is_delivery
from .visit import Visit


def count_visit(visit: Visit) -> None:
    caller = visit.caller
    if visit.ending:
        outcome, unpaid = visit.ending
    elif visit.sale and visit.block.observed and not caller.is_accountable and _got_a_page(visit):
        # On an observed path a wallet's payment is not taken, so it leads to no receipt.
        outcome, unpaid = Result.CHARGED, visit.sale.price
    else:
        outcome, unpaid = Result.UNDELIVERED, None
    if visit.is_copy:
        # Anyone can send a copy, so it is not held against the operator that signed it.
        caller = UNPROVEN
    tallies, request, site = visit.worker.tallies, visit.request, visit.site.pk
    if visit.response is not None:
        tallies.served.learn((site, request.path_info), request.method, visit.response.status_code)
    if _was_let_through(visit, caller, outcome):
        if not _got_a_page(visit):
            outcome, unpaid = Result.UNDELIVERED, None
        elif caller.verified and caller.purpose is Purpose.AGENT:
            tallies.count_page(caller.name, request.path, visit.now)
    # By the time that its receipt has, so that the two fall on the same day.
    tallies.note(visit.now, site, visit.block, caller, outcome, unpaid, request.path_info)


def _was_let_through(visit: Visit, caller: Caller, outcome: str) -> bool:
    """Tell whether a crawler reached the view with no receipt due, whatever that answered."""
    if outcome is Result.PASSED:
        return caller.proof is not Proof.NONE
    return visit.block.observed and isinstance(outcome, Code)


def _got_a_page(visit: Visit) -> bool:
    return visit.response is not None and is_delivery(visit.request, visit.response, visit.site)
