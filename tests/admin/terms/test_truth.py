"""What the screens say before and after a change is what the gate then does."""

from functools import partial
from html import unescape

import pytest
from django.test import Client

from terms_exchange.admin.terms.inputs import typed_amount
from terms_exchange.models import Origin, PathRule, Revision
from terms_exchange.protocol.terms import Block, Unsigned
from terms_exchange.protocol.urls import TERMS_PATH
from terms_exchange.publishing.publisher import publish
from terms_exchange.publishing.rules import write_block
from terms_exchange.testing import publish_terms

from .editor import ROOT, published, section

SITE = """Version: 1
Path: /
Purpose: search allow
Purpose: train-ai charge 0.004 EUR
Path: /members/
Unsigned: challenge
Purpose: search allow
Path: /members/free/
Purpose: search allow
"""


@pytest.fixture(autouse=True)
def site(db):
    return publish_terms(SITE)


def status(path, host="testserver"):
    return Client().get(path, HTTP_HOST=host).status_code


def last():
    return Revision.objects.last()


def add_shop(editor):
    editor.submit(editor.open("add-site/"), {"url": "shop.example"})
    return Origin.objects.last()


class TestWarnings:
    @pytest.mark.parametrize(
        "change",
        [
            {"search-action": ""},
            {"search-action": "deny"},
            {"search-use": "immediate"},
            {"search-operators": "approved"},
            {"search-scope": "read:all"},
            {"search-action": "charge", "search-amount": "1"},
        ],
    )
    def test_each_way_of_locking_out_search(self, ann, site, change):
        assert "earch engines are turned away from /," in ann.edit("/", change).text
        assert last() == site

    def test_removing_an_open_path_under_a_closed_one(self, ann):
        warning = "Readers who are not logged in cannot see /members/free/ (within /members/)."
        page = ann.open("remove/", path="/members/free/")
        assert warning in page.text
        assert status("/members/free/a") == 200
        change = "Readers at /members/free/ (within /members/): Open to all → Log in or identify."
        assert change in ann.confirm(page).text
        assert status("/members/free/a") == 403
        history = ann.open(f"history/{last().pk}/").text
        assert warning in history
        assert change in history

    def test_a_yes_holds_only_for_what_was_shown(self, ann, site):
        page = ann.add("/a/", {"unsigned": "deny"})
        assert "cannot see /b/" in ann.agree(page, {"path": "/b/"}).text
        assert last() == site

    def test_an_address_that_moves_to_other_terms(self, ann):
        shop = add_shop(ann)
        ann.confirm(ann.open("remove/", path="/members/", site=shop.pk))
        page = ann.submit(ann.open("settings/", site=shop.pk), {"aliases": "plus.example"})
        assert "https://plus.example: This opens to everyone" in page.text
        assert status("/members/a", "plus.example") == 403
        ann.agree(page)
        assert status("/members/a", "plus.example") == 200

    def test_an_address_that_moves_to_an_open_path_of_the_same_name(self, ann):
        shop = add_shop(ann)
        publish_terms(SITE.replace("Unsigned: challenge\n", ""))
        page = ann.submit(ann.open("settings/", site=shop.pk), {"url": "store.example"})
        assert "https://shop.example: This opens to everyone" in page.text
        assert status("/members/a", "shop.example") == 403

    def test_the_banner_names_what_stays_enforced(self, ann):
        add_shop(ann)
        page = ann.edit("/", {"observe": "on"}).text
        assert "under /, except on other paths. These stay enforced: /members/, /members/f" in page
        ann.submit(ann.open("observe/"), {"observe_closed": "on"})
        assert "Nothing is refused or charged on the default site." in ann.open().text
        assert status("/members/a", "shop.example") == 403


class TestPresets:
    def test_longer_paths_that_override_it_are_named(self, ann):
        page = ann.submit(ann.open("presets/"), {"preset": "open"})
        for text in page.text, ann.confirm(page).text:
            assert "which have other terms: /members/, /members/free/." in text

    def test_the_site_s_price_is_kept(self, ann):
        ann.confirm(ann.submit(ann.open("presets/"), {"preset": "charge-for-training"}))
        assert "Purpose: train-ai charge 0.004 EUR/request" in section("/")
        assert (
            ann.open("edit/", path="/members/").context["form"]["agent-currency"].value() == "EUR"
        )

    def test_a_currency_beside_another_preset_is_not_dropped(self, ann):
        assert (
            "Choose this preset too" in ann.submit(ann.open("presets/"), {"currency": "USD"}).text
        )


