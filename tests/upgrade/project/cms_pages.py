"""Pages by their slugs, through django CMS's own API. wagtail_pages.py has the same functions."""

from cms import api
from cms.models import Page
from django.contrib.sites.models import Site
from django.db import transaction


def add_home():
    Site.objects.update(domain="news.example")
    with transaction.atomic():
        api.create_page("Home", "page.html", "en", slug="home").set_as_homepage()


def add(slug, parent):
    api.create_page(slug.title(), "page.html", "en", slug=slug, parent=_page(parent))


def move(slug, parent):
    _page(slug).move_page(_page(parent), "last-child")


def key_of(slug):
    return _page(slug).pk


def _page(slug):
    return Page.objects.get(urls__slug=slug)
