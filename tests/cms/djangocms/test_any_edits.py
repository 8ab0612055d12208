"""No sequence of edits offers a page for less than was chosen for it or above it."""

from contextlib import suppress
from random import Random

import pytest
from cms.models import Page, PageContent, PageUrl
from django.apps import apps
from django.contrib.sites.models import Site
from django.db import IntegrityError
from django.db.transaction import atomic
from django.test import TestCase

from terms_exchange.contrib.pages.generating import detach
from tests.cms.choices import SLUGS, Editors

from .newsroom import VERSIONING


class CmsEditors(Editors):
    edits = (
        *("choose", "choose", "remove", "add", "add", "rename", "overwrite", "move", "move"),
        *("make_home", "translate", "copy", "unpublish", "delete", "add_to_second_site"),
    )

    def __init__(self, random, newsroom):
        super().__init__(random)
        self.newsroom = newsroom
        home = newsroom.page("home")
        newsroom.make_home(home)
        newsroom.page("b", newsroom.page("a"))
        self.attach(str(random.choice(Page.objects.order_by("pk")).pk))

    def edit(self, name):
        # django CMS refuses an edit that would give two pages one path.
        with suppress(IntegrityError), TestCase.captureOnCommitCallbacks(execute=True), atomic():
            super().edit(name)

    def pages_served(self):
        parents = dict(Page.objects.values_list("pk", "parent"))
        for pk, path in set(PageUrl.objects.exclude(path=None).values_list("page", "path")):
            above = pk
            while above and str(above) not in self.chosen:
                above = parents[above]
            for language in ("/en", "/fr"):
                yield (
                    "testserver",
                    language,
                    f"/{path}/" if path else "/",
                    [self.chosen[str(above)]] if above else [],
                )

    def undercut(self, **options):
        """Leave out the addresses that only redirect. Asking for every page would be slow."""
        found = super().undercut(**options)
        return [each for each in found if self.is_served(each[0].removeprefix("testserver"))]

    def is_served(self, path):
        on_second_site = PageUrl.objects.filter(site=2, path=path[len("/en/") : -1]).exists()
        return on_second_site or self.newsroom.client.get(path).status_code == 200

    def pick(self, **filters):
        written = PageContent.admin_manager.filter(language="en").values("page")
        found = Page.objects.filter(site=1, **filters).filter(pk__in=written).order_by("pk")
        return self.random.choice(found) if found else None

    def free_slug(self):
        taken = set(PageUrl.objects.values_list("slug", flat=True))
        return self.random.choice([s for s in SLUGS if s not in taken] or [f"p{len(self.log)}"])

    def choose(self):
        page = self.pick()
        return page.pk, self.attach(str(page.pk))

    def remove(self):
        if page := self.pick(pk__in=self.chosen):
            del self.chosen[str(page.pk)]
            detach(str(page.pk))
        return page and page.pk

    def add(self):
        parent, slug = self.random.choice([None, self.pick(), self.pick()]), self.free_slug()
        return self.newsroom.page(slug, parent).pk, slug, parent and parent.pk

    def add_to_second_site(self):
        site, _ = Site.objects.get_or_create(pk=2, domain="other.example")
        slug = self.random.choice(SLUGS)
        if PageUrl.objects.filter(site=site, slug=slug).exists():
            return None
        return self.newsroom.page(slug, site=site).pk, slug

    def rename(self):
        page, slug = self.pick(), self.free_slug()
        self.newsroom.change(page, slug=slug)
        return page.pk, slug

    def overwrite(self):
        page, other = self.pick(is_home=False), self.pick()
        path = f"{other.get_path('en') or ''}/x{len(self.log)}".lstrip("/")
        if page:
            self.newsroom.change(page, overwrite_url=path)
        return page and (page.pk, path)

    def move(self):
        page, target = self.pick(is_home=False), self.pick()
        if not page or target.path.startswith(page.path):
            return None
        position = self.random.choice(["last-child", "right"])
        page.move_page(target, position)
        return page.pk, target.pk, position

    def make_home(self):
        page = self.pick(depth=1)
        self.newsroom.make_home(page)
        return page.pk

    def translate(self):
        page, slug = self.pick(), self.free_slug()
        if not page.urls.filter(language="fr").exists():
            self.newsroom.translate(page, "fr", slug)
        return page.pk, slug

    def copy(self):
        page, target = self.pick(), self.pick()
        sources = list(Page.get_tree(page))
        if len(sources) > 3 or target in sources:
            return None
        top = page.copy_with_descendants(
            target_page=target, position="last-child", user=self.newsroom.user
        )
        for source, copy in zip(sources, Page.get_tree(top.reload()), strict=True):
            if str(source.pk) in self.chosen:
                self.chosen[str(copy.pk)] = self.chosen[str(source.pk)]
            for content in PageContent.admin_manager.filter(page=copy):
                self.newsroom.publish(content)
        return page.pk, target.pk, top.pk

    def unpublish(self):
        page = self.pick()
        content = PageContent.objects.filter(page=page, language="en").first()
        if VERSIONING and content:
            content.versions.get().unpublish(self.newsroom.user)
        return page.pk

    def delete(self):
        page = self.pick(is_home=False)
        if not page or Page.objects.filter(site=1).count() < 4:
            return None
        pk = page.pk
        if VERSIONING:
            versions = apps.get_model("djangocms_versioning.Version").objects
            contents = PageContent.admin_manager.filter(page__in=Page.get_tree(page))
            versions.filter(object_id__in=contents.values("pk")).delete()
        page.delete()
        return pk


@pytest.mark.parametrize("seed", range(6))
def test_any_edits(newsroom, seed):
    CmsEditors(Random(seed), newsroom).run(15)
