"""Other routes to the same text: named by the report, and gated after its fix."""

from io import StringIO

import pytest
from django.contrib.sites.models import Site
from django.core.management import CommandError, call_command
from django.db.models import Value
from django.db.models.functions import Concat, Replace
from django.test import Client
from djangocms_text.models import Text

from terms_exchange.contrib.pages.coverage import findings
from terms_exchange.contrib.pages.generating import detach
from terms_exchange.publishing.publisher import add_origin
from terms_exchange.testing import publish_terms
from tests.cms.common import fix_all, other_addresses, type_rule

from .newsroom import MEMBERS, assert_gated, status


def texts_of(content):
    return Text.objects.filter(placeholder__in=content.placeholders.all())


def test_the_api_and_the_feed_are_named_and_then_gated(newsroom, pages):
    body = newsroom.content(pages.story).placeholders.get()
    leaks = [
        "/api/en/pages/premium/story/",
        "/api/en/pages/abonnes/histoire/",
        f"/api/en/placeholders/{body.content_type_id}/{body.object_id}/body/",
        "/feed.xml",
    ]
    assert all("Text of story" in Client().get(path).text for path in leaks)

    output = StringIO()
    with pytest.raises(CommandError, match="Findings: 3"):
        call_command("terms_coverage", stdout=output)
    for path in ("/api/*/pages/", "/api/*/placeholders/", "/feed.xml"):
        assert f"Path: {path}" in output.getvalue()

    for finding in findings():
        finding.apply()
    assert [status(path) for path in leaks] == [403] * 4
    assert findings() == []

    for listing in ("pages-list/", "pages-tree/", "page_search/?q=story", "menu/"):
        response = Client().get(f"/api/en/{listing}")
        assert (response.status_code, "Text of" in response.text) == (200, False)


def test_a_typed_rule_that_a_rename_left_behind_is_named(newsroom):
    club = newsroom.page("club")
    newsroom.page("archive", apphook="Archive")
    publish_terms(f"Version: 1\nPath: /club/\n{MEMBERS}\nPath: /archive/2020/\n{MEMBERS}")

    def dead():
        return [each.subject for each in findings() if "matches no page" in each.problem]

    assert dead() == []
    newsroom.change(club, slug="circle")
    assert dead() == ["/club/"]


def test_a_typed_rules_other_addresses_are_named_and_then_gated(newsroom, pages):
    detach(str(pages.premium.pk))
    type_rule("/en/premium/", MEMBERS)
    leaks = {
        "/fr/abonnes/histoire/": "Text of histoire",
        "/fr/premium/brief/": "Text of brief",
        "/de/premium/story/": "Text of story",
    }
    assert {status(path) for path in leaks} == {200}
    assert other_addresses() == [["/de/premium/"], ["/fr/abonnes/"], ["/fr/premium/"]]
    fix_all()
    for path, text in leaks.items():
        assert_gated(path, text)
    assert status("/fr/free/") == 200


def test_so_is_its_overwritten_url(newsroom, pages):
    detach(str(pages.premium.pk))
    type_rule("/premium/", MEMBERS)
    assert_gated("/en/premium/story/", "Text of story")
    newsroom.change(pages.brief, overwrite_url="big-scoop")
    newsroom.page("notes", pages.brief)
    newsroom.page("annex", newsroom.page("files", pages.brief), overwrite_url="annex")
    newsroom.change(pages.free, overwrite_url="gratis")
    leaks = {"big-scoop": "Text of brief", "big-scoop/notes": "Text of notes"}
    leaks["annex"] = "Text of annex"
    assert {status(f"/en/{path}/") for path in leaks} == {200}
    named = [fix for fix in other_addresses() if fix[0].startswith("/en/")]
    assert named == [["/en/annex/"], ["/en/big-scoop/"]]
    fix_all()
    for language in ("en", "fr", "de"):
        for path, text in leaks.items():
            assert_gated(f"/{language}/{path}/", text)
    assert status("/en/gratis/") == 200


def test_a_copy_out_of_a_section_is_named_while_it_has_the_same_text(newsroom, pages):
    # A link is a plugin of its own, whose id differs in a copy.
    Text.objects.update(body=Concat("body", Value('<cms-plugin id="0"></cms-plugin>')))
    for page in (pages.brief, pages.story):
        newsroom.post("cms_page_copy_page", page.pk, target=pages.free.pk, position=0)
    brief, story = pages.free.reload().get_child_pages().order_by("pk")
    texts_of(newsroom.content(brief)).update(body=Replace("body", Value('"0"'), Value('"00"')))
    texts_of(newsroom.content(story)).update(body="Free news. " * 60)
    texts_of(newsroom.content(story, "fr")).update(body="Gratuit. " * 60)
    for page in (brief, story):
        newsroom.publish(newsroom.content(page))

    assert other_addresses() == [[f"/{code}/free/brief/"] for code in ("de", "en", "fr")]
    fix_all()
    assert_gated("/en/free/brief/", "Text of brief")
    assert status("/en/free/story/") == 200


def test_a_short_text_in_common_makes_no_copy(newsroom, pages):
    newsroom.page("later")
    Text.objects.update(body="Subscribe to our newsletter.")
    assert other_addresses() == []


def test_the_feed_is_gated_at_a_host_that_has_none_of_its_pages(newsroom, pages, settings):
    settings.SITE_ID = None
    Site.objects.filter(pk=1).update(domain="one.example")
    newsroom.page("shop", site=Site.objects.create(pk=2, domain="two.example"))
    add_origin("https://two.example")
    fix_all()
    for host in ("one.example", "two.example"):
        assert_gated("/feed.xml", "Text of story", host=host)
