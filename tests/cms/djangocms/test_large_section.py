"""Renaming a section of 10,000 pages. With -s, prints the time that our part takes."""

import pytest
from cms.models import Page, PageUrl

from terms_exchange.contrib.djangocms import changes
from terms_exchange.contrib.pages.generating import detach
from terms_exchange.runtime.snapshot import Snapshot
from tests.cms.common import other_addresses, timed_rename, type_rule

from .newsroom import MEMBERS, OPEN, assert_gated, generated, govern, status

PAGES = 10_000


def add_children(section, count):
    section = section.reload()
    first = section.numchild + 1
    children = Page.objects.bulk_create(
        Page(
            parent=section,
            site=section.site,
            depth=section.depth + 1,
            path=Page._get_path(section.path, section.depth + 1, first + number),
        )
        for number in range(count)
    )
    section.update(numchild=section.numchild + count)
    PageUrl.objects.bulk_create(
        PageUrl(
            page=child,
            site=section.site,
            language="en",
            slug=f"p{child.pk}",
            path=f"premium/p{child.pk}",
            managed=True,
        )
        for child in children
    )


@pytest.mark.own_servers
def test_a_large_section_stays_governed_with_few_blocks(newsroom, pages, monkeypatch):
    govern(pages.brief, OPEN)
    newsroom.change(pages.story, overwrite_url="big-scoop")
    add_children(pages.premium, PAGES)

    with timed_rename(monkeypatch, changes):
        newsroom.change(pages.premium, slug="plus")

    matcher = Snapshot.load().sites[0].matcher
    paths = PageUrl.objects.filter(slug__regex=r"^p\d+$").values_list("path", flat=True)
    blocks = [matcher.match(f"/{code}/{path}/") for path in paths for code in ("en", "fr", "de")]
    assert len(blocks) == 3 * PAGES
    assert {block.unsigned for block in blocks} == {"challenge"}
    assert generated() == {
        *(f"/{code}/plus/{page}" for code in ("en", "fr", "de") for page in ("", "brief/")),
        *("/fr/abonnes/", "/en/big-scoop/", "/de/big-scoop/"),
    }
    assert_gated("/en/plus/", "Text of premium")
    assert status("/en/plus/brief/") == 200

    # With a typed path in place of the attached terms, the report is as short.
    for page in (pages.premium, pages.brief):
        detach(str(page.pk))
    type_rule("/en/plus/", MEMBERS)
    assert other_addresses() == [
        [path]
        for path in ("/de/big-scoop/", "/de/plus/", "/en/big-scoop/", "/fr/abonnes/", "/fr/plus/")
    ]
