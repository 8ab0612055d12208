"""Observing leaves a page's closed terms enforced, wherever the page goes."""

import pytest
from wagtail.models import Page, Site

from terms_exchange.publishing.publisher import add_origin

from .site import SECRET, WagtailEditor, add, get, govern, is_gated, rename
from .test_editors import TERMS, rule_url


@pytest.fixture
def ann(news):
    return WagtailEditor(news.home, "change_terms")


def test_pages_that_are_renamed_or_closed_on_an_observed_site(news, ann):
    assert "Started observing" in ann.submit(ann.client.get(f"{TERMS}observe/")).text
    rename(news.premium, "plus")
    govern(news.free)
    assert is_gated("/plus/story/")
    assert get("/free/").status_code == 403


def test_a_change_of_mode_is_said_for_the_site_on_which_it_happens(news):
    shop = add(Page.get_first_root_node(), "shop")
    Site.objects.create(hostname="shop.example", port=443, root_page=shop)
    add_origin("https://shop.example")
    ann = WagtailEditor(shop, "change_terms")
    page = ann.submit(ann.client.get(rule_url(add(shop, "offers"))), {"observe": "on"})
    assert "Published for https://shop.example: Set the terms of" in page.text
    assert "Started observing /offers/" in page.text


def test_a_page_s_closed_terms_open_only_with_the_second_choice(news, ann):
    page = ann.submit(ann.client.get(rule_url(news.premium)), {"observe": "on"})
    assert "was not applied" in page.text
    assert is_gated("/premium/story/")
    page = ann.submit(page, {"observe": "on", "observe_closed": "on"})
    assert "Started observing /premium/" in page.text
    assert SECRET in get("/premium/story/").text


def test_removing_a_page_s_terms_says_that_its_observing_ends(news, ann):
    ann.submit(ann.client.get(rule_url(news.free)), {"observe": "on"})
    page = ann.submit(ann.client.get(rule_url(news.free) + "&remove=1"), {"detach": "1"})
    assert "Published: Removed the terms of" in page.text
    assert "Stopped observing /free/" in page.text


def test_a_coverage_fix_says_that_its_rule_is_only_observed(news, ann):
    ann.submit(ann.client.get(rule_url(news.premium)), {"observe": "on", "observe_closed": "on"})
    page = ann.submit(ann.client.get("/admin/terms/terms_pages/pagerule/"))
    assert "Started observing /feed/" in page.text
