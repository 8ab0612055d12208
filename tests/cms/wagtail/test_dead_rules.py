"""Rules that match no page, and the rule that is offered where their pages have moved."""

import pytest
from wagtail.contrib.redirects.models import Redirect
from wagtail.models import Site

from terms_exchange.contrib.pages.coverage import findings
from terms_exchange.contrib.pages.generating import detach
from terms_exchange.publishing.publisher import add_origin
from terms_exchange.testing import Crawler, publish_terms
from tests.cms.common import type_rule

from .project.models import Blog
from .site import CLOSED, add, govern, is_gated, rename


@pytest.fixture(autouse=True)
def _only_typed_rules(news):
    detach(str(news.premium.translation_key))


@pytest.fixture
def rename_with_redirects(django_capture_on_commit_callbacks):
    def run(page, slug):
        with django_capture_on_commit_callbacks(execute=True):
            rename(page, slug)

    return run


def dead():
    return [each for each in findings() if "matches no page" in each.problem]


def offers():
    return {(each.site, each.subject): each.fix and each.fix.path for each in dead()}


def test_rules_that_match_no_page(news):
    add(news.home, "blog", Blog)
    paths = ["/fre", "/free/", "/blog/archive/", "/documents/", "/*.pdf$", "/gone/", "/free/x*"]
    publish_terms("Version: 1" + "".join(f"\nPath: {path}\nUnsigned: deny" for path in paths))
    govern(add(news.home, "draft", live=False))
    assert {each.subject for each in findings() if not each.fix} == {"/gone/", "/free/x*", "Draft"}


@pytest.mark.parametrize(
    ("urls", "old", "new", "page"),
    [
        ("urls", "/premium/", "/plus/", "/plus/story/"),
        ("urls", "/premium/*", "/plus/*", "/plus/story/"),
        ("urls", "/premium/$", "/plus/$", "/plus/"),
        ("language_urls", "/premium/", "/plus/", "/de/plus/story/"),
        ("language_urls", "/en/premium/", "/en/plus/", "/en/plus/story/"),
    ],
)
def test_a_renamed_section_is_offered_its_rule(
    news, settings, rename_with_redirects, urls, old, new, page
):
    settings.ROOT_URLCONF = f"tests.cms.wagtail.project.{urls}"
    type_rule(old, CLOSED)
    rename_with_redirects(news.premium, "plus")
    assert offers() == {("this site", old): new}
    assert not is_gated(page)
    dead()[0].apply()
    assert is_gated(page)


def test_so_is_one_that_has_translations(news, languages, rename_with_redirects):
    type_rule("/premium/", CLOSED)
    rename_with_redirects(news.premium, "plus")
    assert offers() == {("this site", "/premium/"): "/plus/"}


def test_it_goes_on_selling_what_the_whole_site_refuses(news, rename_with_redirects):
    type_rule("/premium/", f"{CLOSED}\nPath: /\nPurpose: train-ai deny")
    rename_with_redirects(news.premium, "plus")
    dead()[0].apply()
    assert Crawler().get("/plus/story/", purpose="train-ai").status_code == 402


def test_a_redirect_to_the_home_page_is_no_reason_to_close_the_site(news):
    type_rule("/retired/", CLOSED)
    Redirect.add_redirect("/retired/", news.home)
    assert offers() == {("this site", "/retired/"): None}


def test_a_rename_on_one_site_closes_nothing_on_another(news, rename_with_redirects):
    shop = add(news.root, "shop")
    Site.objects.create(hostname="shop.example", root_page=shop)
    type_rule("/deals/", CLOSED)
    add_origin("http://shop.example")
    rename_with_redirects(add(shop, "deals"), "free")
    assert offers() == {
        ("this site", "/deals/"): None,
        ("http://shop.example", "/deals/"): "/free/",
    }
