"""The gate in front of every page."""

from collections.abc import Callable
from functools import partial
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.db import Error
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from .gate import worker as workers
from .gate.access import RequestTerms
from .gate.caches import keep_private
from .gate.entrance import begin
from .gate.exemptions import is_exempt
from .gate.responses import refusal_response
from .gate.snapshot import Snapshot, request_address
from .gate.visit import Visit
from .stores.contract import unavailable
from .views import WELL_KNOWN, is_well_known


class TermsExchangeMiddleware:
    """Both paths only drive a `Visit`. The async one leaves the event loop for nothing else."""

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
        step = _route(request, worker)
        if step is None:
            return _leaving(request, self.get_response(request))
        if isinstance(step, partial):
            return step()
        if refusal := step.admit():
            return refusal
        try:
            response = self.get_response(request)
        except BaseException:
            step.abandon()
            raise
        return _leaving(request, step.settle(response))

    async def _call_async(self, request: HttpRequest) -> Any:
        worker = workers.current()
        if not worker.ready:
            await sync_to_async(worker.prepare)()
        step = _route(request, worker)
        if step is None:
            return _leaving(request, await self.get_response(request))
        if isinstance(step, partial):
            return await sync_to_async(step)()
        try:
            if refusal := await sync_to_async(step.admit)():
                return refusal
            response = await self.get_response(request)
        except BaseException:
            # Django cancels the request when its client disconnects.
            await sync_to_async(step.abandon)()
            raise
        if step.settles_at_once:
            return _leaving(request, step.settle(response))
        return _leaving(request, await sync_to_async(step.settle)(response))


def _route(request: HttpRequest, worker: workers.Worker) -> Visit | partial[HttpResponse] | None:
    """Return a visit, a function that answers in the view's place, or None to pass untouched."""
    request.terms = RequestTerms(request)  # type: ignore[attr-defined]
    # Kept for a CMS, which can find a page that has moved since these terms were loaded.
    snapshot = request._terms_snapshot = worker.snapshot  # type: ignore[attr-defined]
    if is_well_known(request):
        return partial(_answer, request, snapshot)
    if snapshot:
        return begin(request, worker, snapshot)
    return None if is_exempt(request) else partial(_answer, request, None)


def _leaving(request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
    # The teaser too: a CDN that kept it would give it to subscribers and their agents.
    if request.terms.has_paywall:  # type: ignore[attr-defined]
        keep_private(response)
    return response


def _answer(request: HttpRequest, snapshot: Snapshot | None) -> HttpResponse:
    # With no terms loaded, nobody can tell which pages are closed.
    refusal = unavailable()
    if snapshot:
        try:
            return WELL_KNOWN[request.path_info](request, snapshot)
        except Error as error:
            refusal.__cause__ = error
    return refusal_response(request, refusal, request_address(request))
