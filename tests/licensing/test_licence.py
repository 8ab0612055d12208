"""The licence: its one form, its versions, and the files that name it."""

from hashlib import sha256
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from terms_exchange.models import Licence, Origin, Revision
from terms_exchange.models.base import AppendOnlyError
from terms_exchange.protocol import licences, terms_txt
from terms_exchange.publishing.publisher import add_origin
from terms_exchange.publishing.restoring import roll_back
from terms_exchange.testing import receipt_of
from tests.admin.terms.editor import published

from .conftest import PAGE, data_of, file_of, publish_licence

TERMS = "/.well-known/terms.txt"
FILE = file_of("Path: /; Purpose: search allow")


def licence_under(client, terms_id="", **options):
    """Follow a Terms-Id to the text, as a buyer would."""
    terms = terms_txt.parse(client.get(TERMS, {"id": terms_id}, **options).content)
    if not terms.licence_id:
        return None
    response = client.get(terms.licence_url, **options)
    assert response["Content-Type"] == "text/plain; charset=utf-8"
    assert sha256(response.content).hexdigest() == terms.licence_id
    return response.text


@pytest.mark.parametrize(
    "pasted",
    [
        "  One\n\nTwo é",
        "\ufeff  One \t\r\n\xa0\r\nTwo é\r\n\r\n",
        "\n\n  One\r\rTwo é  ".encode("utf-8-sig"),
        "  One\u2028\fTwo é",
    ],
)
def test_copies_of_one_text_are_the_same_licence(pasted):
    assert licences.normalize(pasted) == "  One\n\nTwo é\n"


@given(st.text("a \t\r\n\ufeff\u2028\xa0\f"))
def test_saving_a_licence_again_changes_nothing(text):
    kept = licences.normalize(text)
    assert licences.normalize(kept.replace("\n", "\r\n")) == kept
    assert kept.count("a") == text.count("a")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("é" * 100_000, "longer than 200,000 bytes"),
        ("Text".encode("utf-16"), "not UTF-8"),
        ("\ud800", "not UTF-8"),
        ("One\nTwo\0", r"line 2 .* U\+0000"),
        ("pay \u202e01", r"U\+202E"),
    ],
    ids=range(5),
)
def test_what_is_not_plain_text_is_refused(source, cause):
    with pytest.raises(ValueError, match=cause):
        licences.normalize(source)


