"""What editors do, with or without versioning, and what a crawler then finds."""

from cms import api
from cms.models import Page, PageContent
from django.apps import apps
from django.contrib.sites.models import Site
from django.db import transaction
from django.test import Client
from django.urls import reverse

from terms_exchange.models import PathRule
from tests.cms.common import attach_lines

VERSIONING = apps.is_installed("djangocms_versioning")
MEMBERS = "Unsigned: challenge\nPurpose: agent charge 0.01 USD/request"
OPEN = "Unsigned: allow\nPurpose: agent allow"


class Newsroom:
    def __init__(self, user):
        self.user = user
        self.client = Client()
        self.client.force_login(user)

    def page(self, slug, parent=None, *, plugin="TextPlugin", template="page.html", **options):
        parent = parent and parent.reload()
        options.setdefault("site", parent.site if parent else Site.objects.get(pk=1))
        page = api.create_page(
            slug.title(), template, "en", slug=slug, parent=parent, created_by=self.user, **options
        )
        self._fill(self.content(page), plugin)
        return page

    def translate(self, page, language, slug):
        content = api.create_page_content(
            language, slug.title(), page.reload(), slug=slug, created_by=self.user
        )
        self._fill(content, "TextPlugin")

    def content(self, page, language="en"):
        return PageContent.admin_manager.filter(page=page, language=language).latest("pk")

    def draft(self, page):
        if VERSIONING:
            self.content(page).versions.get().copy(self.user)
        return self.content(page)

    def publish(self, content):
        if VERSIONING:
            content.versions.get().publish(self.user)

    def change(self, page, **fields):
        """Save the page's settings in the admin, and publish."""
        content = self.draft(page)
        data = {"title": content.title, "slug": content.slug, "template": content.template}
        self.post("cms_pagecontent_change", content.pk, **data | fields, language="en")
        self.publish(self.content(page))

    def post(self, name, pk, **data):
        response = self.client.post(reverse(f"admin:{name}", args=[pk]) + "?language=en", data)
        errors = getattr(response, "context_data", {}).get("errors")
        assert response.status_code in (200, 302), response.content
        assert not errors
        return response

    def make_home(self, page):
        with transaction.atomic():
            Page.objects.get(pk=page.pk).set_as_homepage()

    def _fill(self, content, plugin):
        if body := content.rescan_placeholders().get("body"):
            text = {"body": f"Text of {content.slug}. " * 50} if plugin == "TextPlugin" else {}
            api.add_plugin(body, plugin, content.language, **text)
        self.publish(content)


def govern(page, lines=MEMBERS, **options):
    attach_lines(str(page.pk), lines, **options)


def generated():
    return set(PathRule.objects.exclude(source="").values_list("path", flat=True))


def status(path, **headers):
    return Client().get(path, headers=headers).status_code


def assert_gated(path, text, **headers):
    """The text is served at this path, and only to a member."""
    assert status(path, **headers) == 403
    member = Client()
    member.force_login(apps.get_model("auth.User").objects.get_or_create(username="member")[0])
    assert text in member.get(path, headers=headers).text
