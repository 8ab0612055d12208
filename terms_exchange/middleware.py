"""The gate in front of every page."""

from collections.abc import Callable
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.db import Error
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from .gate.access import RequestTerms
from .gate.buyers import take_token
from .gate.caches import keep_private
from .gate.exemptions import is_exempt
from .gate.names import count_referral
from .gate.pipeline import begin, serve
from .gate.responses import refusal_response
from .gate.visit import run_now
from .probes import answer_probe, read_probe
from .protocol.refusals import Refusal
from .runtime import worker as workers
from .runtime.sites import request_address
from .runtime.snapshot import Snapshot
from .stores.contract import as_refusal, unavailable
from .views import WELL_KNOWN, is_well_known


class TermsExchangeMiddleware:
    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)

    def __call__(self, request: HttpRequest) -> Any:
        if self._is_async:
            return self._call_async(request)
        worker = workers.current()
        if not worker.ready:
            worker.prepare()
        snapshot = _attach_terms(request, worker)
        if "HTTP_TERMS_DOCTOR" in request.META and (probe := read_probe(request)):
            return answer_probe(request, snapshot, probe)
        if _is_ours_to_answer(request, snapshot):
            return _answer(request, snapshot)
        if snapshot and (visit := begin(request, worker, snapshot, is_async=False)):
            if isinstance(visit, HttpResponse):
                return _leaving(request, visit)
            return _leaving(request, run_now(serve(visit, self.get_response)))
        return _leaving(request, self.get_response(request))

    async def _call_async(self, request: HttpRequest) -> Any:
        worker = workers.current()
        if not worker.ready:
            await sync_to_async(worker.prepare)()
        snapshot = _attach_terms(request, worker)
        if "HTTP_TERMS_DOCTOR" in request.META and (probe := read_probe(request)):
            return await sync_to_async(answer_probe)(request, snapshot, probe)
        if _is_ours_to_answer(request, snapshot):
            return await sync_to_async(_answer)(request, snapshot)
        if snapshot and (visit := begin(request, worker, snapshot, is_async=True)):
            if isinstance(visit, HttpResponse):
                return _leaving(request, visit)
            return _leaving(request, await serve(visit, self.get_response))
        return _leaving(request, await self.get_response(request))


def _attach_terms(request: HttpRequest, worker: workers.Worker) -> Snapshot | None:
    terms = request.terms = RequestTerms(request)  # type: ignore[attr-defined]
    snapshot = terms.snapshot = worker.snapshot
    if "HTTP_AUTHORIZATION" in request.META and snapshot and snapshot.buyers.takes_tokens:
        terms.licence_token = take_token(request)
    return snapshot


def _is_ours_to_answer(request: HttpRequest, snapshot: Snapshot | None) -> bool:
    # With no terms loaded, nobody can tell which pages are closed.
    return is_well_known(request) or (snapshot is None and not is_exempt(request))


def _answer(request: HttpRequest, snapshot: Snapshot | None) -> HttpResponse:
    refusal = unavailable()
    if snapshot:
        try:
            return WELL_KNOWN[request.path_info](request, snapshot)
        except Refusal as error:
            refusal = error
        except Error as error:
            refusal = as_refusal(error)
    return refusal_response(request, refusal, request_address(request))


def _leaving(request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
    terms: RequestTerms = request.terms  # type: ignore[attr-defined]
    # The teaser too: a CDN that kept it would give it to subscribers and their agents.
    if terms.has_paywall:
        keep_private(response)
    if terms.page:
        workers.current().tallies.served.learn(terms.page, request.method, response.status_code)
    if "HTTP_REFERER" in request.META and terms.snapshot:
        count_referral(request, response, workers.current(), terms.snapshot)
    return response