def test_the_longest_licence_is_kept_whole(client, terms):
    text = "😀" * (licences.MAX_BYTES // 4 - 1) + "end\n"
    publish_licence(text)
    assert licence_under(client) == text


def test_a_receipt_leads_to_its_text_after_every_change(client, terms, crawler):
    def buy():
        return receipt_of(crawler.get("/news/a", purpose="research"))["terms"]

    without = buy()
    first = publish_licence("First")
    under_first = buy()
    publish_licence("Second")
    under_second = buy()
    assert publish_licence("\ufeffSecond \r\n").terms_id == under_second
    assert publish_licence("").note == "Removed the licence"
    assert data_of(client)["licence"] is None
    assert [licence_under(client, each) for each in (without, under_first, under_second)] == [
        None,
        "First\n",
        "Second\n",
    ]
    roll_back(first)
    assert licence_under(client) == "First\n"
    assert buy() != under_first
    with pytest.raises(AppendOnlyError):
        Licence.objects.update(text="Forged")


def test_a_licence_adds_one_line_and_is_the_terms_of_rsl(client, terms):
    def rsl_terms():
        root = ElementTree.fromstring(client.get("/.well-known/license.xml").content)
        return {content.findtext("{*}terms") for content in root}

    before = client.get(TERMS).text
    assert rsl_terms() == {f"http://testserver{TERMS}"}
    revision = publish_licence("Text")
    data = data_of(client)
    after = client.get(TERMS).text.replace(revision.terms_id, terms.terms_id)
    assert after != before
    assert after.replace(f"Licence: {data['licence']} {data['licence_url']}\n", "") == before
    assert rsl_terms() == {data["licence_url"]}


def test_each_version_has_a_page_in_which_it_stays_text(client, terms):
    publish_licence("<script>{{ site }}</script>")
    url = f"{PAGE}{data_of(client)['licence']}/"
    for page in (client.get(PAGE), client.get(url)):
        assert "&lt;script&gt;{{ site }}&lt;/script&gt;" in page.text
    assert "is in force" in client.get(url).text
    publish_licence("Later")
    assert "is not in force" in client.get(url).text
    assert client.get(f"{PAGE}{'0' * 64}/").status_code == 404
    for unknown in ("0" * 64, "\0", ""):
        assert client.get("/.well-known/terms-licence.txt", {"id": unknown}).status_code == 404


def test_each_site_has_its_own_and_keeps_what_was_sold_before_it_split_off(client, terms):
    shop = {"HTTP_HOST": "shop.example"}
    shared = publish_licence("Shared")
    origin = add_origin("http://shop.example")
    assert licence_under(client, **shop) == "Shared\n"
    own, later = publish_licence("Shop", origin), publish_licence("Later")
    assert (licence_under(client), licence_under(client, **shop)) == ("Later\n", "Shop\n")
    assert data_of(client, **shop)["licence_text"] == "Shop\n"
    assert licence_under(client, shared.terms_id, **shop) == "Shared\n"
    assert client.get(TERMS, {"id": later.terms_id}, **shop).status_code == 404
    assert client.get(TERMS, {"id": own.terms_id}).status_code == 404


def test_an_import_keeps_the_licence_unless_told_otherwise(client, run_import):
    assert "Added a licence" in run_import(FILE, licence=b"First\r\n")
    served = client.get(TERMS).text
    assert "unchanged" in run_import(served)
    assert "The licence was kept" in run_import(FILE + "\nPath: /a/")
    assert licence_under(client) == "First\n"
    assert "Changed the licence" in run_import(FILE, licence=b"Second")
    assert "Changed the licence" in run_import(served)
    assert licence_under(client) == "First\n"
    assert "It has no licence" in run_import(file_of("Path: /x"), "--origin=https://shop.example")
    assert "Removed the licence" in run_import(FILE, "--no-licence")
    assert licence_under(client) is None


def test_an_import_cannot_name_a_text_that_the_site_lacks(client, run_import):
    named = file_of(f"Licence: {licences.id_of('Theirs' + chr(10))} https://other.example/text")
    run_import(FILE, licence=b"Ours")
    for text, options, licence, cause in [
        (named, (), None, "does not have that text"),
        (named, (), b"Another", "--licence gives another text"),
        (named, ("--no-licence",), None, "--no-licence was given"),
        (FILE, (), b" \n", "is empty"),
        (FILE, (), b"%PDF\xff", "not UTF-8"),
        (file_of("Licence: https://other.example/"), (), None, "line 2: a Licence line starts"),
    ]:
        with pytest.raises(CommandError, match=cause):
            run_import(text, *options, licence=licence)
    assert (Revision.objects.count(), Licence.objects.count()) == (1, 1)
    run_import(named, licence=b"Theirs")
    assert licence_under(client) == "Theirs\n"
    assert "other.example" not in client.get(TERMS).text


def test_an_editor_publishes_sees_the_difference_and_rolls_back(client, terms, ann):
    page = ann.submit(ann.open("licence/"), {"text": "Same\r\nOld <b>\r\nEnd"})
    assert "Published: Added a licence" in page.text
    assert f'href="{PAGE}"' in page.text
    first = Origin.objects.get().revision
    assert "Nothing changed" in ann.submit(ann.open("licence/")).text
    ann.submit(ann.open("licence/"), {"text": "Same\nNew\nEnd"})
    second = Origin.objects.get().revision
    history = ann.open(f"history/{second.pk}/").text
    assert second.author == "ann"
    assert "<del>Old &lt;b&gt;</del>" in history
    assert "<ins>New</ins>" in history
    assert "Same" not in history
    asked = ann.open(f"history/{first.pk}/roll-back/")
    assert "Yes, roll back" in asked.text
    ann.confirm(asked)
    assert licence_under(client) == "Same\nOld <b>\nEnd\n"


def test_a_text_that_is_refused_stays_in_the_form(terms, ann):
    page = ann.submit(ann.open("licence/"), {"text": "Long work\x1b"})
    assert "U+001B" in page.text
    assert "Long work" in page.text
    assert "Licence:" not in published()


def test_two_editors_lose_nothing(client, terms, ann, bob):
    untouched, anns, settings = ann.open("licence/"), ann.open("licence/"), ann.open("settings/")
    bob.submit(bob.open("licence/"), {"text": "By Bob"})
    ann.submit(untouched)
    ann.submit(settings, {"contact": "ann@news.example"})
    clash = ann.submit(anns, {"text": "By Ann"})
    assert "<del>By Bob</del>" in clash.text
    assert licence_under(client) == "By Bob\n"
    ann.submit(clash)
    assert licence_under(client) == "By Ann\n"


def test_the_admins_import_shows_what_happens_to_the_licence(client, terms, ann):
    def preview(text):
        return ann.submit(ann.open("import/"), {"text": text})

    publish_licence("First")
    served = client.get(TERMS).text
    publish_licence("Second")
    page = preview(FILE)
    assert "Second" not in page.text
    ann.confirm(page)
    assert licence_under(client) == "Second\n"
    page = preview(served)
    assert "<del>Second</del>" in page.text
    ann.confirm(page)
    assert licence_under(client) == "First\n"
    assert "does not have that text" in preview(file_of(f"Licence: {'0' * 64}")).text


def test_with_no_templates_a_versions_page_leads_to_its_text(client, terms, settings):
    publish_licence("Ours.\n")
    settings.TEMPLATES = []

    page = client.get(f"{PAGE}{data_of(client)['licence']}/", follow=True)

    assert page.text == "Ours.\n"
