"""The addresses here are header values; none is contacted."""

import time

import pytest
from django.core.management import call_command

from terms_exchange.crawlers import lists
from terms_exchange.models import Crawler
from terms_exchange.runtime import unpaid
from terms_exchange.testing import run_housekeeping
from tests.conftest import TERMS_FILE

LIST, THEIRS, ANOTHER = "https://train.example/addresses.json", "93.184.216.34", "93.184.217.1"
MANY = 12


@pytest.fixture(autouse=True)
def _mailing(settings, monkeypatch, midday):
    settings.TERMS_EXCHANGE = {"STAFF_EMAILS": ["sales@news.example"]}
    monkeypatch.setattr(unpaid, "MIN_REFUSALS", MANY)


def ask(crawler, times, **options):
    statuses = {
        crawler.get("/news/a", purpose="train-ai", **options).status_code for _ in range(times)
    }
    run_housekeeping()
    return statuses


def test_a_signer_that_keeps_meeting_402s_is_reported_once(crawler, mailoutbox):
    assert ask(crawler, MANY - 1) == {402}
    assert not mailoutbox

    ask(crawler, 1)
    ask(crawler, MANY)

    [mail] = mailoutbox
    assert mail.subject.endswith("keeps being asked to pay: https://crawler.example")
    assert f"- train-ai at 0.002 USD: {MANY} times" in mail.body
    assert "What you can do" in mail.body


def test_a_buyer_that_meets_a_402_before_each_payment_is_not(crawler, mailoutbox):
    for _ in range(MANY + 1):
        assert ask(crawler, 1) == {402}
        assert ask(crawler, 1, voucher=crawler.voucher("0.002")) == {200}
    assert not mailoutbox


def test_one_payment_does_not_hide_many_402s(crawler, mailoutbox):
    ask(crawler, 1, voucher=crawler.voucher("0.002"))
    ask(crawler, MANY)
    assert "paid for 1 of its requests" in mailoutbox[0].body


def test_other_refusals_do_not_count(crawler, mailoutbox):
    for _ in range(MANY):
        assert crawler.get("/members/a", purpose="train-ai").status_code == 403
    run_housekeeping()
    assert not mailoutbox


def test_prices_that_are_only_observed_do_not_count(crawler, mailoutbox):
    call_command("terms_import", TERMS_FILE, "--observe")
    assert ask(crawler, MANY) == {200}
    assert not mailoutbox


def test_a_name_counts_only_from_its_own_addresses(terms, client, monkeypatch, mailoutbox):
    monkeypatch.setattr(lists, "fetch", lambda url: "tests fetch no list")
    Crawler.objects.create(name="TrainExample", purpose="train-ai", addresses_url=LIST)
    Crawler.objects.create(name="Unlisted", purpose="train-ai")
    lists.store(LIST, ["93.184.216.0/24"], time.time())

    def visit(agent, address):
        for _ in range(MANY):
            response = client.get("/news/a", headers={"User-Agent": agent}, REMOTE_ADDR=address)
        run_housekeeping()
        return response.status_code

    assert visit("Unlisted", ANOTHER) == 402
    visit("TrainExample", ANOTHER)
    assert not mailoutbox

    assert visit("TrainExample", THEIRS) == 402
    assert f"TrainExample was asked to pay {MANY} times" in mailoutbox[0].body
