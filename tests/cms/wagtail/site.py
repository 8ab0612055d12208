"""A small site with a governed section, and the ways in which the tests look at it."""

from uuid import uuid4

from django.contrib.auth.models import Group, Permission, User
from django.contrib.contenttypes.models import ContentType
from django.test import Client
from wagtail.models import Collection, GroupPagePermission, Locale, Page, Site

from terms_exchange.models import Origin, PathRule
from tests.admin.terms.editor import Editor
from tests.cms.common import attach_lines

from .project.models import Article

SECRET = "Only for those who pay. " * 30
CLOSED = "Unsigned: challenge\nPurpose: train-ai charge 0.002 USD/request"


class News:
    def __init__(self):
        Locale.objects.create(language_code="en")
        Collection.add_root(name="Root")
        self.root = Page.add_root(title="Root", slug="root")
        self.home = add(self.root, "home")
        self.site = Site.objects.create(
            hostname="testserver", root_page=self.home, is_default_site=True
        )
        self.free = add(self.home, "free")
        self.premium = add(self.home, "premium", body=SECRET)
        self.story = add(self.premium, "story", body=SECRET)
        govern(self.premium)

    def add_french(self):
        french = Locale.objects.create(language_code="fr")
        self.french = {}
        for name, slug in {"home": "accueil", "premium": "abonnes", "story": "story"}.items():
            self.french[name] = page = fresh(getattr(self, name)).copy_for_translation(french)
            rename(page, slug)


class WagtailEditor(Editor):
    """May publish below `page`, and is not Django staff."""

    def __init__(self, page, *codenames):
        group = Group.objects.create(name=f"Editors {Group.objects.count()}")
        self.user = User.objects.create_user(group.name.replace(" ", ""))
        self.user.groups.add(group)
        group.permissions.set(Permission.objects.filter(codename__in=("access_admin", *codenames)))
        for action in ("add", "change", "publish"):
            GroupPagePermission.objects.create(group=group, page=page, permission_type=action)
        self.client = Client()
        self.client.force_login(self.user)


def fresh(page):
    return Page.objects.get(pk=page.pk).specific


def add(parent, slug, model=Article, **fields):
    return fresh(parent).add_child(instance=model(title=slug.title(), slug=slug, **fields))


def add_many(section, count):
    section = fresh(section)
    depth, first = section.depth + 1, section.numchild + 1
    shared = {"depth": depth, "locale": section.locale, "title": "Page"}
    plain_page = ContentType.objects.get_for_model(Page)
    Page.objects.bulk_create(
        Page(
            path=Page._get_path(section.path, depth, first + number),
            slug=f"p{number}",
            url_path=f"{section.url_path}p{number}/",
            translation_key=uuid4(),
            content_type=plain_page,
            **shared,
        )
        for number in range(count)
    )
    Page.objects.filter(pk=section.pk).update(numchild=section.numchild + count)


def rename(page, slug):
    page = fresh(page)
    page.slug = slug
    page.save_revision().publish()


def govern(page, lines=CLOSED, **options):
    attach_lines(str(page.translation_key), lines, **options)


def generated(origin=None):
    rows = PathRule.objects.filter(origin=origin or Origin.objects.first(), source="Wagtail")
    return sorted(rows.values_list("path", flat=True))


def get(path, client=None, **extra):
    return (client or Client()).get(path, **extra)


def member():
    client = Client()
    client.force_login(User.objects.get_or_create(username="member")[0])
    return client


def is_gated(path, **extra):
    """Tell whether a stranger is refused at an address where a member is given the text."""
    served = get(path, member(), **extra)
    assert served.status_code == 200
    assert SECRET[:23].encode() in served.getvalue()
    return get(path, **extra).status_code == 403
