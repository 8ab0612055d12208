"""A priced section's alias, and the pages that editors put below it or make from it."""

from unittest.mock import Mock

import pytest
from wagtail.actions.convert_alias import ConvertAliasPageAction
from wagtail.models import Locale, Page

from terms_exchange.contrib.pages.generating import detach
from terms_exchange.contrib.wagtail import copies
from terms_exchange.testing import Crawler
from tests.cms.common import other_addresses

from .site import add, fresh, govern, rename

FREE = "Purpose: train-ai allow"


def charging(amount):
    return f"Purpose: train-ai charge {amount} USD/request"


def price(path):
    """Return what training costs, as the gate tells a crawler."""
    response = Crawler().get(path, purpose="train-ai")
    return response.json()["price"] if response.status_code == 402 else response.status_code


@pytest.fixture
def alias(news):
    govern(add(news.premium, "sample"), FREE)
    return fresh(news.premium).create_alias(parent=fresh(news.free), recursive=True)


def test_a_page_below_it_has_its_price(news, alias):
    add(alias, "extra")
    assert price("/free/premium/extra/") == price("/premium/") != 200
    assert price("/free/premium/sample/") == 200


@pytest.mark.parametrize("in_place", [True, False])
def test_a_copy_keeps_the_price_and_the_free_sample(news, alias, in_place):
    add(alias, "extra")
    parent, path = (news.free, "/free/plus/") if in_place else (news.home, "/plus/")
    fresh(alias).copy(to=fresh(parent), update_attrs={"slug": "plus"}, recursive=True)
    assert [price(path + slug) for slug in ("", "story/", "extra/")] == [price("/premium/")] * 3
    assert price(f"{path}sample/") == 200


def test_so_does_a_copy_of_the_section_around_it(news, alias):
    fresh(news.free).copy(update_attrs={"slug": "gratis"}, recursive=True)
    assert [price("/gratis/"), price("/gratis/premium/story/")] == [200, price("/premium/")]


def test_converting_it_changes_no_price(alias):
    ConvertAliasPageAction(fresh(alias)).execute()
    assert price("/free/premium/story/") == price("/premium/")
    assert price("/free/premium/sample/") == 200


def test_terms_kept_from_an_alias_do_not_undercut_those_chosen_above_it(news, alias):
    ConvertAliasPageAction(fresh(alias)).execute()
    govern(news.free, charging("0.5"))
    assert price("/free/premium/story/") == price("/free/") != price("/premium/")


def test_its_translation_keeps_the_price(news, languages, django_capture_on_commit_callbacks):
    alias = fresh(news.story).create_alias(parent=fresh(news.home), update_slug="again")
    rename(alias.copy_for_translation(Locale.objects.get(language_code="fr")), "encore")
    assert price("/fr/encore/") == price("/en/premium/")
    with django_capture_on_commit_callbacks(execute=True):
        fresh(alias).delete()
    assert price("/fr/encore/") == price("/en/premium/")


def test_a_translation_that_was_an_alias_keeps_the_price(news, languages):
    page = add(news.home, "late")
    french = page.copy_for_translation(Locale.objects.get(language_code="fr"), alias=True)
    fresh(page).move(fresh(news.premium), "last-child")
    ConvertAliasPageAction(fresh(french)).execute()
    assert price("/fr/late/") == price("/en/premium/")


def test_an_original_can_be_moved_below_its_own_alias(news):
    alias = fresh(news.story).create_alias(parent=fresh(news.premium), update_slug="again")
    fresh(news.story).move(fresh(alias), "last-child")
    assert price("/premium/again/story/") == price("/premium/")


def test_deleting_a_section_reads_the_aliases_once(news, alias, monkeypatch):
    keep_terms = Mock(wraps=copies.keep_terms)
    monkeypatch.setattr(copies, "keep_terms", keep_terms)
    fresh(news.premium).delete()
    keep_terms.assert_called_once()
    assert not Page.objects.exclude(alias_of=None).exists()


def test_the_report_names_a_copy_that_has_no_rule(news):
    alias = fresh(news.story).create_alias(parent=fresh(news.free))
    detach(str(fresh(alias).copy(update_attrs={"slug": "copy"}).translation_key))
    assert other_addresses() == [["/free/copy/"]]
