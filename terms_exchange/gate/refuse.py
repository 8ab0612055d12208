"""Ending a visit with a refusal."""

from http import HTTPStatus

from django.db import Error
from django.http import HttpResponse

from ..protocol.decision import UNPROVEN
from ..protocol.refusals import Code, Refusal
from ..stores.contract import as_refusal
from .authorize import count_request
from .buyers import add_token_challenge
from .offers import challenges_for, how_to_pay
from .responses import refusal_response, withhold
from .visit import Visit


async def refuse(visit: Visit, error: Refusal | Error) -> HttpResponse | None:
    """Count a refusal, and return its response unless the path is only observed."""
    refusal = as_refusal(error)
    if visit.claim_nonce and refusal.code not in (Code.REPLAYED, Code.STORE_UNAVAILABLE):
        try:
            # A refused request uses up its nonce too, so that nobody can send it again later.
            await visit.wait_for(Visit.finish_claim)
        except (Refusal, Error) as earlier:
            refusal = as_refusal(earlier)
    if refusal.code is Code.REPLAYED and visit.caller.signed:
        await visit.call(_disown)
    visit.ending = refusal.code, refusal.price
    return None if visit.block.observed else await visit.call(_response, refusal)


def _disown(visit: Visit) -> None:
    """Anyone can send a copy, so it counts neither against the operator nor towards its limit."""
    count_request(visit.worker, visit.caller.name, visit.now, -1)
    visit.caller = UNPROVEN


def _response(visit: Visit, refusal: Refusal) -> HttpResponse:
    # Whatever went wrong with a payment, the buyer is asked again.
    if visit.sale and refusal.code.status == HTTPStatus.PAYMENT_REQUIRED:
        challenges = challenges_for(visit.snapshot, visit.sale, refusal)
        refusal.headers = {**challenges, **refusal.headers}
    ways = how_to_pay(visit, refusal)
    response = refusal_response(visit.request, refusal, visit.address, visit.site, *ways)
    if visit.token_error:
        add_token_challenge(visit, response)
    return response if visit.response is None else withhold(visit.response, response)
