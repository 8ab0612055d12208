"""With reads routed to a replica that lags behind."""

from cms.utils.apphook_reload import reload_urlconf

from terms_exchange.contrib.pages.coverage import findings
from terms_exchange.contrib.pages.generating import regenerate
from tests.cms.replica import stale_copy

from .newsroom import generated, govern, status


def reported():
    # A feed is built by the site's own code, which reads from wherever it is routed to.
    return [each for each in findings() if "feed" not in each.problem]


def test_the_blocks_and_the_report_are_as_without_it(newsroom, pages):
    with stale_copy() as lagging:
        newsroom.change(pages.premium, slug="plus")
        newsroom.page("story", pages.free)
        govern(newsroom.page("club"))
        blocks, found = generated(), reported()
        assert "/en/free/story/" in [each.subject for each in found]
        with lagging:
            regenerate()
            assert (generated(), reported()) == (blocks, found)


def test_a_changed_url_takes_its_block_along(pages):
    url = pages.premium.urls.get(language="fr")
    with stale_copy() as lagging, lagging:
        url.path = "cercle"
        url.save()
    assert "/fr/cercle/" in generated()


def test_a_renamed_section_is_not_served_free_at_its_old_address(newsroom, pages):
    with stale_copy() as lagging:
        newsroom.change(pages.premium, slug="plus")
        with lagging:
            # The second time, it would come from the page cache.
            assert [status("/en/premium/story/") for _ in range(2)] == [404, 404]
            assert status("/en/free/") == 200


def test_nor_is_its_apphook(newsroom, pages):
    newsroom.page("archive", pages.premium, apphook="Archive")
    with stale_copy() as lagging:
        newsroom.change(pages.premium, slug="plus")
        with lagging:
            reload_urlconf()
            assert status("/en/premium/archive/2020/") == 404
        reload_urlconf()
    with stale_copy() as current, current:
        assert newsroom.client.get("/en/plus/archive/2020/").status_code == 200
