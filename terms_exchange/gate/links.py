"""Where the app's own pages are, on a site that has included its URLs."""

from functools import lru_cache
from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest
from django.urls import NoReverseMatch, URLResolver, get_resolver, reverse
from django.utils.translation import get_language

from ..runtime.sites import Address
from .message import mount_of


class Links(NamedTuple):
    licensing: str | None = None
    api: str | None = None


def links_of(request: HttpRequest, address: Address) -> Links:
    resolver = get_resolver(getattr(request, "urlconf", None) or settings.ROOT_URLCONF)
    return _links(address.origin, resolver, mount_of(request), get_language())


# The last two are in the key because `reverse` depends on them.
@lru_cache(maxsize=64)
def _links(origin: str, resolver: URLResolver, mount: str, language: str) -> Links:
    try:
        licensing, schema = (
            origin + reverse(f"terms_exchange:{name}", resolver.urlconf_name)  # type: ignore[arg-type]
            for name in ("licensing", "api-schema")
        )
    except NoReverseMatch:
        return Links()
    return Links(licensing, schema.removesuffix("schema/"))
