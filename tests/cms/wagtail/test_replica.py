"""With reads routed to a replica that lags behind."""

from wagtail.actions.convert_alias import ConvertAliasPageAction
from wagtail.models import Locale

from terms_exchange.contrib.pages.coverage import findings
from terms_exchange.contrib.pages.generating import regenerate
from tests.cms.replica import stale_copy

from .site import add, fresh, generated, get, rename


def test_the_blocks_and_the_report_are_as_without_it(news, languages):
    with stale_copy() as lagging:
        german = Locale.objects.create(language_code="de")
        for page, slug in ((news.home, "start"), (news.premium, "abo")):
            rename(fresh(page).copy_for_translation(german), slug)
        ConvertAliasPageAction(fresh(news.story).create_alias(parent=fresh(news.free))).execute()
        fresh(news.story).copy(to=add(news.home, "copies"))
        blocks, found = generated(), findings()
        assert "/de/abo/" in blocks
        assert "/en/copies/story/" in [each.subject for each in found]
        with lagging:
            regenerate()
            assert generated() == blocks
            # A feed is built from the replica, so it may link to other rules for the same fix.
            for now, before in zip(findings(), found, strict=True):
                assert now == (
                    before._replace(rules=now.rules) if "feed" in now.subject else before
                )


def test_a_renamed_section_is_not_served_free_at_its_old_address(news):
    with stale_copy() as lagging:
        rename(news.premium, "plus")
        with lagging:
            assert get("/premium/story/").status_code == 404
            assert get("/free/").status_code == 200
