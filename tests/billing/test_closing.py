"""Each receipt is billed exactly once."""

from datetime import date

import pytest
from django.core.management import CommandError

from terms_exchange.contrib.billing import books, closing
from terms_exchange.contrib.billing.models import Account, Month, Statement
from terms_exchange.ledger.log import seal
from terms_exchange.models import Operator, Receipt
from terms_exchange.models.base import AppendOnlyError
from terms_exchange.protocol.money import format_total
from terms_exchange.testing import publish_terms
from tests.conftest import TERMS_FILE

from .conftest import bought, buy, lines_of, manage, owed, set_account


def news(count, micros=2000, *, late=False, currency="USD"):
    return currency, late, "train-ai", "/news/", micros, count


def charge(price):
    publish_terms(TERMS_FILE.read_text().replace("0.002 USD", price))


@pytest.mark.parametrize(
    ("zone", "month", "first_second", "last_second", "following"),
    [
        ("Europe/Berlin", "2026-03", "01T00:00:00+01:00", "31T23:59:59+02:00", "2026-04"),
        ("America/New_York", "2025-11", "01T00:00:00-04:00", "30T23:59:59-05:00", "2025-12"),
        ("Asia/Kathmandu", "2025-12", "01T00:00:00+05:45", "31T23:59:59+05:45", "2026-01"),
        # The month's last hour happens twice, and then its first does not happen.
        ("Africa/Cairo", "2024-10", "01T00:00:00+03:00", "31T23:59:59+02:00", "2024-11"),
        ("America/Asuncion", "2023-10", "01T01:00:00-03:00", "31T23:59:59-03:00", "2023-11"),
    ],
)
def test_a_month_ends_at_the_sites_midnight(
    crawler, account, at, settings, zone, month, first_second, last_second, following
):
    settings.TIME_ZONE = zone
    for second in first_second, last_second:
        at(f"{month}-{second}")
        bought(crawler)
    with pytest.raises(CommandError, match=f"has not ended yet in {zone}"):
        manage("terms_close", month)
    at(f"{following}-01T00:00:00{last_second[-6:]}")
    bought(crawler)
    manage("terms_close", month)
    assert Month.objects.get().since == Receipt.objects.get(index=1).issued_at
    at("2026-06-01T12:00Z")
    manage("terms_close", following)
    assert (lines_of(month), lines_of(following)) == ([news(2)], [news(1)])


def test_a_clock_that_steps_back_bills_nothing_twice(crawler, account, at):
    for time in "01-31T23:59:58", "02-01T00:00:01", "01-31T23:59:59", "02-01T00:00:02":
        at(f"2026-{time}Z")
        bought(crawler)
    manage("terms_close")
    at("2026-01-31T23:59:57Z")
    bought(crawler)
    at("2026-04-01T12:00Z")
    manage("terms_close")
    assert lines_of("2026-01") == [news(2)]
    assert lines_of("2026-02") == [news(2), news(1, late=True)]
    assert (lines_of("2026-03"), Month.objects.count()) == ([], 3)


def test_a_receipt_from_a_fast_clock_waits_for_its_month(crawler, account, at):
    for day in "03-10", "01-10":
        at(f"2026-{day}T12:00Z")
        bought(crawler)
    at("2026-04-02T12:00Z")
    manage("terms_close")
    assert [lines_of(f"2026-0{n}") for n in (1, 2, 3)] == [[news(1)], [], [news(1)]]


def test_a_new_time_zone_leaves_no_gap_or_overlap(crawler, account, at, settings):
    for time in "01-31T23:00", "02-01T01:00":
        at(f"2026-{time}Z")
        bought(crawler)
    manage("terms_close")
    settings.TIME_ZONE = "Asia/Tokyo"
    at("2026-03-02T00:00Z")
    manage("terms_close")
    assert (lines_of("2026-01"), lines_of("2026-02")) == ([news(1)], [news(1)])


