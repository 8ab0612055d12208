"""django CMS's page, placeholder and plugin caches, and its "login required"."""

from functools import partial

import pytest
from django.core.cache import cache
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from djangocms_text.models import Text

from terms_exchange.testing import publish_terms, receipt_of

from .newsroom import MEMBERS, govern

PRICED = "Unsigned: allow\nPurpose: agent charge 0.01 USD/request"


def buy(crawler, path):
    return crawler.get(path, purpose="agent", voucher=crawler.voucher("0.01"))


def assert_each_gets_their_own(crawler, path):
    # Either may be the one who fills a cache.
    for reader_first in (False, True):
        cache.clear()
        if reader_first:
            Client().get(path)
        bought = buy(crawler, path)
        assert "The whole story" in bought.text
        assert receipt_of(bought)["price"]["amount"] == "0.01"
        read = Client().get(path)
        assert "The teaser" in read.text
        assert "The whole story" not in read.text


@pytest.mark.parametrize(
    "wall",
    [
        {"template": "paid.html"},
        {"template": "paywall.html"},
        {"plugin": "PaidPlugin"},
        {"plugin": "PaywallPlugin"},
    ],
    ids=lambda wall: next(iter(wall.values())),
)
def test_neither_the_story_nor_the_teaser_is_cached(newsroom, crawler, wall):
    govern(newsroom.page("story", **wall), PRICED)
    assert_each_gets_their_own(crawler, "/en/story/")


def test_nor_are_they_in_the_api(newsroom, crawler):
    content = newsroom.content(newsroom.page("story", plugin="PaidPlugin"))
    publish_terms(f"Version: 1\nPath: /api/\n{PRICED}")
    kind = content.placeholders.get().content_type_id
    assert_each_gets_their_own(crawler, f"/api/en/placeholders/{kind}/{content.pk}/body/")


def test_other_pages_are_still_cached_and_each_buyer_gets_a_receipt(newsroom, crawler):
    govern(newsroom.page("story"))
    first = buy(crawler, "/en/story/")
    Text.objects.update(body="Changed behind the cache")
    second = buy(crawler, "/en/story/")

    assert "Text of story" in second.text
    assert second.templates == []
    assert receipt_of(first) != receipt_of(second)
    assert second["Cache-Control"] == "private, no-store, no-transform"
    assert Client().get("/en/story/").status_code == 403


def test_a_buyer_costs_no_more_page_look_ups_than_a_reader(newsroom, crawler):
    govern(newsroom.page("story"), PRICED, opens_private=True)

    def look_ups(visit):
        with CaptureQueriesContext(connection) as queries:
            assert "Text of story" in visit("/en/story/").text
        return sum('FROM "cms_page' in query["sql"] for query in queries)

    counts = []
    for visit in (Client().get, partial(buy, crawler)):
        cache.clear()
        counts.append({"rendered": look_ups(visit), "cached": look_ups(visit)})
    reader, buyer = counts
    assert reader["rendered"] >= buyer["rendered"] > 0
    assert reader["cached"] == buyer["cached"] == 0


def test_an_old_address_is_not_served_from_the_cache(newsroom, pages, crawler):
    newsroom.make_home(pages.premium)
    assert "Text of story" in buy(crawler, "/en/story/").text
    newsroom.make_home(pages.free)
    assert Client().get("/en/story/").status_code == 404


@pytest.mark.parametrize(("path", "text"), [("", "Text of story"), ("2020/", "Text of 2020")])
def test_a_members_page_opens_to_an_agent_that_paid(newsroom, crawler, path, text):
    story = newsroom.page("story", login_required=True, apphook="Archive")
    newsroom.change(story, slug="inside")
    govern(story, f"{MEMBERS}\nPurpose: search allow", opens_private=True)
    path = f"/en/inside/{path}"

    bought = buy(crawler, path)
    assert text in bought.text
    assert receipt_of(bought)
    # Admitted too, and would be served from the page cache if the page were there.
    assert crawler.get(path, purpose="search").status_code == 302
    assert story.reload().login_required


def test_a_members_page_opens_to_a_members_agent(newsroom, crawler):
    lines = "Unsigned: challenge\nPurpose: agent allow delegation=read\nPurpose: search allow"
    govern(newsroom.page("story", login_required=True), lines, opens_private=True)
    token = crawler.delegation("read")
    assert "Text of story" in crawler.get("/en/story/", purpose="agent", delegation=token).text
    assert crawler.get("/en/story/", purpose="search", delegation=token).status_code == 302


def test_a_price_buys_no_login_unless_the_editor_says_so(newsroom, crawler):
    section = newsroom.page("section")
    govern(section, opens_private=True)
    govern(newsroom.page("intranet", section, login_required=True))
    response = buy(crawler, "/en/section/intranet/")
    assert (response.status_code, receipt_of(response)) == (302, None)
