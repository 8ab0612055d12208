"""Links to the form for a page's terms."""

from collections.abc import Collection
from typing import Any
from urllib.parse import unquote, urlencode

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext

from ...admin.terms.sources import PageLink
from ...dialects.globs import head_of
from ...models import Origin
from ...publishing.prefixes import language_prefixes
from .adapter import Adapter, Placement, registered
from .generating import placements_under
from .layout import pattern_of, slashed, upwards
from .references import page_at


def rule_url(key: str, admin_site: str | None = None, language: str = "") -> str:
    """Return the address of the form for a page's terms, on the admin site of that name.

    The form names the page's translation into `language`, and leads back to it.
    """
    address = reverse("admin:terms_pages_pagerule_edit", current_app=admin_site)
    query = {"page": key, "language": language} if language else {"page": key}
    return f"{address}?{urlencode(query)}"


def page_link(request: HttpRequest, adapter: Adapter, key: str, language: str) -> PageLink | None:
    if (label := adapter.label(key, language)) is None:
        return None
    url = rule_url(key, getattr(request, "current_app", None), language)
    return PageLink(label.title, url if adapter.may_attach(request, key) else "")


def as_terms(page: PageLink) -> PageLink:
    return page._replace(title=gettext("The terms of “%s”") % page.title)


def link_generated_paths(
    request: HttpRequest, origin: Origin, paths: Collection[str], **kwargs: Any
) -> dict[str, PageLink]:
    """Answer the core's `pages_behind`."""
    if (adapter := registered()) is None:
        return {}
    placed: dict[str, Placement] = {}
    for each in sorted(placements_under(origin, adapter), key=lambda each: each.live):
        placed[unquote(pattern_of(slashed(each.path)))] = each
    links, languages = {}, language_prefixes()
    for path in paths:
        # A pattern such as /premium/*.pdf$ belongs to the section that it starts with.
        above = upwards(unquote(head_of(path)))
        if page := next((placed[each] for each in above if each in placed), None):
            # Where several rules meet, or none holds, the form of the page at the path explains.
            key = min(page.keys) if len(page.keys) == 1 else page.page
            links[path] = page_link(request, adapter, *page_at(key, path, languages))
    return {path: link for path, link in links.items() if link}
