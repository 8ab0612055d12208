"""The home page's path covers the pages beside it, which its terms are not for."""

from django.apps import apps
from django.core.management.sql import emit_post_migrate_signal

from terms_exchange.contrib.pages import generating
from terms_exchange.contrib.pages.coverage import findings
from terms_exchange.contrib.pages.links import rule_url
from terms_exchange.publishing.presets import preset_block
from terms_exchange.testing import receipt_of
from tests.cms.choices import published_at
from tests.cms.common import type_rule

from .newsroom import govern, status


def test_a_page_beside_the_home_page_is_licensed_for_nothing(pages, crawler):
    govern(pages.home, "Unsigned: challenge\nPurpose: train-ai deny")
    assert published_at().match("/en/free/").rules == {}
    assert receipt_of(crawler.get("/en/free/", purpose="train-ai")) is None
    assert status("/en/free/") == status("/en/free/", user_agent="Googlebot/2.1") == 200
    assert "Disallow: /en/free/" not in crawler.get("/robots.txt", purpose=None).text


def test_it_refuses_nobody_while_the_home_page_is_observed(pages, crawler):
    govern(pages.home, "Purpose: train-ai deny", observed=True)
    assert crawler.get("/en/free/", purpose="train-ai").status_code == 200


def test_its_form_suggests_no_free_training(newsroom, pages):
    govern(pages.home, "Purpose: train-ai allow")
    page = newsroom.client.get(rule_url(str(pages.free.pk)))
    assert page.context["form"]["train-ai-action"].value() == "deny"
    assert "No terms are in force" in page.text


def test_a_page_that_was_never_published_starts_from_the_path_above_it(newsroom, pages):
    type_rule("/free/", "Purpose: train-ai charge 0.03 USD/request")
    page = newsroom.page("child", pages.free)
    page.urls.update(path=None)
    form = newsroom.client.get(rule_url(str(page.pk))).context["form"]
    assert form["train-ai-amount"].value() == "0.03"


def test_migrating_withdraws_a_free_licence_that_was_generated_for_it(pages, monkeypatch):
    govern(pages.home, "Purpose: train-ai deny")
    with monkeypatch.context() as earlier:
        earlier.setattr("terms_exchange.contrib.pages.layout.without_free_lines", lambda b: b)
        earlier.setattr("terms_exchange.contrib.pages.layout.NOTHING_STATED", preset_block("open"))
        generating.regenerate()
    assert published_at().match("/en/free/").rules["train-ai"].action == "allow"
    emit_post_migrate_signal(verbosity=0, interactive=False, db="default", apps=apps)
    assert published_at().match("/en/free/").rules == {}


def test_the_rule_for_an_api_does_not_license_it(pages):
    govern(pages.premium, "Purpose: search allow\nPurpose: agent charge 0.01 USD/request")
    fixes = [each.fix for each in findings() if "API" in each.problem]
    assert fixes
    assert all(list(fix.rules) == ["agent"] for fix in fixes)