def test_prices_currencies_and_issuers_are_kept_apart(crawler, account, at, monkeypatch):
    monkeypatch.setattr(closing, "ENTRIES_PER_QUERY", 2)
    at("2026-01-15T12:00Z")
    bought(crawler)
    bought(crawler, purpose="research")
    bought(crawler, voucher=crawler.voucher("5"))
    charge("0.003 USD")
    bought(crawler)
    charge("0.5 JPY")
    set_account("--currency=JPY")
    for _ in range(5):
        bought(crawler, headers={"crawler-max-price": "JPY 1"})
    at("2026-02-15T12:00Z")
    assert [line.partition(": ")[2] for line in manage("terms_close").splitlines()[1:4]] == [
        "3 JPY from https://crawler.example (account)",
        "0.01 USD from https://crawler.example (account)",
        "0.00 USD from https://crawler.example/issuer (voucher)",
    ]
    assert lines_of("2026-01") == [
        news(5, 500_000, currency="JPY"),
        news(1),
        news(1, 3000),
        news(1),
    ]


@pytest.mark.parametrize(
    ("micros", "currency", "total"),
    [
        (4999, "USD", "0.00"),
        (-4999, "USD", "0.00"),
        (-5000, "USD", "-0.01"),
        (1_000_500, "KWD", "1.001"),
        (1, "XAU", "0.000001"),
        (2**70, "EUR", "1180591620717411.30"),
    ],
)
def test_a_total_is_rounded_to_the_minor_unit(micros, currency, total):
    assert format_total(micros, currency) == total


def test_months_close_once_and_in_order(crawler, account, at):
    at("2026-01-15T12:00Z")
    with pytest.raises(CommandError, match="Nothing has been sold"):
        manage("terms_close", "2025-12")
    bought(crawler)
    at("2026-06-15T12:00Z")
    for skipping, due in ("2026-02", "2026-01"), ("2026-03", "2026-02"):
        with pytest.raises(CommandError, match=f"the next is {due}"):
            manage("terms_close", skipping)
        manage("terms_close", due)
    assert "closed already" in manage("terms_close", "2026-01")
    assert Statement.objects.count() == 1


def test_the_loser_of_a_race_takes_the_winners_month(crawler, account, at, monkeypatch):
    def read_while_another_closes(span, read=closing._read_sales):
        monkeypatch.setattr(closing, "_read_sales", read)
        assert closing.close(date(2026, 1, 1))[1]
        return read(span)

    at("2026-01-15T12:00Z")
    bought(crawler)
    at("2026-02-15T12:00Z")
    monkeypatch.setattr(closing, "_read_sales", read_while_another_closes)
    assert closing.close(date(2026, 1, 1)) == (Month.objects.get(), False)
    assert lines_of("2026-01") == [news(1)]


def test_a_statement_is_frozen_and_outlives_its_operator(statement):
    for change in statement.save, statement.delete, statement.month.save:
        with pytest.raises(AppendOnlyError), Statement.atomic():
            change()
    Operator.objects.all().delete()
    assert (Account.objects.count(), Statement.objects.count()) == (1, 1)


def test_paying_frees_the_exact_credit_once(crawler, statement):
    set_account("--credit-limit=0.006")
    assert buy(crawler).status_code == 402
    assert [books.mark_paid(statement), books.mark_paid(statement)] == [True, False]
    bought(crawler)
    assert owed() == 2000


def test_a_correction_is_a_line_on_the_next_statement_only(statement, at):
    books.correct(statement, -2000, "Never arrived")
    assert owed() == 4000
    at("2026-04-02T12:00Z")
    manage("terms_close")
    january, february = Statement.objects.order_by("pk")
    assert january.bill == statement.bill
    assert february.bill.corrections == [(-2000, "Never arrived", "2026-01")]
    for each in january, february:
        books.mark_paid(each)
    assert owed() == 0


def test_an_account_with_no_credit_can_use_up_a_credit_note(crawler, statement):
    books.mark_paid(statement)
    books.correct(statement, -2000, "Never arrived")
    set_account("--credit-limit=0")
    assert [buy(crawler).status_code for _ in range(2)] == [200, 402]
    assert owed() == 0


def test_archiving_leaves_what_is_still_to_be_billed(crawler, account, at, tmp_path):
    def archive():
        manage("terms_log", "archive", "--before=2026-12-01", f"--output={tmp_path}")
        return list(Receipt.objects.order_by("index").values_list("index", flat=True))

    at("2026-01-15T12:00Z")
    bought(crawler, purpose="research")
    bought(crawler, voucher=crawler.voucher("1"))
    at("2026-02-15T12:00Z")
    bought(crawler)
    seal()
    assert archive() == [2, 3]
    manage("terms_close")
    assert archive() == [3]
    at("2026-03-15T12:00Z")
    manage("terms_close")
    assert (archive(), lines_of("2026-02")) == ([], [news(1)])
