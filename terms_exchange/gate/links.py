"""Where the app's own pages are, on a site that has included its URLs."""

from functools import lru_cache
from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest
from django.urls import NoReverseMatch, reverse
from django.utils import translation

from ..runtime.sites import Address
from .message import mount_of


class Links(NamedTuple):
    licensing: str | None = None
    api: str | None = None


def links_of(request: HttpRequest, address: Address) -> Links:
    urlconf = getattr(request, "urlconf", None) or settings.ROOT_URLCONF
    return _links(address, urlconf, mount_of(request))


# The mount is in the key because `reverse` depends on it.
@lru_cache(maxsize=64)
def _links(address: Address, urlconf: str, mount: str) -> Links:
    try:
        with translation.override(
            translation.get_supported_language_variant(settings.LANGUAGE_CODE)
        ):
            licensing, schema = (
                address.origin + reverse(f"terms_exchange:{name}", urlconf)
                for name in ("licensing", "api-schema")
            )
    except NoReverseMatch:
        return Links()
    return Links(licensing, schema.removesuffix("schema/"))
