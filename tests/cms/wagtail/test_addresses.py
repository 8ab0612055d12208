"""Each address at which Wagtail serves a governed page."""

import pytest
from wagtail.models import Site

from terms_exchange.contrib.pages.generating import regenerate
from terms_exchange.models import Origin
from terms_exchange.publishing.publisher import publish, remove_origin
from terms_exchange.testing import Crawler, publish_terms

from .site import SECRET, add, fresh, generated, get, govern, is_gated, rename

pytestmark = pytest.mark.usefixtures("news")


def test_other_pages_and_the_sitemap_stay_open(news):
    add(news.home, "premium-guide")
    assert generated() == ["/premium/"]
    assert {get(path).status_code for path in ("/", "/free/", "/premium-guide")} == {200}
    govern(news.home)
    assert "/premium/story" in get("/sitemap.xml").text


def test_observed_terms_refuse_nobody_until_they_are_enforced(news):
    crawler = Crawler()
    govern(news.premium, observed=True)
    rename(news.premium, "plus")
    assert not is_gated("/plus/story/")
    assert SECRET in crawler.get("/plus/story/", purpose="train-ai").text
    assert "Path: /plus/\nUnsigned: challenge" in get("/.well-known/terms.txt").text
    govern(news.premium)
    assert is_gated("/plus/story/")


def test_one_block_serves_languages_that_share_a_tree(settings):
    settings.ROOT_URLCONF = "tests.cms.wagtail.project.language_urls"
    regenerate()
    assert generated() == ["/premium/"]
    assert is_gated("/en/premium/story/")
    assert is_gated("/de/premium/story/")


def test_translations_and_fallbacks_are_gated(languages):
    assert generated() == ["/de/premium/", "/en/premium/", "/fr/abonnes/"]
    assert all(is_gated(f"{section}story/") for section in generated())


@pytest.mark.parametrize("change", ["unpublish", "delete"])
def test_a_language_that_loses_its_home_page_falls_back_under_the_terms(news, languages, change):
    getattr(fresh(news.french["home"]), change)()
    assert is_gated("/fr/premium/story/")


def test_a_repeated_block_spares_another_languages_free_page(news, languages, settings):
    settings.ROOT_URLCONF = "tests.cms.wagtail.project.bare_default_urls"
    regenerate()
    add(news.french["home"], "premium")
    assert generated() == ["/fr/abonnes/", "/fr/premium/", "/premium/"]
    assert get("/fr/premium/").status_code == 200
    assert is_gated("/premium/story/")
    assert is_gated("/de/premium/story/")


def test_an_alias_has_the_terms_of_its_original(news):
    alias = news.story.create_alias(parent=fresh(news.free))
    add(alias, "comment")
    assert is_gated("/free/story/")
    assert get("/free/story/comment/").status_code == 403
    fresh(alias).create_alias(parent=fresh(news.home), update_slug="again")
    assert is_gated("/again/")


def test_an_aliased_section_needs_one_block(news):
    fresh(news.premium).create_alias(parent=fresh(news.free), recursive=True)
    assert generated() == ["/free/premium/", "/premium/"]
    assert is_gated("/free/premium/story/")


def test_an_alias_follows_its_original_into_a_section(news):
    page = add(news.free, "late", body=SECRET)
    page.create_alias(parent=fresh(news.home))
    assert not is_gated("/late/")
    fresh(page).move(fresh(news.premium), "last-child")
    assert is_gated("/late/")


@pytest.mark.parametrize(
    "host", ["plus.example", "PLUS.example", "plus.example.", "plus.example:81"]
)
def test_a_second_site_gets_terms_of_its_own(news, host):
    publish_terms("Version: 1\nPath: /private/\nUnsigned: deny")
    Site.objects.create(hostname="plus.example", root_page=news.premium)
    second = Origin.objects.get(url="http://plus.example")
    assert dict(second.path_rules.values_list("path", "source")) == {
        "/private/": "",
        "/": "Wagtail",
    }
    assert is_gated("/story/", HTTP_HOST=host)
    assert get("/free/").status_code == 200
    assert is_gated("/premium/story/", HTTP_HOST="unknown.example")


def move_away(origin):
    publish(origin, lambda: setattr(origin, "url", "http://elsewhere.example"))


@pytest.mark.parametrize("give_up", [remove_origin, move_away])
def test_pages_keep_their_terms_at_an_address_that_is_given_up(news, give_up):
    Site.objects.create(hostname="plus.example", root_page=news.premium)
    give_up(Origin.objects.get(url="http://plus.example"))
    assert is_gated("/story/", HTTP_HOST="plus.example")


def test_a_deleted_sites_host_gets_the_default_sites_blocks(news):
    Site.objects.create(hostname="plus.example", root_page=news.premium).delete()
    assert is_gated("/premium/story/", HTTP_HOST="plus.example")
    assert get("/free/", HTTP_HOST="plus.example").status_code == 200


def test_sites_on_one_host_name_share_the_stricter_terms(news):
    Site.objects.create(hostname="testserver", port=8080, root_page=news.premium)
    assert is_gated("/story/", HTTP_HOST="testserver:80", SERVER_PORT="8080")


def test_a_site_with_nothing_governed_gets_an_origin_only_on_a_clash(news):
    shop = add(news.root, "shop")
    Site.objects.create(hostname="shop.example", root_page=shop)
    assert Origin.objects.count() == 1
    rename(add(shop, "deals"), "premium")
    assert get("/premium/", HTTP_HOST="shop.example").status_code == 200
    assert is_gated("/premium/")
