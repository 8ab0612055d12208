"""A page's form starts from what is in force, and saving changes only what the editor changed."""

import pytest
from wagtail.actions.convert_alias import ConvertAliasPageAction

from terms_exchange.protocol.terms import DENY, Purpose
from terms_exchange.testing import publish_terms
from tests.cms.choices import published_at

from .site import WagtailEditor, add, fresh, govern
from .test_editors import rule_url

TYPED = """
    Version: 1
    Path: /
    Purpose: train-ai deny
    Path: {}
    Purpose: train-ai charge 0.03 USD/request
"""


@pytest.fixture
def ann(news):
    return WagtailEditor(news.root, "change_terms")


def refuse_archiving(editor, page, path):
    """Check that nothing else changes at `path`, and return what the form said."""
    before = published_at().match(path)
    form = editor.client.get(rule_url(page))
    editor.submit(form, {"archive-action": "deny"})
    after = published_at().match(path)
    assert before.rules[Purpose.TRAIN_AI].price
    assert (after.unsigned, after.rules) == (before.unsigned, before.rules | {"archive": DENY})
    return form.text


def test_at_an_alias(news, ann):
    alias = news.story.create_alias(parent=fresh(news.free))
    assert "The terms of “Premium”" in refuse_archiving(ann, alias, "/free/story/")


def test_at_a_former_alias(news, ann):
    alias = news.story.create_alias(parent=fresh(news.free))
    ConvertAliasPageAction(alias).execute()
    assert "this page kept" in refuse_archiving(ann, alias, "/free/story/")


@pytest.mark.parametrize("live", [True, False])
def test_below_a_typed_path(news, ann, live):
    publish_terms(TYPED.format("/free/"))
    page = add(news.free, "child", live=live)
    assert "The typed path /free/" in ann.client.get(rule_url(page)).text
    ann.submit(ann.client.get(rule_url(page)), {"archive-action": "deny"})
    fresh(page).save_revision().publish()
    rules = published_at().match("/free/child/").rules
    assert (str(rules["train-ai"].price), rules["archive"]) == ("0.03 USD", DENY)


def test_where_a_typed_path_prices_one_language(news, languages, ann):
    publish_terms(TYPED.format("/en/free/"))
    refuse_archiving(ann, news.free, "/en/free/")


def test_where_a_typed_path_is_dearer_than_the_section(news, ann):
    publish_terms(TYPED.format("/premium/"))
    said = refuse_archiving(ann, news.story, "/premium/story/")
    assert "The terms of “Premium”" in said
    assert "The typed path /premium/" in said


def test_with_nothing_in_force_it_says_that_it_suggests(news, ann):
    assert "starts from a suggestion" in ann.client.get(rule_url(news.free)).text


def test_a_stale_form_does_not_undercut_the_sections_new_price(news, ann):
    form = ann.client.get(rule_url(news.story))
    govern(news.premium, "Unsigned: challenge\nPurpose: train-ai charge 0.5 USD/request")
    ann.submit(form, {"archive-action": "deny"})
    rules = published_at().match("/premium/story/").rules
    assert (str(rules["train-ai"].price), rules["archive"]) == ("0.5 USD", DENY)
