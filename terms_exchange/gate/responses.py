"""Refusals as HTTP responses."""

import logging
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from http.client import responses
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.http.request import HttpHeaders
from django.http.response import ResponseHeaders
from django.shortcuts import resolve_url
from django.template import TemplateDoesNotExist
from django.template.loader import render_to_string
from django.urls import NoReverseMatch, is_valid_path
from django.utils.http import urlencode

from ..protocol.bids import BID_HEADERS, crawler_error, price_header
from ..protocol.botauth import accept_signature
from ..protocol.encoding import compact_json
from ..protocol.money import Price
from ..protocol.paths import encode_path
from ..protocol.refusals import Code, Refusal
from ..protocol.urls import TERMS_PATH
from ..signals import request_refused
from .caches import NO_STORE
from .headers import add_headers
from .message import header_names, mount_of
from .snapshot import Address, Offer, Site

PROBLEM_JSON = "application/problem+json"

_BID_KEYS = tuple(map(HttpHeaders.to_wsgi_name, BID_HEADERS))
_ASKING_FOR_A_SIGNATURE = {Code.SIGNATURE_REQUIRED} | {
    code for code in Code if code.status == HTTPStatus.UNAUTHORIZED
}

logger = logging.getLogger(__name__)


def refusal_response(
    request: HttpRequest, refusal: Refusal, address: Address, site: Site | None = None
) -> HttpResponse:
    code, meta, offer = refusal.code, request.META, site.offer if site else None
    headers, terms_url = _headers(
        code,
        address,
        mount_of(request),
        accept_signature(header_names(request)) if code in _ASKING_FOR_A_SIGNATURE else None,
        refusal.price,
        crawler_error(refusal, has_bid=not meta.keys().isdisjoint(_BID_KEYS)),
        refusal.retry_after,
    )
    problem, body = _problem(code, refusal.detail, refusal.price, address, offer)
    if "html" in meta.get("HTTP_ACCEPT", "") and (page := _page(request, problem, terms_url)):
        response = HttpResponse(page, status=code.status)
    else:
        response = HttpResponse(body, PROBLEM_JSON, code.status)
    add_headers(response, headers)
    log_refusal(request, refusal, response)
    return response


def withhold(response: HttpResponseBase, replacement: HttpResponse) -> HttpResponse:
    """Send `replacement` instead, and still close the files that `response` opened."""
    replacement._resource_closers += response._resource_closers  # type: ignore[attr-defined]
    return replacement


@lru_cache(maxsize=256)
def _headers(
    code: Code,
    address: Address,
    mount: str,
    accepted: str | None,
    price: Price | None,
    error: str | None,
    retry_after: int | None,
) -> tuple[ResponseHeaders, str]:
    """Return a refusal's headers, and the URL of the terms."""
    terms_url = address.origin + encode_path(mount) + TERMS_PATH
    is_unauthorized = code.status == HTTPStatus.UNAUTHORIZED
    headers = {
        **NO_STORE,
        "Link": f'<{terms_url}>; rel="terms-of-service"',
        "WWW-Authenticate": is_unauthorized and f'Signature error="{code}"',
        "Accept-Signature": accepted,
        "crawler-price": price and price_header(price),
        "crawler-error": error,
        "Retry-After": retry_after,
    }
    given = {name: str(value) for name, value in headers.items() if value}
    return ResponseHeaders(given), terms_url


@lru_cache(maxsize=256)
def _problem(
    code: Code, detail: str, price: Price | None, address: Address, offer: Offer | None
) -> tuple[dict[str, Any], bytes]:
    """Return the problem details of RFC 9457, and the same as JSON."""
    status = code.status
    problem = {"title": responses[status], "status": status, "code": code, "detail": detail}
    if offer:
        problem["terms"] = offer.terms_id
    if offer and price:
        fallback = offer.payments[0].url if offer.payments else f"{address.origin}/"
        problem["price"] = price.as_json()
        problem["payment"] = [payment._asdict() for payment in offer.payments]
        problem["contact"] = offer.contact or fallback
    return problem, compact_json(problem).encode()


def _page(request: HttpRequest, problem: dict[str, Any], terms_url: str) -> str | None:
    try:
        preferred = request.get_preferred_type([PROBLEM_JSON, "application/json", "text/html"])
    except (ValueError, LookupError):
        return None
    if preferred == "text/html":
        context = {"problem": problem, "terms_url": terms_url, "login_url": _login_url(request)}
        with suppress(TemplateDoesNotExist):
            return render_to_string("terms_exchange/refusal.html", context, request)
    return None


def _login_url(request: HttpRequest) -> str | None:
    with suppress(NoReverseMatch):
        url = resolve_url(settings.LOGIN_URL)
        # Django's default LOGIN_URL leads nowhere on a site that has no login page.
        if "//" in url or is_valid_path(url.removeprefix(mount_of(request)).partition("?")[0]):
            return (
                f"{url}{'&' if '?' in url else '?'}{urlencode({'next': request.get_full_path()})}"
            )
    return None


def log_refusal(request: HttpRequest, refusal: Refusal, response: HttpResponse) -> None:
    # Django would log it too, and mail the admins for each 503 that a stranger provokes.
    response._has_been_logged = True  # type: ignore[attr-defined]
    if request_refused.receivers:
        request_refused.send_robust(Refusal, request=request, refusal=refusal)
    cause = refusal.__cause__
    level = logging.WARNING if cause else logging.INFO
    if not logger.isEnabledFor(level):
        return
    logger.log(
        level,
        "Refused %s %r: %s",
        request.method,
        request.path,
        refusal.code.value,
        exc_info=cause,
        extra={"code": refusal.code.value, "status_code": refusal.code.status, "request": request},
    )
