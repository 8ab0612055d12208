from functools import partial

import pytest
from wagtail.models import Page

from terms_exchange.contrib.pages.coverage import findings
from terms_exchange.contrib.pages.generating import attached_keys, detach
from tests.cms.common import type_rule
from tests.cms.screens import PRICED, Screens, coverage, press, price_at

from .site import WagtailEditor, add, fresh, get, govern, is_gated


class TestScreens(Screens):
    pass


def test_a_moved_rule_is_attached_only_by_those_who_may_publish_the_page(cms, news):
    detach(cms.premium)
    type_rule("/premium/", PRICED.format("0.5"))
    cms.rename("plus")
    cms.editor = WagtailEditor(news.free, "change_terms")
    page = coverage(cms)
    assert "Only someone who may publish this page" in page.text
    cms.editor.submit(page, {"finding": findings()[-1].digest})
    assert not attached_keys()


def test_a_moved_rule_eases_none_of_the_pages_other_addresses(cms, news, languages):
    detach(cms.premium)
    club = add(news.french["home"], "club")
    fresh(news.french["premium"]).move(club, "last-child")
    govern(club, PRICED.format("0.9"))
    type_rule("/en/premium/", PRICED.format("0.5"))
    cms.rename("plus")
    press(cms, "/en/premium/")
    assert price_at(cms, "fr/club/abonnes/") == price_at(cms, "en/plus/") == "0.9 USD"


def test_a_button_follows_a_change_that_sent_no_signal(cms, news):
    Page.objects.filter(pk=news.premium.pk).update(slug="plus")
    press(cms, "/plus/")
    assert is_gated("/plus/story/")


@pytest.mark.parametrize(
    ("changes", "link"),
    [
        ({}, "/_util/login/"),
        ({"WAGTAIL_FRONTEND_LOGIN_URL": "/free/"}, "/free/"),
        ({"LOGIN_URL": "wagtailadmin_login"}, "/admin/login/"),
    ],
)
def test_a_closed_page_links_to_a_sign_in_page_that_exists(news, settings, changes, link):
    for name, value in changes.items():
        setattr(settings, name, value)
    browse = partial(get, HTTP_ACCEPT="text/html")
    assert f'href="{link}?next=%2Fpremium%2F"' in browse("/premium/").text
    assert browse(link).status_code == 200
