"""A request's way through the gate."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.db import Error
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from ..protocol.refusals import Refusal
from ..runtime.snapshot import Snapshot
from ..runtime.worker import Worker
from .authenticate import authenticate, is_signed, use_nonce
from .authorize import authorize
from .buyers import may_be_buyer
from .counting import count_visit
from .deliver import deliver, without_receipt
from .exemptions import is_exempt
from .names import note_unknown_bot, recognise
from .paying import hold, release
from .refuse import refuse
from .unsigned import pass_or_refuse
from .visit import Visit


def begin(
    request: HttpRequest, worker: Worker, snapshot: Snapshot, is_async: bool
) -> Visit | HttpResponse | None:
    """Return a visit, a refusal that needs none, or None if the request passes untouched.

    This is all that a reader gets.
    """
    site = snapshot.site_for(request)
    block = site.matcher.match(request.path_info) if site else None
    if site is None or block is None:
        return None
    if not is_signed(request):
        note_unknown_bot(request, worker, snapshot)
        caller = recognise(request, worker, snapshot, block)
        if not may_be_buyer(request, snapshot, block, caller):
            return pass_or_refuse(request, worker, snapshot, site, block, caller, is_async)
    return None if is_exempt(request) else Visit(request, worker, snapshot, site, block, is_async)


async def serve(visit: Visit, get_response: Callable[[HttpRequest], Any]) -> HttpResponseBase:
    """Find out who asks, apply the terms, hold any payment, run the view and deliver its answer.

    Each step can refuse. On a path that is only observed, `refuse` just counts that.
    """
    try:
        if visit.ending:
            return await visit.view(get_response)
        try:
            await visit.call(authenticate)
            if visit.claim_nonce and not visit.nonce_may_wait:
                await visit.wait_for(use_nonce)
            await visit.call(authorize)
            if visit.decision.price:
                await hold(visit)
        except (Refusal, Error) as error:
            return await refuse(visit, error) or await visit.view(get_response)
        visit.terms.admit(visit.caller, visit.decision, observed=visit.block.observed)
        response = await visit.view(get_response)
        if not visit.caller.is_accountable:
            return without_receipt(visit, response)
        try:
            await deliver(visit, response)
        except (Refusal, Error) as error:
            return await refuse(visit, error) or response
        return response
    except asyncio.CancelledError:
        # Django cancels a request when its client hangs up.
        if visit.claim_nonce:
            with suppress(Refusal, Error):
                await visit.wait_for(Visit.finish_claim)
        raise
    finally:
        count_visit(visit)
        if visit.has_something_held:
            await visit.wait_for(release)
        visit.stop_if_hung_up()
