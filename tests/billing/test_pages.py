"""Statements in the API and the admin."""

import csv

import pytest
from django.urls import reverse

from terms_exchange.contrib.billing import books
from terms_exchange.contrib.billing.models import Account, Correction, Month, Statement
from terms_exchange.testing import Crawler
from tests.admin.staff import MARKUP, staff_with, text_of

from .conftest import OPERATOR, bought, manage, owed, set_account

API = "/terms/api/statements/"


def url(name, *args):
    return reverse(f"admin:terms_billing_{name}", args=args)


def test_an_operator_sees_only_its_own(client, crawler, statement, at):
    rival = Crawler("https://rival.example")
    bought(crawler, voucher=crawler.voucher("1"))
    at("2026-03-02T12:00Z")
    manage("terms_close")
    staff = staff_with("view_receipt")
    first = staff.get(f"{API}?limit=1").json()
    assert staff.get(first["next"]).json()["results"][0]["payment"] == "voucher"
    assert staff.get(f"{API}?month=2026-01").json()["results"] == first["results"]
    assert staff.get(f"{API}?month=January").status_code == 400
    assert crawler.get(API, purpose=None).json()["results"] == first["results"]
    assert rival.get(API, purpose=None).json()["results"] == []
    assert rival.get(f"{API}{statement.pk}/", purpose=None).status_code == 404
    assert client.get(API).status_code == 401


def test_strangers_text_stays_text(crawler, statement, at):
    books.correct(statement, -1_500_000, f"=1+1 {MARKUP}")
    set_account(f"--contact={MARKUP}")
    at("2026-03-02T12:00Z")
    manage("terms_close")
    staff, address = staff_with("view_receipt"), f"{API}{Statement.objects.last().pk}/?format="
    assert text_of(staff.get(f"{address}html")).count(MARKUP) == 2
    correction, _, total, _ = csv.DictReader(staff.get(f"{address}csv").text.splitlines())
    assert (correction["amount"], total["amount"]) == ("-1.5", "-1.50")
    assert correction["note"].startswith("2026-01: =1+1")


@pytest.mark.parametrize(
    ("permissions", "status"),
    [
        (["change_operator"], 403),
        (["view_receipt"], 200),
        (["view_statement", "view_account"], 200),
    ],
)
def test_money_takes_a_permission(statement, permissions, status):
    set_account("--credit-limit=12.5")
    staff, account = staff_with(*permissions), url("account_change", Account.objects.get().pk)
    pages = [url("account_changelist"), account, url("statement_changelist")]
    pages += [url("statement_change", statement.pk), url("statement_file", statement.pk, "csv")]
    assert {staff.get(page).status_code for page in pages} == {status}
    assert ("12.5 USD" in staff.get(account).text) == (status == 200)
    changes = [url(f"statement_{name}", statement.pk) for name in ("paid", "correct", "delete")]
    changes += [account, url("statement_close")]
    assert {staff.post(page).status_code for page in changes} == {403}


def test_staff_open_and_edit_an_account(db):
    staff = staff_with("add_account", "change_account")
    fields = {"operator": "https://CRAWLER.example/", "currency": "usd", "credit_limit": "12.5"}
    assert staff.post(url("account_add"), fields).status_code == 302
    assert "already exists" in text_of(staff.post(url("account_add"), fields))
    page = url("account_change", Account.objects.get().pk)
    assert 'value="12.5"' in staff.get(page).text
    staff.post(page, fields | {"operator": "https://other.example", "contract_price": "0"})
    stored = Account.objects.values_list("operator", "currency", "credit_limit", "contract_price")
    assert stored.get() == (OPERATOR, "USD", 12_500_000, 0)


def test_staff_close_correct_and_mark_paid(statement, at):
    staff = staff_with("add_statement", "change_statement")
    correct = url("statement_correct", statement.pk)
    assert "corrects nothing" in text_of(staff.post(correct, {"amount": "0", "reason": "x"}))
    staff.post(correct, {"amount": "-0.002", "reason": "Never arrived"})
    again = staff.post(correct, {"amount": "-0.002", "reason": "Never arrived"}, follow=True)
    assert "has this correction already" in text_of(again)
    assert statement.corrections.count() == 1
    assert Correction.objects.get().micros == -2000
    assert "0.01 USD" in text_of(staff.get(url("statement_paid", statement.pk)))
    assert owed() == 4000
    staff.post(url("statement_paid", statement.pk))
    assert owed() == -2000

    early = staff.post(url("statement_close"), {"month": "2026-02"}, follow=True)
    assert "has not ended yet" in text_of(early)
    at("2026-05-02T12:00Z")
    assert "Close February 2026" in text_of(staff.get(url("statement_changelist")))
    for _ in range(2):
        staff.post(url("statement_close"), {"month": "2026-02"})
    assert [*map(str, Month.objects.all())] == ["2026-01", "2026-02"]
