"""A page's other addresses, which a typed path does not follow: named, and gated after the fix."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from wagtail.actions.convert_alias import ConvertAliasPageAction
from wagtail.models import Site

from terms_exchange.contrib.pages.generating import detach
from terms_exchange.testing import Crawler
from tests.cms.common import fix_all, other_addresses, type_rule

from .site import CLOSED, SECRET, add, add_many, fresh, get, is_gated


@pytest.fixture(autouse=True)
def _only_a_typed_rule(news):
    detach(str(news.premium.translation_key))
    type_rule("/premium/", CLOSED)


def assert_named_and_then_gated(fixes, *paths):
    assert not any(map(is_gated, paths))
    assert other_addresses() == fixes
    fix_all()
    assert all(map(is_gated, paths))


def test_an_alias(news):
    alias = news.story.create_alias(parent=fresh(news.free))
    add(alias, "comment")
    fresh(alias).create_alias(parent=fresh(news.home), update_slug="again")
    fixes = [["/again/"], ["/free/story/", "/free/story/comment/"]]
    assert_named_and_then_gated(fixes, "/free/story/", "/again/")
    assert get("/free/story/comment/").status_code == 200


def test_a_free_page_stays_free_beside_its_governed_alias(news):
    news.free.create_alias(parent=fresh(news.premium))
    assert other_addresses() == []


def test_a_translated_slug(news, languages):
    add(news.french["premium"], "inedit", body=SECRET)
    assert is_gated("/en/premium/story/")
    assert_named_and_then_gated([["/fr/abonnes/"]], "/fr/abonnes/story/", "/fr/abonnes/inedit/")


def test_a_fallback_language(news, languages):
    type_rule("/en/premium/", CLOSED)
    fixes = [["/de/premium/"], ["/fr/abonnes/"]]
    assert_named_and_then_gated(fixes, "/de/premium/story/")


def test_languages_that_share_a_tree(settings):
    settings.ROOT_URLCONF = "tests.cms.wagtail.project.language_urls"
    type_rule("/en/premium/", CLOSED)
    assert_named_and_then_gated([["/premium/"]], "/de/premium/story/")


def test_a_fix_repeats_the_sections_terms_and_its_exceptions(news, languages):
    type_rule(
        "/premium/",
        f"{CLOSED}\nPath: /premium/story/\nUnsigned: allow\nPath: /\nPurpose: train-ai deny",
    )
    assert other_addresses() == [["/fr/abonnes/", "/fr/abonnes/story/"]]
    fix_all()
    assert not is_gated("/fr/abonnes/story/")
    assert Crawler().get("/fr/abonnes/", purpose="train-ai").status_code == 402


def test_a_rule_for_one_page_is_offered_for_one_page(news, languages):
    type_rule("/premium/$", CLOSED)
    assert_named_and_then_gated([["/fr/abonnes/$"]], "/fr/abonnes/")
    assert not is_gated("/fr/abonnes/story/")


def test_a_weaker_typed_path_at_the_other_address(news, languages):
    type_rule("/premium/", f"{CLOSED}\nPath: /fr/abonnes/story/*\nPurpose: train-ai allow")
    assert_named_and_then_gated([["/fr/abonnes/", "/fr/abonnes/story/*"]], "/fr/abonnes/story/")


def test_a_section_whose_own_page_is_a_draft(news, languages):
    fresh(news.french["premium"]).unpublish()
    assert_named_and_then_gated([["/fr/abonnes/"]], "/fr/abonnes/story/")


def test_a_draft_is_not_named(news, languages):
    for name in ("premium", "story"):
        fresh(news.french[name]).unpublish()
    assert other_addresses() == []


def test_a_second_site(news):
    Site.objects.create(hostname="plus.example", root_page=news.premium)
    hosts = ("plus.example", "PLUS.example", "plus.example.", "plus.example:81")
    assert not any(is_gated("/story/", HTTP_HOST=host) for host in hosts)
    output = StringIO()
    with pytest.raises(CommandError):
        call_command("terms_coverage", stdout=output)
    assert "\n/ on http://plus.example\n" in "\n" + output.getvalue()
    fix_all()
    assert all(is_gated("/story/", HTTP_HOST=host) for host in hosts)
    assert get("/free/").status_code == 200


def test_a_second_site_on_the_same_host_name(news):
    Site.objects.create(hostname="testserver", port=8080, root_page=news.premium)
    fix_all()
    assert is_gated("/story/", HTTP_HOST="testserver:80", SERVER_PORT="8080")
    assert get("/free/").status_code == 200


def test_a_copy_is_named_while_it_has_the_same_text(news):
    fresh(news.premium).copy(recursive=True, update_attrs={"slug": "plus"})
    rewritten = fresh(news.story).copy(to=fresh(news.free))
    assert other_addresses() == [["/free/story/"], ["/plus/"]]
    rewritten.body = "Free news."
    rewritten.save_revision().publish()
    assert_named_and_then_gated([["/plus/"]], "/plus/story/")


def test_a_converted_alias(news):
    ConvertAliasPageAction(news.story.create_alias(parent=fresh(news.free))).execute()
    assert_named_and_then_gated([["/free/story/"]], "/free/story/")


def test_ten_thousand_pages_need_one_line_for_each_route(news, languages):
    add_many(news.premium, 10_000)
    Site.objects.create(hostname="plus.example", root_page=news.premium)
    assert other_addresses() == [["/de/"], ["/en/"], ["/fr/"], ["/fr/abonnes/"]]
