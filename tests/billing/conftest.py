from datetime import datetime
from io import StringIO

import pytest
from django.core.management import call_command

from terms_exchange import testing
from terms_exchange.api import access
from terms_exchange.contrib.billing import closing, journal
from terms_exchange.contrib.billing.models import Account, Statement
from terms_exchange.gate import visit
from terms_exchange.runtime.outbox import Outbox

OPERATOR = "https://crawler.example"
BID = {"crawler-max-price": "USD 0.01"}


def manage(*arguments):
    call_command(*arguments, stdout=(output := StringIO()))
    return output.getvalue()


def set_account(*options, operator=OPERATOR):
    return manage("terms_account", operator, *options)


def top_up(amount, *options):
    return set_account(f"--top-up={amount}", *options)


def balance(currency="USD"):
    """Every test that asks also learns that the journal agrees."""
    assert journal.differences() == []
    return journal.balance(OPERATOR, currency)


def owed():
    return Account.objects.get(operator=OPERATOR).owed


def buy(crawler, path="/news/a", headers=BID, **options):
    return crawler.get(path, **{"purpose": "train-ai"} | options, headers=headers)


def bought(*arguments, **options):
    response = buy(*arguments, **options)
    assert response.status_code == 200, response.content
    return response["Access-Receipt"]


def refusal(response):
    return response.status_code, response.json()["code"], response.headers.get("crawler-error")


def lines_of(month):
    """Return each of a month's lines as (currency, late, purpose, section, micros, receipts)."""
    statements = Statement.objects.filter(month__first_day=f"{month}-01").order_by("pk")
    return [(each.currency, *line) for each in statements for line in each.lines]


@pytest.fixture
def account(crawler):
    set_account("--currency=USD", "--credit-limit=none")


@pytest.fixture
def prepaid(crawler):
    """An account with no credit, and money for two pages."""
    top_up("0.005", "--currency=USD")


@pytest.fixture
def notices(monkeypatch):
    """The topic and subject matter of each mail that staff are due."""
    sent = []
    monkeypatch.setattr(
        Outbox, "add", lambda self, topic, about, *text: sent.append((topic, about))
    )
    return sent


@pytest.fixture
def at(monkeypatch, settings):
    """Set the clock of the crawler, the gate and the books to an ISO time."""
    settings.TIME_ZONE = "UTC"

    def at(text):
        seconds = datetime.fromisoformat(text).timestamp()
        for module in testing, visit, access, closing:
            monkeypatch.setattr(module, "time", lambda: seconds)

    return at


@pytest.fixture
def statement(crawler, account, at):
    """January's, for three pages. It is then February."""
    at("2026-01-15T12:00Z")
    receipts = [bought(crawler, path) for path in ("/news/a", "/news/b", "/news/c")]
    at("2026-02-15T12:00Z")
    manage("terms_close", "2026-01")
    statement = Statement.objects.get()
    statement.receipts = receipts
    return statement
