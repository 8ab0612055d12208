"""Keeping what the gate let through out of shared caches."""

from django.http import HttpResponseBase
from django.http.response import ResponseHeaders
from django.utils.cache import patch_vary_headers

from ..compat import add_headers, response_header_names

NO_STORE = "private, no-store"

_VARY = ("Signature-Agent", "Access-Intent", "Access-Delegation")
_WITHOUT_RECEIPT = ResponseHeaders({"Cache-Control": NO_STORE, "Vary": ", ".join(_VARY)})
# A proxy that rewrote the page, as Cloudflare does by default, would break the receipt's digest.
_WITH_RECEIPT = ResponseHeaders({**_WITHOUT_RECEIPT, "Cache-Control": f"{NO_STORE}, no-transform"})
_SHARED_CACHE_HEADERS = ("expires", "surrogate-control", "edge-control", "x-accel-expires")


def never_store(response: HttpResponseBase, *, has_receipt: bool = False) -> None:
    """For a response to an admitted request: no cache may hand it out again."""
    _drop_shared_cache_headers(response)
    own_vary = "vary" in response_header_names(response) and response["Vary"]
    add_headers(response, _WITH_RECEIPT if has_receipt else _WITHOUT_RECEIPT)
    if own_vary:
        response["Vary"] = own_vary
        patch_vary_headers(response, _VARY)


def keep_private(response: HttpResponseBase) -> None:
    """For a reader on a closed path: only their own browser may keep the page."""
    directives = (each.strip() for each in response.get("Cache-Control", "").split(","))
    shared = ("public", "private", "s-maxage", "")
    kept = [each for each in directives if each.partition("=")[0].lower() not in shared]
    _drop_shared_cache_headers(response)
    response["Cache-Control"] = ", ".join(["private", *kept])


def _drop_shared_cache_headers(response: HttpResponseBase) -> None:
    for name in [*response_header_names(response)]:
        # RFC 9213 has each CDN read a field of its own, named <target>-Cache-Control.
        if name in _SHARED_CACHE_HEADERS or name.endswith("-cache-control"):
            del response[name]
