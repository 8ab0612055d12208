"""Whether a response hands content over, and which bytes those are."""

import gzip
import zlib
from collections.abc import AsyncIterator
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse

from ..blocking import before_blocking
from ..compat import response_header_names
from ..protocol.encoding import sha256_b64
from ..protocol.refusals import Code, Refusal
from ..runtime.sites import Site
from .redirects import hands_over

# nginx keeps 4 KiB for a response's headers. The rest is left for middleware above the gate.
PROXY_HEADER_BYTES = 4096 - 768
# Always sent: a site whose own headers leave less room than this has raised that limit.
ORDINARY_RECEIPT_BYTES = 1536

# Hashing more than this would hold up an event loop for longer than going to a thread does.
LARGE_BODY_BYTES = 512 * 1024

# With one of these, the web server sends a file in place of the body.
_SENT_BY_SERVER = ("x-accel-redirect", "x-sendfile", "x-lighttpd-send-file", "x-litespeed-location")
_BODILESS = (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED)


def is_delivery(request: HttpRequest, response: HttpResponseBase, site: Site) -> bool:
    if request.method == "HEAD" or response.status_code in _BODILESS:
        return False
    if 300 <= response.status_code < 400:
        return hands_over(request, response, site)
    return 200 <= response.status_code < 300 and not _is_empty(response)


def _is_empty(response: HttpResponseBase) -> bool:
    if isinstance(response, HttpResponse):
        is_empty = not response.content
    else:
        is_empty = response.get("Content-Length") == "0"
    return is_empty and not _is_elsewhere(response)


def _is_elsewhere(response: HttpResponseBase) -> bool:
    """Tell whether a response only names its content. mod_wsgi sends a 200's Location itself."""
    names = response_header_names(response)
    is_location = "location" in names and response.status_code != HTTPStatus.CREATED
    return is_location or not names.isdisjoint(_SENT_BY_SERVER)


def drop_link_to_file(request: HttpRequest, response: HttpResponseBase, site: Site) -> None:
    """A HEAD is never charged, so it learns that the file is there, and not where."""
    if 300 <= response.status_code < 400 and hands_over(request, response, site):
        response.status_code = HTTPStatus.OK
        del response["Location"]


def drop_forbidden_body(request: HttpRequest, response: HttpResponseBase) -> None:
    """These get no receipt, so it is not left to the server: uvicorn sends a body for "head"."""
    if request.method != "HEAD" and response.status_code not in _BODILESS:
        return
    if isinstance(response, StreamingHttpResponse):
        response.streaming_content = _nothing() if response.is_async else ()
    elif isinstance(response, HttpResponse):
        if response.status_code not in _BODILESS:
            response.setdefault("Content-Length", str(len(response.content)))
        response.content = b""


async def _nothing() -> AsyncIterator[bytes]:
    yield b""


def digest_of(response: HttpResponseBase) -> str | None:
    """Return the digest of the body before compression, or None if the gate cannot see that."""
    if not isinstance(response, HttpResponse) or _is_elsewhere(response):
        return None
    body, is_encoded = response.content, "content-encoding" in response_header_names(response)
    if is_encoded or len(body) > LARGE_BODY_BYTES:
        before_blocking()
    if not is_encoded:
        return sha256_b64(body)
    try:
        # As gzip_page leaves it.
        is_gzip = response["Content-Encoding"] == "gzip"
        return sha256_b64(gzip.decompress(body)) if is_gzip else None
    except (OSError, EOFError, zlib.error):
        return None


def drop_range(request: HttpRequest) -> None:
    """A price buys the whole of a page, not ten bytes of it."""
    if request.META.pop("HTTP_RANGE", None) is not None:
        request.META.pop("HTTP_IF_RANGE", None)
        vars(request).pop("headers", None)


def check_room_for(size: int, response: HttpResponseBase) -> None:
    """Refuse a receipt that a stock proxy would turn into a 502, after the buyer has paid."""
    if size <= ORDINARY_RECEIPT_BYTES:
        return
    headers = len(response.serialize_headers()) + len(response.cookies.output())
    room = max(PROXY_HEADER_BYTES - headers, ORDINARY_RECEIPT_BYTES)
    if size > room:
        raise Refusal(
            Code.RECEIPT_TOO_LONG,
            f"The receipt would take {size} bytes, and the headers have room for {room}. "
            "Nothing was charged; use a shorter path, or tokens with shorter ids.",
        )
