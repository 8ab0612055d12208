"""Pages by their slugs, through Wagtail's own API. cms_pages.py has the same functions."""

from wagtail.models import Page, Site


def add_home():
    """Wagtail's migrations have made the page."""
    Site.objects.update(hostname="news.example", port=443)


def add(slug, parent):
    _page(parent).add_child(instance=Page(title=slug.title(), slug=slug))


def add_alias(slug, original):
    _page(original).create_alias(update_slug=slug)


def move(slug, parent):
    _page(slug).move(_page(parent), "last-child")


def key_of(slug):
    return _page(slug).translation_key


def _page(slug):
    return Page.objects.get(slug=slug)
