"""Whether a response hands content over, and which bytes those are."""

import gzip
import zlib
from collections.abc import AsyncIterator
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse

from .headers import names_in

_DELIVERED = frozenset(range(200, 300)) - {HTTPStatus.NO_CONTENT}
_NOT_PLAIN = frozenset({"content-encoding", "x-accel-redirect", "x-sendfile"})
_BODILESS = (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED)


def is_delivery(request: HttpRequest, response: HttpResponseBase) -> bool:
    return response.status_code in _DELIVERED and request.method != "HEAD"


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


def content_of(response: HttpResponseBase) -> bytes | None:
    """Return the body before compression, or None where the gate does not get to see it."""
    if not isinstance(response, HttpResponse):
        return None
    if _NOT_PLAIN.isdisjoint(names_in(response)):
        return response.content
    encoding = response.get("Content-Encoding")
    try:
        # As gzip_page leaves it.
        return gzip.decompress(response.content) if encoding == "gzip" else None
    except (OSError, EOFError, zlib.error):
        return None


def drop_range(request: HttpRequest) -> None:
    """A price buys the whole of a page, not ten bytes of it."""
    if request.META.pop("HTTP_RANGE", None) is not None:
        request.META.pop("HTTP_IF_RANGE", None)
        vars(request).pop("headers", None)
