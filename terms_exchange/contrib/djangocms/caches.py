"""Keeps what was rendered after a look at `request.terms` out of django CMS's caches.

Whatever is in them then does not depend on who asked, so they can be read as usual.
django CMS has no hook at the point where it stores, so two of its functions are wrapped.
"""

from datetime import datetime
from functools import wraps
from typing import Any

from cms import page_rendering
from cms.cache import invalidate_cms_page_cache
from cms.constants import EXPIRE_NOW
from cms.models import Placeholder
from django.http import HttpRequest
from django.utils.cache import add_never_cache_headers

from ...compat import rendered_for

# The revisions under which this process last served a page.
_revisions: list[str] | None = None


def install() -> None:
    store_page = page_rendering.set_page_cache
    lifetime = Placeholder.get_cache_expiration

    @wraps(store_page)
    def set_page_cache(response: Any) -> Any:
        if not _depends_on_terms(rendered_for(response)):
            return store_page(response)
        add_never_cache_headers(response)
        return response

    # Asked after a placeholder's plugins are rendered, as HTML or by djangocms-rest.
    @wraps(lifetime)
    def get_cache_expiration(self: Any, request: HttpRequest, response_timestamp: datetime) -> Any:
        if _depends_on_terms(request):
            return EXPIRE_NOW
        return lifetime(self, request, response_timestamp)

    page_rendering.set_page_cache = set_page_cache
    Placeholder.get_cache_expiration = get_cache_expiration


def drop_outdated_pages(request: HttpRequest) -> None:
    """Empty the page cache when new terms arrive: it may hold addresses that lost their blocks.

    django CMS does not for a new home page, and cannot where each process has its own cache.
    """
    global _revisions
    snapshot = request.terms.snapshot if hasattr(request, "terms") else None
    if snapshot is None:
        return
    revisions = [site.terms.id for site in snapshot.sites]
    if _revisions is not None and _revisions != revisions:
        invalidate_cms_page_cache()
    _revisions = revisions


def _depends_on_terms(request: HttpRequest) -> bool:
    terms = getattr(request, "terms", None)
    return terms is not None and bool(terms.consulted)
