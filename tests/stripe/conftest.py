from collections import Counter

import pytest
from django.test import Client
from django.utils import timezone

from terms_exchange.contrib.billing import journal
from terms_exchange.contrib.billing.models import Account, Funds, JournalEntry
from terms_exchange.testing import Crawler
from tests.support.stripe import Stripe, signed

OPERATOR = "https://crawler.example"
WEBHOOK = "/terms/api/stripe/webhook/"
CENT = 10_000


@pytest.fixture(autouse=True)
def _own_config_folder(monkeypatch, tmp_path):
    """The library would otherwise write an id for its telemetry into the home folder."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))


@pytest.fixture
def stand_in(settings):
    with Stripe() as server:
        settings.TERMS_EXCHANGE = {"STRIPE": server.settings, "STAFF_EMAILS": ["ann@news.example"]}
        yield server


@pytest.fixture
def buyer(terms, stand_in):
    return sign_up()


@pytest.fixture
def session(buyer, stand_in):
    """For 20 USD."""
    return stand_in.sessions[check_out(buyer).json()["url"]]


def sign_up(url=OPERATOR, currency="USD", *, is_provisional=True):
    Account.self_service.bulk_create(
        [
            Account(
                operator=url,
                currency=currency,
                signed_up_at=timezone.now(),
                is_provisional=is_provisional,
            )
        ]
    )
    return Crawler(url, approved=False)


def change(settings, **values):
    stripe = settings.TERMS_EXCHANGE["STRIPE"] | values
    settings.TERMS_EXCHANGE = settings.TERMS_EXCHANGE | {"STRIPE": stripe}


def check_out(crawler, amount="20"):
    return crawler.get(f"/terms/api/account/checkout/{amount}/", purpose=None, method="POST")


def post(body, headers):
    client = Client(enforce_csrf_checks=True)
    return client.post(WEBHOOK, body, "application/json", headers=headers)


def deliver(events):
    for event in events:
        response = post(*signed(event))
        assert response.status_code == 200, response.content


def books(operator=OPERATOR, currency="USD"):
    """Return what the journal's entries of each kind come to, which must sum to the balance."""
    sums = Counter()
    for entry in JournalEntry.objects.filter(funds=Funds.key_of(operator, currency)):
        sums[entry.kind] += entry.micros
    assert sums.total() == journal.balance(operator, currency)
    return {kind: micros for kind, micros in sums.items() if micros}


def cents(operator=OPERATOR):
    return sum(books(operator).values()) / CENT
