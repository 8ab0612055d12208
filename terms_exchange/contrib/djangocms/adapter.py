"""Where django CMS serves each page."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from cms import views
from cms.models import Page, PageUrl
from cms.toolbar.utils import get_object_preview_url
from cms.utils.i18n import get_fallback_languages, get_language_list
from cms.utils.page_permissions import user_can_change_page
from django.conf import settings
from django.contrib.sites.models import Site
from django.http import HttpRequest
from django.urls import NoReverseMatch, get_script_prefix, reverse
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from ..pages.adapter import Adapter, CmsSite, Exposure, PageLabel, Placement
from ..pages.hosts import without_origin
from ..pages.routes import Route, routes
from . import copies

# Its other views give titles and menus, and no placeholder's content.
_REST_VIEWS = {
    "djangocms_rest.views.PageDetailView": _("djangocms-rest's page API"),
    "djangocms_rest.views.PlaceholderDetailView": _("djangocms-rest's placeholder API"),
}


def key_of(page: Page) -> str:
    return str(page.pk)


def nearest_key(page: Page, attached: Collection[str]) -> str | None:
    """Return the key of the rule that governs a page: its own, or its nearest ancestor's."""
    upwards = [page, *page.get_ancestor_pages().reverse()]
    return next((key for key in map(key_of, upwards) if key in attached), None)


class DjangoCms(Adapter):
    source = "django CMS"
    private_pages = True

    def sites(self) -> list[CmsSite]:
        rows = Site.objects.filter(pk__in=Page.objects.values("site")).order_by("pk")
        sites = [CmsSite(row.pk, f"https://{row.domain}", is_default=False) for row in rows]
        # Under SITE_ID a site answers at any host, whatever its row says. Each site's processes
        # have their own value, and all must generate the same blocks, so the value is not used.
        is_fixed = bool(getattr(settings, "SITE_ID", None)) and len(sites) > 1
        defaults = without_origin(sites) if is_fixed else sites[:1]
        return [site._replace(is_default=site in defaults) for site in sites]

    def placements(self, site: CmsSite, attached: Collection[str]) -> Iterator[Placement]:
        # An unpublished translation has a URL with no path.
        paths: dict[int, dict[str, str | None]] = defaultdict(dict)
        taken = set()
        urls = PageUrl.objects.filter(site=site.pk)
        for pk, language, path in urls.values_list("page", "language", "path"):
            paths[pk][language] = path
            taken.add((language, path))
        choices = {
            language: [language, *get_fallback_languages(language, site.pk)]
            for language in get_language_list(site.pk)
        }
        roots = _roots(choices)
        # The home page alone is also served in languages that the site does not have.
        home_roots = _roots(dict(settings.LANGUAGES)) | roots

        keys: dict[int | None, frozenset[str]] = {None: frozenset()}
        parents_first = Page.objects.filter(site=site.pk).order_by("depth")
        for pk, parent, is_home in parents_first.values_list("pk", "parent", "is_home"):
            key = str(pk)
            keys[pk] = frozenset([key]) if key in attached else keys[parent]
            own = paths[pk]
            for language, root in (home_roots if is_home else roots).items():
                used = next((each for each in choices.get(language, ()) if each in own), None)
                # A page is found by its path in any language, and then redirects to the one that
                # this language uses. It does not if that path is a prefix, or another page's.
                for path in {path for path in own.values() if path is not None}:
                    is_served = is_home or (language, path) in taken
                    is_served |= used is not None and path.startswith(own[used] or "")
                    # The rest only let one block stand for the fallbacks of all the pages below.
                    yield Placement(_address(root, path), keys[pk], is_served, key)

    def displaced(self, site: CmsSite) -> Iterator[Placement]:
        urls = PageUrl.objects.filter(site=site.pk)
        overwritten = list(
            urls.filter(managed=False, page__is_home=False)
            .exclude(path=None)
            .values_list("page", "language", "slug")
        )
        if not overwritten:
            return
        roots = _roots(get_language_list(site.pk))
        parents = dict(Page.objects.filter(site=site.pk).values_list("pk", "parent"))
        known: dict[int, dict[str, tuple[str, str | None]]] = defaultdict(dict)
        for pk, language, slug, path in urls.values_list("page", "language", "slug", "path"):
            known[pk][language] = slug, path

        def below(pk: int | None, language: str, tail: str) -> Iterator[str]:
            """Start from each ancestor in turn, since its own URL may be overwritten too."""
            if pk is None:
                yield tail
                return
            own = known[pk]
            for slug, path in [own[language]] if language in own else own.values():
                if path is not None:
                    yield f"{path}/{tail}".lstrip("/")
                # The home page's slug is in no path.
                if path != "":
                    yield from below(parents[pk], language, f"{slug}/{tail}")

        for pk, language, slug in overwritten:
            for path in set(below(parents[pk], language, slug)) if language in roots else ():
                yield Placement(_address(roots[language], path), page=str(pk))

    def label(self, key: str) -> PageLabel | None:
        if (page := _page(key)) is None:
            return None
        content = page.get_admin_content(translation.get_language(), fallback="force")
        if not content:
            return PageLabel(str(page), reverse("admin:cms_pagecontent_changelist"))
        return PageLabel(content.title, get_object_preview_url(content, content.language))

    def inherited_from(self, key: str, attached: Collection[str]) -> str | None:
        page = _page(key)
        return nearest_key(page.parent, attached) if page and page.parent else None

    def may_attach(self, request: HttpRequest, key: str) -> bool:
        page = _page(key)
        return bool(page and user_can_change_page(request.user, page, page.site))

    def exposures(self, site: CmsSite) -> Iterator[Exposure]:
        found: dict[str, Any] = {}
        for route in routes():
            for base in getattr(route.view, "__mro__", ()):
                if name := _REST_VIEWS.get(f"{base.__module__}.{base.__name__}"):
                    found[route.path.rstrip("*/") + "/"] = name
        return (Exposure(path, name) for path, name in found.items())

    def originals(self) -> Iterator[tuple[str, str]]:
        return copies.originals()

    def serves_pages(self, route: Route) -> bool:
        return route.view is views.details

    def routers(self, site: CmsSite) -> Iterator[str]:
        roots = _roots(get_language_list(site.pk))
        hooked = PageUrl.objects.filter(page__site=site.pk, page__application_urls__gt="")
        for language, path in hooked.exclude(path=None).values_list("language", "path"):
            if language in roots:
                yield _address(roots[language], path)


def _page(key: str) -> Page | None:
    # Any other spelling of the number would be a key that no page has.
    is_key = key.isascii() and key.isdigit() and len(key) < 19 and not key.startswith("0")
    return Page.objects.filter(pk=key).first() if is_key else None


def _address(root: str, path: str) -> str:
    return f"{root}{path}/" if path and settings.APPEND_SLASH else root + path


def _roots(languages: Iterable[str]) -> dict[str, str]:
    """Return the path below which the pages are routed, for each language."""
    roots = {}
    for language in languages:
        with translation.override(language):
            try:
                root = unquote(reverse("pages-root"))
            except NoReverseMatch:
                # A headless site routes no pages.
                continue
        roots[language] = "/" + root.removeprefix(get_script_prefix())
    return roots
