"""No sequence of edits offers a page for less than was chosen for it, above it or for its text."""

from collections import defaultdict
from random import Random

import pytest
from django.test import TestCase
from django.utils import translation
from wagtail.actions.convert_alias import ConvertAliasPageAction
from wagtail.models import Locale, Page, Site

from terms_exchange.contrib.pages.generating import detach
from tests.cms.choices import BORROWED, SLUGS, Editors

from .site import add, fresh, rename


def key_of(page):
    return str(page.translation_key)


class WagtailEditors(Editors):
    edits = (
        *("choose", "alias", "alias", "copy", "copy", "convert", "convert", "add", "add"),
        *("choose", "remove", "move", "rename", "translate", "toggle", "delete", "add_site"),
    )

    def __init__(self, random, news, languages):
        super().__init__(random)
        self.root, self.languages = news.root, languages
        # By page: the choices that have bound it since an editor last moved a page or set terms.
        self.owed = defaultdict(set)
        # By key: what binds the pages that have, or once had, the text of another page.
        self.borrowers = defaultdict(set)
        for page in (news.premium, news.story):
            self.attach(key_of(page))
        self.look()
        self.edit("alias")

    def look(self):
        self.pages = {page.path: page for page in Page.objects.filter(depth__gt=1).order_by("pk")}
        self.by_pk = {page.pk: page for page in self.pages.values()}

    def binding(self, page, seen=frozenset()):
        if page is None or page.pk in seen:
            return set()
        key, seen = key_of(page), seen | {page.pk}
        own = self.owed[page.pk] | self.binding(self.by_pk.get(page.alias_of_id), seen)
        above = [self.pages[page.path[:end]] for end in range(len(page.path), 4, -4)]
        if key in self.borrowers or key in self.chosen:
            chosen = [self.chosen[each] for each in map(key_of, above) if each in self.chosen]
            inherited = self.binding(above[1], seen) if above[1:] else set()
            # It may be a free sample in an aliased section, which the section does not bind.
            return (
                own
                | set(chosen[:1])
                | self.borrowers.get(key, set())
                | ({BORROWED} if inherited else set())
            )
        return own | (self.binding(above[1], seen) if above[1:] else set())

    def edit(self, name):
        with TestCase.captureOnCommitCallbacks(execute=True):
            super().edit(name)
        self.look()
        if name in ("choose", "remove", "move"):
            self.owed.clear()
        for page in self.pages.values():
            if page.alias_of_id:
                is_bound = self.binding(self.by_pk[page.alias_of_id])
                self.borrowers[key_of(page)] |= {BORROWED} if is_bound else set()
        self.owed |= {page.pk: self.binding(page) for page in self.pages.values()}

    def pages_served(self):
        for site in Site.objects.all():
            for language in self.languages:
                with translation.override(language.strip("/") or "en"):
                    home = site.root_page.localized
                for page in self.pages.values():
                    if page.live and page.path.startswith(home.path):
                        path = page.url_path[len(home.url_path) - 1 :]
                        yield site.hostname, language, path, self.binding(page)

    def pick(self, test=lambda page: True):
        found = [page for page in self.pages.values() if test(page)]
        return fresh(self.random.choice(found)) if found else None

    def inner_page(self, preferred=lambda page: True):
        def fits(page):
            return page.depth > 2 and len(self.below(page)) < 6

        is_choosy = self.random.random() < 0.7
        return self.pick(lambda page: is_choosy and fits(page) and preferred(page)) or self.pick(
            fits
        )

    def is_borrower(self, page):
        return key_of(page) in self.borrowers

    def below(self, top):
        return [page for page in self.pages.values() if page.path.startswith(top.path)]

    def place_for(self, page):
        return self.pick(
            lambda each: each.locale_id == page.locale_id and not each.path.startswith(page.path)
        )

    def slug_under(self, parent):
        taken = set(parent.get_children().values_list("slug", flat=True))
        return self.random.choice([s for s in SLUGS if s not in taken] or [f"p{len(self.log)}"])

    def choose(self):
        page = self.pick()
        return page.url_path, self.attach(key_of(page))

    def remove(self):
        if page := self.pick(lambda page: key_of(page) in self.chosen):
            del self.chosen[key_of(page)]
            detach(key_of(page))
        return page and page.url_path

    def add(self):
        parent = self.inner_page(self.is_borrower) or self.pick()
        return add(parent, self.slug_under(parent)).url_path

    def rename(self):
        if page := self.pick(lambda page: page.depth > 2 and not page.alias_of_id):
            rename(page, self.slug_under(page.get_parent()))
        return page and (page.url_path, fresh(page).url_path)

    def move(self):
        page = self.inner_page()
        parent = page and self.place_for(page)
        if parent and not parent.get_children().filter(slug=page.slug).exists():
            page.move(parent, "last-child")
        return page and (page.url_path, fresh(page).url_path)

    def toggle(self):
        page = self.pick(lambda page: not page.alias_of_id)
        page.unpublish() if page.live else page.save_revision().publish()
        return page.url_path

    def alias(self):
        if not (page := self.inner_page(self.binding)):
            return None
        parent, recursive = self.place_for(page), self.random.random() < 0.7
        slug = self.slug_under(parent)
        alias = page.create_alias(parent=parent, update_slug=slug, recursive=recursive)
        return page.url_path, alias.url_path, recursive

    def convert(self):
        if page := self.pick(lambda page: page.alias_of_id):
            ConvertAliasPageAction(page).execute()
        return page and page.url_path

    def copy(self):
        if not (page := self.inner_page(self.is_borrower)):
            return None
        in_place, recursive = self.random.random() < 0.5, self.random.random() < 0.7
        parent = page.get_parent() if in_place else self.place_for(page)
        slug = self.slug_under(parent)
        top = page.copy(to=parent, update_attrs={"slug": slug}, recursive=recursive)
        for source in self.below(page) if recursive else [page]:
            url_path = top.url_path + source.url_path.removeprefix(page.url_path)
            copy = Page.objects.get(url_path=url_path)
            if key_of(source) in self.chosen:
                self.chosen[key_of(copy)] = self.chosen[key_of(source)]
            self.made_from(source, copy)
            if in_place:
                self.owed[copy.pk] |= self.binding(source)
        return page.url_path, top.url_path, recursive

    def translate(self):
        french = Locale.objects.filter(language_code="fr").first()
        page = french and self.pick(
            lambda page: (
                page.depth > 2
                and not page.has_translation(french)
                and (parent := page.get_parent().get_translation_or_none(french))
                and not parent.get_children().filter(slug=page.slug).exists()
            )
        )
        if not page:
            return None
        copy = page.copy_for_translation(french, alias=self.random.random() < 0.5)
        if not copy.alias_of_id:
            copy.save_revision().publish()
        self.made_from(page, copy)
        return page.url_path, copy.url_path, copy.alias_of_id

    def made_from(self, source, copy):
        self.owed[copy.pk] = self.binding(self.by_pk.get(source.alias_of_id))
        if self.is_borrower(source):
            self.borrowers[key_of(copy)] |= self.borrowers[key_of(source)]

    def delete(self):
        if page := self.inner_page():
            page.delete()
        return page and page.url_path

    def add_site(self):
        if Site.objects.count() > 1:
            return None
        home = add(self.root, "other")
        return Site.objects.create(hostname="other.example", root_page=home)


@pytest.mark.parametrize("seed", range(4))
def test_any_edits_in_one_language(news, seed):
    WagtailEditors(Random(seed), news, [""]).run(20)


@pytest.mark.parametrize("seed", range(100, 103))
def test_any_edits_in_several_languages(news, languages, seed):
    WagtailEditors(Random(seed), news, ["/en", "/fr", "/de"]).run(20)
