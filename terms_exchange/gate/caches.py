"""Keeping what the gate let through out of shared caches."""

from collections.abc import Collection
from functools import lru_cache

from django.http import HttpResponseBase
from django.http.response import ResponseHeaders
from django.utils.cache import patch_vary_headers

from .headers import add_headers, names_in

NO_STORE = {"Cache-Control": "private, no-store"}

_VARY = ("Signature-Agent", "Access-Intent", "Access-Delegation")
_NO_STORE = ResponseHeaders(NO_STORE)
_NO_STORE_AND_VARY = ResponseHeaders({**NO_STORE, "Vary": ", ".join(_VARY)})
_SHARED_CACHE_HEADERS = ("expires", "surrogate-control", "edge-control", "x-accel-expires")


def never_store(response: HttpResponseBase) -> None:
    """For a response to an admitted request: no cache may hand it out again."""
    if "vary" in _drop_shared_cache_headers(response):
        add_headers(response, _NO_STORE)
        patch_vary_headers(response, _VARY)
    else:
        add_headers(response, _NO_STORE_AND_VARY)


def keep_private(response: HttpResponseBase) -> None:
    """For a reader on a closed path: only their own browser may keep the page."""
    directives = (each.strip() for each in response.get("Cache-Control", "").split(","))
    shared = ("public", "private", "s-maxage", "")
    kept = [each for each in directives if each.partition("=")[0].lower() not in shared]
    _drop_shared_cache_headers(response)
    response["Cache-Control"] = ", ".join(["private", *kept])


def _drop_shared_cache_headers(response: HttpResponseBase) -> Collection[str]:
    """Returns the names of the headers that are left."""
    names = names_in(response)
    for name in [*filter(_is_for_shared_caches, names)]:
        del response[name]
    return names


@lru_cache(maxsize=256)
def _is_for_shared_caches(name: str) -> bool:
    # RFC 9213 has each CDN read a field of its own, named <target>-Cache-Control.
    return name in _SHARED_CACHE_HEADERS or name.endswith("-cache-control")
