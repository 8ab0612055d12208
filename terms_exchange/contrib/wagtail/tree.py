"""Wagtail's page tree: where each page is served, and whose rule it has."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import swapper
from django.conf import settings
from django.db import router
from django.utils import translation
from wagtail.models import Site

from ...publishing.prefixes import language_of, language_prefixes
from ..pages.routes import routed

Page: Any = swapper.load_model("wagtailcore", "Page")


class Address(NamedTuple):
    path: str
    pk: int
    # Treebeard's: each ancestor's is a prefix of it.
    position: str
    live: bool
    key: str


def pages() -> Any:
    # A replica could lack the very change that is being followed.
    return Page.objects.using(router.db_for_write(Page)).order_by()


def sites() -> Any:
    return Site.objects.using(router.db_for_write(Site)).select_related("root_page")


def key_of(page: Any) -> str:
    """A page's translations share its key, and so its rule."""
    return str(page.translation_key)


def is_multilingual() -> bool:
    return bool(getattr(settings, "WAGTAIL_I18N_ENABLED", False))


def without_language(path: str) -> str:
    return path.removeprefix(language_of(path, language_prefixes()))


class Rules:
    """The attached rules, by position in the tree."""

    def __init__(self, attached: Collection[str]) -> None:
        found = pages().filter(translation_key__in=attached).values_list("path", "translation_key")
        self._keys = {position: str(key) for position, key in found}

    def nearest(self, position: str) -> str | None:
        while position and position not in self._keys:
            position = position[: -Page.steplen]
        return self._keys.get(position)

    def at(self, *positions: str) -> frozenset[str]:
        return frozenset(filter(None, map(self.nearest, positions)))

    def of(self, page: Any) -> frozenset[str]:
        """Return the keys for one page: its own, and those of what it is an alias of."""
        positions = [page.path]
        while page.alias_of_id:
            page = pages().get(pk=page.alias_of_id)
            positions.append(page.path)
        return self.at(*positions)


def originals() -> dict[int, list[str]]:
    """Return, for each alias, the position of each page that its text comes through."""
    aliases = pages().exclude(alias_of=None).values_list("pk", "alias_of", "alias_of__path")
    steps = {pk: step for pk, *step in aliases}

    def trail(pk: int) -> Iterator[str]:
        while pk in steps:
            pk, position = steps[pk]
            yield position

    return {pk: list(trail(pk)) for pk in steps}


def addresses(site_pk: int) -> Iterator[Address]:
    """Go by slugs, as Wagtail's routing does: `url_path` is out of date in the midst of a save."""
    for root, bases in _roots(sites().get(pk=site_pk)).items():
        rows = pages().filter(path__startswith=root).order_by("depth")
        below: dict[str, str] = {}
        fields = "pk", "path", "slug", "live", "translation_key"
        for pk, position, slug, live, key in rows.values_list(*fields):
            if position == root:
                below[position] = ""
            elif (parent := position[: -Page.steplen]) in below:
                below[position] = f"{below[parent]}{slug}/"
            else:
                continue
            for base in bases:
                yield Address(base + below[position], pk, position, live, str(key))


def _roots(site: Any) -> dict[str, set[str]]:
    """Return the position of each root page, and the paths at which it is served."""
    if not is_multilingual():
        # Every language has the same pages, and a block with no prefix holds in them all.
        base = routed("wagtail_serve", "")
        return {site.root_page.path: {without_language(base)}} if base else {}
    roots: dict[str, set[str]] = {}
    for code in (*dict(settings.LANGUAGES), settings.LANGUAGE_CODE):
        with translation.override(code):
            if base := routed("wagtail_serve", ""):
                # A language with no live home page is served the site's own.
                roots.setdefault(site.root_page.localized.path, set()).add(base)
    return roots
