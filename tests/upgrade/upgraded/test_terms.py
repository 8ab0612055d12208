import re

import pytest

from ..actors import (
    HOST,
    TERMS_ADMIN,
    Person,
    crawler,
    get,
    outcome,
    revoked,
    unapproved,
    unlimited,
)


@pytest.mark.parametrize("host", [HOST, "blog.example"])
def test_the_published_file_is_the_same(host, folder):
    served = get("/.well-known/terms.txt", host=host).text
    assert without_defaults(served) == without_defaults((folder / f"{host}.txt").read_text())


@pytest.mark.parametrize("host", [HOST, f"www.{HOST}"])
def test_readers_get_what_they_did(host):
    assert outcome(get("/news/story", host=host)) == "free"
    assert outcome(get("/members/story", host=host)) == "signature-required"
    assert outcome(get("/private/story", host=host)) == "unsigned-denied"


def test_a_price_names_the_ways_to_pay_and_the_contact():
    refusal = crawler.buy({}).json()
    assert refusal["price"] == {"amount": "0.002", "currency": "USD"}
    assert [each["method"] for each in refusal["payment"]] == ["voucher", "account", "prepaid"]
    assert refusal["contact"] == "mailto:desk@news.example"


def test_what_was_observed_still_charges_nothing():
    bid = {"crawler-max-price": "USD 1"}
    assert outcome(unlimited.get("/trial/story", "train-ai", bid)) == "free"
    assert outcome(unlimited.get("/news/story", "train-ai", bid, "blog.example")) == "free"


def test_an_observed_sites_closed_paths_stay_as_they_were():
    assert outcome(get("/private/story", host="blog.example")) == "free"


def test_a_line_that_was_open_to_any_operator_stays_so():
    assert outcome(unapproved.get("/library/story", "search")) == "free"


def test_operators_keep_their_keys_standing_and_purpose():
    assert outcome(crawler.get("/members/story", "search")) == "free"
    assert "Access-Receipt" in crawler.get("/members/story", None)
    assert outcome(unapproved.get("/members/story", "search")) == "operator-not-approved"
    assert outcome(revoked.get("/news/story", "search")) == "operator-revoked"


@pytest.mark.parametrize("name", ["HouseBot", "GPTBot"])
def test_named_crawlers_are_shown_the_price(name):
    assert outcome(get("/news/story", {"User-Agent": f"{name}/1.0"})) == "payment-required"


def test_an_edit_changes_only_what_was_edited(folder):
    Person("editor").submit(f"{TERMS_ADMIN}edit/?path=/news/", {"train-ai-amount": "0.003"})
    before = (folder / f"{HOST}.txt").read_text().replace("0.002 USD", "0.003 USD")
    assert blocks_of(get("/.well-known/terms.txt").text) == blocks_of(before)
    assert outcome(crawler.get("/trial/story", "train-ai")) == "free"
    assert outcome(unapproved.get("/library/story", "search")) == "free"


def test_the_first_revision_can_be_restored():
    editor = Person("editor")
    assert "Started observing /trial/" in editor.open(f"{TERMS_ADMIN}history/").text
    editor.submit(f"{TERMS_ADMIN}history/1/roll-back/", {"apply": "1"})
    assert outcome(unlimited.buy()) == "USD 0.001"


def without_defaults(text):
    """In a published file, a line means the same with `operators=any` as without."""
    return text.replace(" operators=any", "")


def blocks_of(text):
    return sorted(re.findall(r"^Path: .*(?:\n.+)*", without_defaults(text), re.MULTILINE))
