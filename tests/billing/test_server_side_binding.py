"""PostgreSQL's `server_side_binding`, under which each parameter is sent with a type of its own."""

import pytest
from django.db import connection
from django.db.backends.postgresql.base import ServerBindingCursor

from terms_exchange.contrib.billing import books
from terms_exchange.contrib.billing.models import Statement
from terms_exchange.testing import publish_terms
from tests.admin.staff import staff_with

from .conftest import bought, manage, owed, set_account

# In millionths, this price is past 32 bits.
TERMS = "Version: 1\nPath: /\nPurpose: train-ai charge 5000 IDR/request\n"
BID = {"crawler-max-price": "IDR 5000"}


@pytest.fixture(autouse=True)
def _server_side_binding(db, monkeypatch):
    """The other databases run these tests as they are."""
    if connection.vendor == "postgresql":
        connection.ensure_connection()
        monkeypatch.setattr(connection.connection, "cursor_factory", ServerBindingCursor)
        monkeypatch.setitem(connection.settings_dict["OPTIONS"], "server_side_binding", True)
        monkeypatch.setattr(connection.features, "uses_server_side_binding", True)


@pytest.mark.parametrize("limit", ["none", "10000"])
def test_large_amounts_are_charged_corrected_and_paid(crawler, at, limit):
    publish_terms(TERMS)
    set_account("--currency=IDR", f"--credit-limit={limit}")
    at("2026-01-15T12:00Z")
    bought(crawler, headers=BID)
    bought(crawler, headers=BID)
    assert owed() == 10_000_000_000
    at("2026-02-15T12:00Z")
    manage("terms_close")
    books.correct(Statement.objects.get(), 3_000_000_000, "A page that was missed")
    books.mark_paid(Statement.objects.get())
    assert owed() == 3_000_000_000


def test_receipts_are_found_by_a_time_past_32_bits(crawler, at):
    at("2040-01-15T12:00Z")
    bought(crawler, headers={}, voucher=crawler.voucher("1"))
    manage("terms_log", "seal")
    staff = staff_with("view_receipt")

    def found(period):
        return len(staff.get(f"/terms/api/receipts/?charged=true&{period}").json()["results"])

    assert (found("since=2040-01-01"), found("before=2040-01-01")) == (1, 0)