class TestAddingAPath:
    def test_it_starts_from_what_is_in_force(self, ann):
        form = ann.client.get(f"{ROOT}new/", {"path": "members/new/"}, follow=True)
        assert "Every visitor gets the same answers" in ann.submit(form).text
        assert section("/members/new/") == section("/members/")

    @pytest.mark.parametrize(
        ("typed", "path"), [("/members/", "%2Fmembers%2F"), ("www.news.example", "%2F")]
    )
    def test_an_existing_one_is_refused_at_once(self, ann, typed, path):
        assert f'edit/?path={path}">Change them there' in ann.open("new/", path=typed).text

    @pytest.mark.parametrize("typed", ["https://shop.example/a/", "WWW.shop.example/a/"])
    def test_an_address_of_another_site_leads_there(self, ann, typed):
        shop = add_shop(ann)
        page = ann.add(typed)
        assert "is an address of another site" in page.text
        assert f"new/?site={shop.pk}" in page.text
        assert "/a/" not in published()


class TestTheForm:
    @pytest.mark.parametrize(
        ("typed", "micros"),
        [("0,002", 2000), ("1,5", 1_500_000), ("1,0000", 1_000_000), ("1.000", 1_000_000)],
    )
    def test_a_comma_does_for_the_point(self, typed, micros):
        assert typed_amount(typed) == micros

    def test_an_error_keeps_the_page_and_is_linked(self, ann):
        page = ann.edit("/members/", {"research-action": "charge"}).text
        assert "<h1>Terms for /members/</h1>" in page
        assert "Remove this path" in page
        assert '<a href="#id_research-amount">Research: Price per page</a>' in page

    def test_saving_and_removing_return_to_the_same_rows(self, ann):
        publish_terms("Version: 1\n" + "".join(f"Path: /x{n:03}/\n" for n in range(60)))
        form = ann.client.get(ann.open(q="x", p=2).context["rows"][0]["url"])
        removal = ann.client.get(form.context["remove_url"])
        assert removal.context["links"]["changelist"] == f"{ROOT}?p=2&q=x"
        saved = ann.submit(form, {"archive-action": "deny"})
        removed = ann.confirm(ann.client.get(form.context["remove_url"]))
        assert saved.redirect_chain == removed.redirect_chain == [(f"{ROOT}?p=2&q=x", 302)]


class TestGoingBack:
    def test_a_roll_back_names_the_generated_paths_that_stay(self, ann, site):
        row = PathRule(origin=site.origin, source="wagtail")
        publish(site.origin, lambda: write_block(row, Block("/premium/", Unsigned.DENY)))
        page = ann.open(f"history/{site.pk}/roll-back/").text
        assert "differ from that revision: /premium/." in page
        assert 'name="apply"' not in page
        ann.edit("/", {"archive-action": "deny"})
        told = ann.confirm(ann.open(f"history/{site.pk}/roll-back/")).text
        assert "differ from that revision: /premium/." in told
        assert last().note == f"Rolled back to {site.terms_id}, except at /premium/"

    def test_undoing_keeps_later_changes(self, ann, site):
        before = section("/")
        mistake = publish_terms(SITE.replace("0.004", "4") + "Path: /a/\nPath: /b/")
        ann.edit("/b/", {"archive-action": "deny"})
        ann.edit("/members/", {"archive-action": "deny"})
        page = ann.client.get(ann.open(f"history/{mistake.pk}/").context["undo_url"])
        assert "AI training at /: 4 EUR → 0.004 EUR." in page.text
        assert "a page's own terms: /b/." in unescape(page.text)
        ann.confirm(page)
        assert (section("/"), "Path: /a/" in published()) == (before, False)
        assert "Purpose: archive deny" in set(section("/b/")) & set(section("/members/"))
        assert last().note == f"Undid the change {mistake.terms_id}, except at /b/"

    def test_undoing_ends_the_observing_of_a_path(self, ann):
        ann.edit("/members/", {"observe": "on", "observe_closed": "on"})
        ann.confirm(ann.open(f"history/{last().pk}/undo/"))
        assert status("/members/a") == 403

    def test_undoing_an_old_revision_leaves_observed_paths_alone(self, ann, site):
        ann.edit("/", {"observe": "on"})
        # As an upgrade leaves them: with no effect, and only the last one knows what was observed.
        old = partial(Revision.objects.create, origin=site.origin)
        old(terms_id="first", text=site.text.replace("0.004", "0.003"))
        revision = old(terms_id="second", text=site.text, observed=["/"])
        ann.confirm(ann.open(f"history/{revision.pk}/undo/"))
        assert "Purpose: train-ai charge 0.003 EUR/request" in section("/")
        assert PathRule.objects.get(path="/").observe

    def test_a_rename_keeps_the_old_name(self, ann):
        ann.agree(ann.edit("/members/free/", {"path": "/members/gratis/"}))
        assert last().note == "Renamed /members/free/ to /members/gratis/"


