"""Refusals as HTTP responses."""

import logging
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from http.client import responses
from time import monotonic
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.http.request import HttpHeaders
from django.http.response import ResponseHeaders
from django.template import TemplateDoesNotExist
from django.template.loader import render_to_string
from django.urls import NoReverseMatch, is_valid_path
from django.utils.http import urlencode

from ..blocking import before_blocking
from ..compat import add_headers, close_with, skip_request_log
from ..models import Service
from ..protocol.bids import BID_HEADERS, crawler_error, price_header
from ..protocol.botauth import accept_signature
from ..protocol.decision import Kind
from ..protocol.encoding import compact_json
from ..protocol.money import Price
from ..protocol.paths import encode_path
from ..protocol.refusals import Code, Refusal
from ..protocol.terms import PaymentLink
from ..protocol.urls import TERMS_PATH
from ..runtime import worker as workers
from ..runtime.sign_in import sign_in_url
from ..runtime.sites import Address, Site
from ..signals import request_refused
from .caches import NO_STORE
from .message import header_names, mount_of
from .titles import public_title

TRACEBACK_EVERY_SECONDS = 60
PROBLEM_JSON = "application/problem+json"

BID_KEYS = tuple(map(HttpHeaders.to_wsgi_name, BID_HEADERS))
_FOR_READERS = Code.SIGNATURE_REQUIRED, Code.UNSIGNED_DENIED
_ASKING_FOR_A_SIGNATURE = {Code.SIGNATURE_REQUIRED} | {
    code for code in Code if code.status == HTTPStatus.UNAUTHORIZED
}

logger = logging.getLogger(__name__)


class Answer(NamedTuple):
    # The problem details of RFC 9457, and the same as JSON.
    problem: dict[str, Any]
    body: bytes
    headers: ResponseHeaders
    terms_url: str


def refusal_response(
    request: HttpRequest,
    refusal: Refusal,
    address: Address,
    site: Site | None = None,
    # For a 402: the names of the methods that take its price, and the licensing page's URL.
    methods: tuple[str, ...] = (),
    licensing: str | None = None,
) -> HttpResponse:
    answer = answer_to(request, refusal, address, site, methods, licensing)
    if prefers_html(request) and (page := _page(request, answer)):
        response = HttpResponse(page, status=refusal.code.status)
        add_headers(response, answer.headers)
    else:
        response = json_response(answer)
    for name, value in refusal.headers.items():
        response[name] = value
    log_refusal(request, refusal, response)
    return response


def json_response(answer: Answer) -> HttpResponse:
    response = HttpResponse(answer.body, PROBLEM_JSON, answer.problem["status"])
    add_headers(response, answer.headers)
    skip_request_log(response)
    return response


def answer_to(
    request: HttpRequest,
    refusal: Refusal,
    address: Address,
    site: Site | None,
    methods: tuple[str, ...],
    licensing: str | None,
) -> Answer:
    code, meta, price = refusal.code, request.META, refusal.price
    return _answer(
        code,
        refusal.detail,
        price,
        refusal.retry_after,
        crawler_error(refusal, has_bid=not meta.keys().isdisjoint(BID_KEYS)),
        header_names(request) if code in _ASKING_FOR_A_SIGNATURE else None,
        address.origin,
        mount_of(request),
        site and (site.terms.id, site.terms.payments, site.contact),
        methods,
        licensing,
    )


def prefers_html(request: HttpRequest) -> bool:
    if "html" not in request.META.get("HTTP_ACCEPT", ""):
        return _is_link_preview(request)
    if (terms := getattr(request, "terms", None)) and terms.caller.is_implied:
        # It is a program, which takes HTML only for want of something better.
        return False
    try:
        preferred = request.get_preferred_type([PROBLEM_JSON, "application/json", "text/html"])
    except (ValueError, LookupError):
        return False
    return preferred == "text/html"


def _is_link_preview(request: HttpRequest) -> bool:
    """Most of them accept anything, and read only HTML."""
    terms = getattr(request, "terms", None)
    if terms is None or terms.caller.kind is not Kind.NAMED or terms.caller.purpose:
        return False
    crawler = terms.snapshot.crawlers.get(terms.caller.name)
    return bool(crawler and crawler.service is Service.PREVIEW)


