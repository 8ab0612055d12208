"""Every address at which django CMS serves a governed page."""

import pytest
from django.contrib.sites.models import Site
from django.test import Client

from terms_exchange.models import Origin
from terms_exchange.publishing.publisher import add_origin

from .newsroom import OPEN, assert_gated, generated, govern, status


def test_each_language_and_fallback_is_gated(pages):
    assert_gated("/en/premium/story/", "Text of story")
    assert_gated("/fr/abonnes/histoire/", "Text of histoire")
    assert_gated("/fr/premium/brief/", "Text of brief")
    assert_gated("/de/premium/story/", "Text of story")
    assert generated() == {"/en/premium/", "/fr/abonnes/", "/fr/premium/", "/de/premium/"}
    assert [status(path) for path in ("/en/", "/en/free/", "/de/free/")] == [200, 200, 200]
    assert "Path: /fr/abonnes/\n" in Client().get("/.well-known/terms.txt").text


def test_a_fallback_that_redirects_leads_to_the_gate(newsroom, pages, settings):
    languages = [each | {"redirect_on_fallback": True} for each in settings.CMS_LANGUAGES[1]]
    settings.CMS_LANGUAGES = {1: languages}
    assert newsroom.client.get("/de/premium/story/")["Location"] == "/en/premium/story/"
    assert status("/de/premium/story/") == 403


def test_observed_terms_refuse_nobody_until_they_are_enforced(newsroom, pages, crawler):
    govern(pages.premium, observed=True)
    newsroom.change(pages.premium, slug="plus")
    assert "Text of story" in Client().get("/en/plus/story/").text
    assert "Text of story" in crawler.get("/en/plus/story/", purpose="agent").text
    assert "Path: /en/plus/\nUnsigned: challenge" in Client().get("/.well-known/terms.txt").text
    govern(pages.premium)
    assert_gated("/en/plus/story/", "Text of story")


def test_an_overwritten_url_goes_by_its_page(newsroom, pages):
    newsroom.change(pages.story, overwrite_url="big-scoop")
    newsroom.change(pages.free, overwrite_url="premium/sample")
    assert_gated("/en/big-scoop/", "Text of story")
    assert_gated("/de/big-scoop/", "Text of story")
    assert status("/en/premium/sample/") == 200


def test_a_page_can_differ_from_its_section(pages):
    govern(pages.brief, OPEN)
    assert [status(f"/{language}/premium/brief/") for language in ("en", "fr", "de")] == [200] * 3
    assert status("/en/premium/story/") == 403


def test_a_path_that_two_pages_share_gets_the_stricter_terms(newsroom, pages):
    newsroom.page("abonnes")
    assert_gated("/en/abonnes/?language=fr", "Text of premium")


def test_the_home_page_is_gated_in_a_language_that_the_cms_lacks(pages):
    govern(pages.home)
    assert_gated("/it/", "Text of home")
    assert status("/en/free/") == 200


def test_an_apphook_is_gated_where_it_answers(newsroom, pages):
    archive = newsroom.page("archive", pages.premium, apphook="Archive", overwrite_url="past")
    newsroom.change(archive, overwrite_url="archive")
    assert_gated("/en/archive/2020/", "Text of 2020")

    newsroom.change(archive, overwrite_url="vault")
    assert_gated("/en/vault/2020/", "Text of 2020")
    assert status("/en/archive/2020/") == 404


def test_a_site_with_no_pages_shows_the_welcome_page(newsroom):
    assert "cms/welcome.html" in [each.name for each in Client().get("/en/").templates]


def test_the_sitemap_stays_open(pages):
    govern(pages.home)
    assert "/en/premium/story/" in Client().get("/sitemap.xml").text


@pytest.fixture
def second_site(newsroom, pages):
    Site.objects.filter(pk=1).update(domain="one.example")
    site = Site.objects.create(pk=2, domain="two.example")
    newsroom.page("premium", site=site)
    govern(newsroom.page("club", site=site))


def test_sites_that_are_found_by_host_each_have_their_own_terms(db, settings, request):
    settings.SITE_ID = None
    Site.objects.clear_cache()
    request.getfixturevalue("second_site")
    for host in ("two.example", "TWO.example", "two.example:8443", "two.example.:80"):
        assert_gated("/en/club/", "Text of club", host=host)
    assert status("/en/premium/", host="two.example") == 200
    assert status("/en/premium/", host="one.example") == 403


def test_a_site_that_is_fixed_by_its_setting_is_gated_at_any_host(second_site, settings):
    settings.SITE_ID = 2
    assert_gated("/en/club/", "Text of club", host="www.two.example")
    assert Origin.objects.count() == 1

    add_origin("https://two.example")
    assert_gated("/en/club/", "Text of club", host="two.example")
    assert status("/en/premium/", host="two.example") == 200
