"""A Django request as its signer saw it."""

from collections.abc import Collection
from functools import lru_cache
from urllib.parse import quote, unquote

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest

from ..protocol.components import Message
from ..protocol.fields import MAX_FIELD_BYTES
from ..protocol.refusals import Code, Refusal
from ..runtime.sites import Address

# gunicorn, Apache and runserver stop at 100, and uvicorn only at a size.
MAX_HEADERS = 128

# What RFC 3986 allows in a path as it stands. Django's own helpers escape ; and =.
_PATH_CHARACTERS = "/:@!$&'()*+,;="


def message_of(request: HttpRequest, address: Address) -> Message:
    meta = request.META
    if isinstance(request, ASGIRequest):
        raw_path = (request.scope.get("raw_path") or b"").decode("latin-1")
        headers = _asgi_headers(request)
    else:
        raw_path = meta.get("RAW_URI") or meta.get("REQUEST_URI") or ""
        headers = {name: meta[key] for name, key in _headers_among(tuple(meta)).items()}
    path = raw_path.partition("?")[0]
    if path[:1] != "/" or meta.get("SCRIPT_NAME"):
        path = _path_as_signed(request, path)
    query = meta.get("QUERY_STRING") or ""
    return Message(request.method or "", address.scheme, address.authority, path, query, headers)


def mount_of(request: HttpRequest) -> str:
    return str(request.META.get("SCRIPT_NAME") or "").rstrip("/")


def header_names(request: HttpRequest) -> tuple[str, ...]:
    """Return the names of its headers, or none if they are past the limits."""
    try:
        return tuple(_headers_among(tuple(request.META)))
    except Refusal:
        return ()


def _path_as_signed(request: HttpRequest, path: str) -> str:
    mount = mount_of(request)
    if not path:
        # runserver keeps only the decoded path, from which %2F cannot be recovered.
        return quote(mount + request.path_info, safe=_PATH_CHARACTERS)
    if not path.startswith("/") and "://" in path:
        path = "/" + path.partition("://")[2].partition("/")[2]
    if mount and _was_stripped(unquote(path), mount, request.path_info):
        return quote(mount, safe=_PATH_CHARACTERS) + path
    return path


def _was_stripped(path: str, mount: str, path_info: str) -> bool:
    """Tell whether a proxy took the mount prefix off the path that the client signed."""
    return path == path_info or not f"{path}/".startswith(f"{mount}/")


def _asgi_headers(request: ASGIRequest) -> dict[str, str]:
    # META joins repeated lines with a bare comma, where RFC 9421 signs a comma and a space.
    headers: dict[str, str] = {}
    for raw_name, raw_value in request.scope["headers"]:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1").strip(" \t")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    _check_names(headers)
    return headers


# A client sends the same names each time, and respelling them takes 5% of checking its signature.
@lru_cache(maxsize=256)
def _headers_among(keys: tuple[str, ...]) -> dict[str, str]:
    """Return the key in META of each header, by name."""
    found = {
        key.removeprefix("HTTP_").lower().replace("_", "-"): key
        for key in keys
        if key.startswith("HTTP_") or key in ("CONTENT_TYPE", "CONTENT_LENGTH")
    }
    _check_names(found)
    return found


def _check_names(names: Collection[str]) -> None:
    # This bounds the caches that have them in their keys.
    if len(names) > MAX_HEADERS or sum(map(len, names)) > MAX_FIELD_BYTES:
        detail = (
            f"Send at most {MAX_HEADERS} headers, with names of {MAX_FIELD_BYTES} bytes in all."
        )
        raise Refusal(Code.MALFORMED, detail)