def withhold(response: HttpResponseBase, replacement: HttpResponse) -> HttpResponse:
    """Send `replacement` instead, and still close the files that `response` opened."""
    close_with(replacement, response)
    return replacement


# A crawler that is refused once is mostly refused again, and building this takes a fifth of that.
@lru_cache(maxsize=256)
def _answer(
    code: Code,
    detail: str,
    price: Price | None,
    retry_after: int | None,
    error: str | None,
    sent: tuple[str, ...] | None,
    origin: str,
    mount: str,
    terms: tuple[str, tuple[PaymentLink, ...], str] | None,
    methods: tuple[str, ...],
    licensing: str | None,
) -> Answer:
    status, terms_url = code.status, origin + encode_path(mount) + TERMS_PATH
    problem = {"title": responses[status], "status": status, "code": code, "detail": detail}
    if terms:
        problem["terms"], links, contact = terms
        if price:
            ways = _ways_to_pay(methods, links, licensing or terms_url)
            problem["price"] = price.as_json()
            problem["payment"] = [way._asdict() for way in ways]
            problem["contact"] = contact or (ways[0].url if ways else licensing or f"{origin}/")
    link = f'<{terms_url}>; rel="terms-of-service"'
    if licensing:
        problem["licensing"] = licensing
        link += f', <{licensing}>; rel="payment"'
    headers = {
        "Cache-Control": NO_STORE,
        "Link": link,
        "WWW-Authenticate": status == HTTPStatus.UNAUTHORIZED and f'Signature error="{code}"',
        "Accept-Signature": sent is not None and accept_signature(sent),
        "crawler-price": price and price_header(price),
        "crawler-error": error,
        "Retry-After": retry_after,
    }
    given = ResponseHeaders({name: str(value) for name, value in headers.items() if value})
    return Answer(problem, compact_json(problem).encode(), given, terms_url)


def _ways_to_pay(
    methods: tuple[str, ...], links: tuple[PaymentLink, ...], default_url: str
) -> list[PaymentLink]:
    """Return a link for each method that exists here: those of the terms, or else a default."""
    ways = [link for link in links if link.method in methods]
    linked = {way.method for way in ways}
    return ways + [PaymentLink(name, default_url) for name in methods if name not in linked]


def _page(request: HttpRequest, answer: Answer) -> str | None:
    # The site's template and context processors may query.
    before_blocking()
    context = {
        "problem": answer.problem,
        "terms_url": answer.terms_url,
        "login_url": _login_url(request),
        "title": _title(request) if answer.problem["code"] in _FOR_READERS else None,
    }
    with suppress(TemplateDoesNotExist):
        return render_to_string("terms_exchange/refusal.html", context, request)
    return None


def _title(request: HttpRequest) -> str | None:
    terms = getattr(request, "terms", None)
    try:
        return public_title(request, terms and terms.snapshot)
    except Exception:
        if _is_traceback_due():
            logger.exception("Could not find the title of %r", request.path)
        return None


def _login_url(request: HttpRequest) -> str | None:
    with suppress(NoReverseMatch):
        url = sign_in_url()
        # Django's default LOGIN_URL leads nowhere on a site that has no login page.
        if "//" in url or is_valid_path(url.removeprefix(mount_of(request)).partition("?")[0]):
            return (
                f"{url}{'&' if '?' in url else '?'}{urlencode({'next': request.get_full_path()})}"
            )
    return None


def refusals_are_watched() -> bool:
    """Tell whether `log_refusal` has anyone to tell of an ordinary refusal."""
    return bool(request_refused.receivers) or logger.isEnabledFor(logging.INFO)


def log_refusal(request: HttpRequest, refusal: Refusal, response: HttpResponse) -> None:
    skip_request_log(response)
    if request_refused.receivers:
        before_blocking()
        request_refused.send_robust(Refusal, request=request, refusal=refusal)
    # An outage refuses many requests, and a traceback for each would fill the disk.
    cause = refusal.__cause__ if refusal.__cause__ and _is_traceback_due() else None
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


def _is_traceback_due() -> bool:
    worker = workers.current()
    if is_due := monotonic() - worker.traceback_logged_at >= TRACEBACK_EVERY_SECONDS:
        worker.traceback_logged_at = monotonic()
    return is_due
