"""Most of a site's traffic: readers and crawlers that sign nothing and offer nothing.

Most of these either pass or get a plain refusal. A visit would come to the same, in two or three
times as long.
"""

from time import time

from django.db import Error
from django.http import HttpRequest, HttpResponse

from ..conf import config, is_logged_in
from ..protocol.decision import READER, Caller, Decision, decide
from ..protocol.refusals import Code, Refusal
from ..protocol.terms import Block
from ..runtime.sites import Site
from ..runtime.snapshot import Snapshot
from ..runtime.tallies import Result
from ..runtime.worker import Worker
from .authorize import ANSWERED_BY_LOGIN
from .exemptions import is_exempt, is_static_file
from .message import header_names
from .offers import challenges_for, how_to_pay, payment_required, sale_of, sell_unsigned
from .responses import BID_KEYS, Answer, answer_to, json_response, refusals_are_watched
from .visit import Visit

MAX_ANSWERS = 256

# Each of these can change the answer.
_UNUSUAL = frozenset(
    {*BID_KEYS, "HTTP_X_FORWARDED_HOST", "HTTP_X_FORWARDED_PORT", "HTTP_IDEMPOTENCY_KEY"}
)


def pass_or_refuse(
    request: HttpRequest,
    worker: Worker,
    snapshot: Snapshot,
    site: Site,
    block: Block,
    caller: Caller,
    is_async: bool,
) -> Visit | HttpResponse | None:
    """Return what `pipeline.begin` does."""
    terms, is_closed = request.terms, block.is_closed  # type: ignore[attr-defined]
    if caller is READER and not is_closed:
        worker.tallies.count_reader(time(), site.pk, block)
        terms.page = site.pk, request.path_info
        return None
    decision = decide(block, caller)
    if not (decision.code or is_closed):
        # Nothing is left to decide, but only the view knows whether the crawler gets a page.
        visit = Visit(request, worker, snapshot, site, block, is_async)
        terms.caller = visit.caller = caller
        visit.ending = Result.PASSED, None
        return visit
    if is_exempt(request):
        return None
    visit = Visit(request, worker, snapshot, site, block, is_async)
    try:
        if _is_plain(visit, caller, decision):
            return _plain_refusal(visit, caller, decision) or visit
    except (Refusal, Error):
        # The visit meets the same obstacle, and knows what to do about it.
        pass
    return visit


def _is_plain(visit: Visit, caller: Caller, decision: Decision) -> bool:
    """Tell whether it is a refusal, to which no step of a visit would have anything to add."""
    request, block, meta = visit.request, visit.block, visit.request.META
    return not (
        decision.code is None
        or request.method != "GET"
        or block.observed
        # It may be a link preview, which gets HTML whatever it asks for.
        or (caller.name and not caller.purpose)
        or "html" in meta.get("HTTP_ACCEPT", "")
        or not meta.keys().isdisjoint(_UNUSUAL)
        or (decision.price and is_static_file(request, block))
        or refusals_are_watched()
        or (visit.is_async and _may_block(visit, decision))
        or (decision.code in ANSWERED_BY_LOGIN and _may_be_reader(request))
    )


def _may_block(visit: Visit, decision: Decision) -> bool:
    """Finding the user runs the site's code, and asking for a payment that of its method."""
    price = decision.price
    return decision.code in ANSWERED_BY_LOGIN or bool(
        price and visit.snapshot.can_pay_unsigned(price)
    )


def _may_be_reader(request: HttpRequest) -> bool:
    """A site's own test is left to the visit, so that it is asked only once."""
    return config().reader_test is not is_logged_in or is_logged_in(request)


def _plain_refusal(visit: Visit, caller: Caller, decision: Decision) -> HttpResponse | None:
    """Return None if the request has brought a wallet's payment after all."""
    visit.terms.caller, challenges = caller, {}
    if visit.snapshot.remote_methods and (offer := sell_unsigned(visit, caller, decision)):
        caller, sale = offer[0], sale_of(visit, *offer)
        for method in visit.snapshot.remote_methods:
            if method.is_offered(sale):
                return None
        refusal = payment_required(sale, ())
        challenges = challenges_for(visit.snapshot, sale, refusal)
        decision = Decision(None, refusal.code, refusal.price, refusal.detail)
    response = json_response(_kept_answer(visit, decision))
    for name, value in challenges.items():
        response[name] = value
    assert decision.code
    outcome = decision.code, decision.price, visit.request.path_info
    visit.worker.tallies.note(visit.now, visit.site.pk, visit.block, caller, *outcome)
    return response


def _kept_answer(visit: Visit, decision: Decision) -> Answer:
    request, kept = visit.request, visit.snapshot.refusals
    meta = request.META
    key = (
        decision,
        # Checking the host takes longer than all the rest, so this has it as it was sent.
        meta.get("HTTP_HOST") or (meta["SERVER_NAME"], meta["SERVER_PORT"]),
        request.scheme,
        meta.get("SCRIPT_NAME"),
        getattr(request, "urlconf", None),
        decision.code is Code.SIGNATURE_REQUIRED and header_names(request),
    )
    answer: Answer | None = kept.get(key)
    if answer is None:
        if len(kept) >= MAX_ANSWERS:
            kept.clear()
        refusal = decision.refusal()
        ways = how_to_pay(visit, refusal)
        answer = kept[key] = answer_to(request, refusal, visit.address, visit.site, *ways)
    return answer