class TestRemovingASite:
    def test_its_terms_stay_readable_and_its_address_is_free(self, ann):
        shop = add_shop(ann)
        ann.confirm(ann.open("remove/", path="/members/", site=shop.pk))
        sold_under = last()
        page = ann.client.get(ann.open("settings/", site=shop.pk).context["remove_url"])
        assert "https://shop.example: Readers who are not logged in cannot see" in page.text
        assert status("/members/a", "shop.example") == 200
        assert "Published for https://shop.example: Removed the site" in ann.confirm(page).text
        assert (Origin.objects.count(), status("/members/a", "shop.example")) == (1, 403)

        file = Client().get(TERMS_PATH, {"id": sold_under.terms_id}, HTTP_HOST="shop.example")
        assert (file.status_code, "Path: /members/\n" in file.text) == (200, False)
        ((_, url),) = ann.open("history/").context["removed_sites"]
        history = ann.client.get(url)
        assert "Roll back" not in history.text
        assert "Removed /members/" in ann.client.get(history.context["rows"][1][1]).text
        assert ann.open("settings/", site=shop.pk).status_code == 404
        assert add_shop(ann).url == "https://shop.example"

    def test_a_change_to_the_first_site_outdates_the_question(self, ann):
        page = ann.open("remove-site/", site=add_shop(ann).pk)
        assert "Every visitor gets the same answers" in page.text
        publish_terms("Version: 1\nPath: /")
        again = ann.confirm(page)
        assert "someone changed the terms in the meantime" in again.text
        assert "https://shop.example: This opens to everyone" in again.text
        assert status("/members/a", "shop.example") == 403

    def test_the_first_site_stays(self, ann):
        assert "cannot be removed" in ann.client.post(f"{ROOT}remove-site/", follow=True).text


@pytest.mark.parametrize("site", [None])
def test_removing_the_only_site_that_has_terms(ann, site):
    shop = add_shop(ann)
    publish(shop, lambda: write_block(PathRule(origin=shop), Block("/", Unsigned.DENY)))
    assert (status("/a", "shop.example"), status("/a")) == (403, 200)
    page = ann.open("remove-site/", site=shop.pk)
    assert "https://shop.example: This opens to everyone" in page.text


@pytest.mark.parametrize(
    ("route", "steps"),
    [
        ("edit/?path=/&", [{"archive-action": "deny"}]),
        ("add/", [{"path": "/new/"}]),
        ("remove/?path=/members/free/&", [{"apply": "1"}]),
        ("history/{first}/roll-back/", [{"apply": "1"}]),
        ("history/{latest}/undo/", [{"apply": "1"}]),
        ("presets/", [{"preset": "open"}, {"apply": "1"}]),
        ("import/", [{"text": "Version: 1\nPath: /"}, {"apply": "1"}]),
        ("observe/", [{}]),
        ("settings/", [{"contact": "ann@news.example"}]),
        ("licence/", [{"text": "No resale."}]),
        ("add-site/", [{"url": "shop.example"}]),
    ],
)
def test_a_form_that_is_sent_late_or_twice(ann, site, route, steps):
    latest = publish_terms(SITE + "Path: /more/")
    page = ann.open(route.format(first=site.pk, latest=latest.pk))
    for step in steps[:-1]:
        page = ann.submit(page, step)
    ann.client.logout()
    assert "/admin/login/" in ann.submit(page, steps[-1]).redirect_chain[-1][0]
    assert last() == latest
    ann.client.force_login(ann.user)
    first, second = ([*map(str, ann.submit(page, steps[-1]).context["messages"])] for _ in "12")
    assert first[0].startswith("Published")
    assert [*map(unescape, second)] == [*map(unescape, first)]
    assert Revision.objects.filter(pk__gt=latest.pk).count() == 1
