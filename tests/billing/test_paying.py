"""Paying on account, through the gate."""

from time import time

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from terms_exchange.contrib.billing import credit, holds
from terms_exchange.contrib.billing.models import Account, Balance, Hold
from terms_exchange.models import Operator, Origin, PendingReceipt
from terms_exchange.payments import registry
from terms_exchange.payments.contract import HOLD_SECONDS, Sale
from terms_exchange.protocol.money import Price
from terms_exchange.protocol.refusals import Refusal
from terms_exchange.testing import receipt_of

from .conftest import BID, OPERATOR, bought, buy, manage, owed, refusal, set_account

MAX, EXACT = "crawler-max-price", "crawler-exact-price"
CANNOT_PAY = 402, "payment-required", "PaymentFailed"
EXHAUSTED = 402, "credit-exhausted", "PaymentFailed"


@pytest.mark.parametrize("bid", [BID, {MAX: "usd  .002"}, {EXACT: "USD 0.0020"}])
def test_a_bid_pays_the_price(crawler, account, bid):
    response = buy(crawler, headers=bid)
    assert response["crawler-charged"] == "USD 0.002"
    assert receipt_of(response)["payment"] == {"method": "account"}
    assert owed() == 2000
    assert manage("terms_log", "verify").startswith("Whole: 1 receipt")


@pytest.mark.parametrize(
    ("bid", "expected"),
    [
        ({}, (402, "payment-required", "MissingCrawlerPrice")),
        ({MAX: "USD 0"}, (402, "payment-required", "InvalidCrawlerMaxPrice")),
        ({MAX: "USD 0.001999"}, (402, "payment-insufficient", "InvalidCrawlerMaxPrice")),
        ({MAX: "EUR 5"}, (402, "payment-insufficient", "InvalidCrawlerMaxPrice")),
        ({EXACT: "USD 0.01"}, (402, "payment-invalid", "InvalidCrawlerExactPrice")),
        ({MAX: "USD 0,01"}, (400, "malformed", "InvalidCrawlerPriceValue")),
        ({MAX: "0.01"}, (400, "malformed", "InvalidCrawlerPriceValue")),
        ({MAX: "USD 1", EXACT: "USD 0.002"}, (400, "malformed", "ConflictingPriceHeaders")),
    ],
)
def test_a_wrong_bid_is_named(crawler, account, bid, expected):
    assert refusal(buy(crawler, headers=bid)) == expected
    assert (owed(), PendingReceipt.objects.count()) == (0, 0)


def test_a_bid_must_be_signed(client, crawler, account):
    headers = crawler.headers("/news/a", purpose="train-ai") | BID
    response = client.get("/news/a", headers=headers)
    assert refusal(response) == (401, "signature-incomplete", "StrongAuthRequired")
    headers = crawler.headers("/news/a", purpose="train-ai", headers={MAX: "USD 0"}) | BID
    response = client.get("/news/a", headers=headers)
    assert refusal(response) == (401, "signature-invalid", "InvalidSignature")


@pytest.mark.parametrize(
    "options", [None, ["--currency=EUR"], ["--currency=USD", "--suspended", "--contract-price=0"]]
)
def test_nobody_is_billed_without_a_usable_account(crawler, options):
    if options:
        set_account(*options, "--standing-agreement")
    assert refusal(buy(crawler)) == CANNOT_PAY
    assert not Balance.objects.exists()


def test_bids_are_answered_without_the_app(crawler, account, monkeypatch):
    for name in "account", "prepaid":
        monkeypatch.delitem(registry._methods, name)
    assert refusal(buy(crawler)) == CANNOT_PAY
    assert refusal(buy(crawler, headers={MAX: "a lot"}))[2] == "InvalidCrawlerPriceValue"


def test_a_named_crawler_that_bids_is_told_to_sign(client, account):
    name = {"User-Agent": "GPTBot/1.2"}
    assert refusal(client.get("/news/a", headers=name)) == (402, "payment-required", None)
    response = client.get("/news/a", headers=name | BID)
    assert refusal(response) == (402, "payment-required", "StrongAuthRequired")


def test_a_standing_agreement_pays_unless_a_bid_says_less(crawler, account):
    set_account("--standing-agreement")
    bought(crawler, headers={})
    assert buy(crawler, headers={MAX: "USD 0.001"}).status_code == 402
    assert owed() == 2000


def test_a_voucher_pays_instead(crawler, account):
    response = buy(crawler, voucher=crawler.voucher("1"))
    assert receipt_of(response)["payment"]["method"] == "voucher"
    assert refusal(buy(crawler, voucher="junk"))[1] == "payment-invalid"
    assert owed() == 0


def test_a_signer_with_an_assigned_purpose_pays_once(client, crawler, account):
    manage("terms_trust", "operator", OPERATOR, "--purpose=train-ai")
    headers = crawler.headers("/news/a", purpose=None, headers=BID)
    assert receipt_of(client.get("/news/a", headers=headers))["intent"] == "assigned"
    assert refusal(client.get("/news/a", headers=headers)) == (401, "replayed", "InvalidSignature")
    assert owed() == 2000


def test_a_contract_price_replaces_only_prices(crawler, account):
    set_account("--currency=EUR", "--contract-price=0.0005")
    asked = buy(crawler, headers={})
    assert (asked["crawler-price"], asked.json()["price"]["amount"]) == ("EUR 0.0005", "0.0005")
    assert buy(crawler, headers={EXACT: "EUR 0.0005"})["crawler-charged"] == "EUR 0.0005"
    assert "price" not in receipt_of(buy(crawler, purpose="research"))
    assert owed() == 500


def test_a_free_deal_counts_as_paid_where_there_is_a_price(crawler, account):
    set_account("--contract-price=0")
    assert buy(crawler, "/news/whoami", headers={}).json()["paid"]
    assert not buy(crawler, "/news/whoami", headers={}, purpose="research").json()["paid"]


def test_a_free_deal_opens_no_denied_line(crawler, account):
    set_account("--contract-price=0")
    assert "price" not in receipt_of(buy(crawler, headers={}))
    assert refusal(buy(crawler, "/members/a")) == (403, "purpose-denied", "CrawlerForbidden")
    agent = buy(crawler, "/members/a", purpose="agent", use="reference")
    assert refusal(agent)[1] == "delegation-required"


@pytest.mark.parametrize("deal", ["--standing-agreement", "--contract-price=0"])
def test_an_account_counts_only_on_a_host_that_is_ours(crawler, account, settings, deal):
    set_account(deal)
    settings.ALLOWED_HOSTS = ["*"]
    assert refusal(buy(crawler)) == CANNOT_PAY
    Origin.objects.update(url="http://testserver")
    bought(crawler)


def test_observing_charges_nothing(crawler, account):
    Origin.objects.update(observe=True)
    response = buy(crawler)
    assert "price" not in receipt_of(response)
    assert "crawler-charged" not in response
    assert owed() == 0


def test_a_free_line_gains_no_query(crawler):
    def queries():
        bought(crawler, purpose="research")
        with CaptureQueriesContext(connection) as captured:
            bought(crawler, purpose="research")
        return len(captured)

    before = queries()
    set_account("--currency=USD", "--credit-limit=1")
    assert queries() == before


def test_credit_runs_out_at_the_limit_and_only_deliveries_use_it(crawler, account):
    set_account("--credit-limit=0.004")
    assert buy(crawler, method="HEAD").status_code == 200
    bought(crawler)
    bought(crawler)
    assert refusal(buy(crawler)) == EXHAUSTED
    assert (owed(), Hold.objects.count()) == (4000, 0)


def held():
    """Hold a price as a worker would, and return the function that settles it."""
    method = credit.Accounts()
    sale = Sale(OPERATOR, Price(2000, "USD"), BID, time(), is_own_host=True, verify_token=None)
    offer = method.check(sale)
    method.hold(sale, offer)
    return lambda: method.settle(sale, offer)


def test_a_dead_workers_hold_lapses_and_the_spend_decides(crawler, account):
    set_account("--credit-limit=0.002")
    settle = held()
    assert refusal(buy(crawler)) == EXHAUSTED
    Hold.objects.update(held_until=Hold.objects.get().held_until - HOLD_SECONDS - 1)
    bought(crawler)
    with pytest.raises(Refusal, match="credit limit"):
        settle()
    assert owed() == 2000


@pytest.mark.parametrize("edit", ["--suspended", "--currency=EUR", "--credit-limit=0"])
def test_the_database_overrules_a_stale_worker(account, edit):
    settle = held()
    set_account(edit)
    with pytest.raises(Refusal):
        settle()


def test_a_balance_with_no_limit_stops_short_of_overflow(crawler, account):
    Balance.add(OPERATOR, "USD", holds.MAX_OWED)
    assert refusal(buy(crawler)) == EXHAUSTED


def test_the_command_changes_only_what_it_is_given(db):
    with pytest.raises(CommandError, match="--currency: This field is required"):
        set_account()
    set_account("--currency=usd", "--credit-limit=50", "--standing-agreement", "--contact=Ltd")
    assert set_account("--contract-price=0", operator="https://CRAWLER.example/") == (
        f"The account of {OPERATOR} owes 0 USD, with a credit limit of 50 USD, on a free deal, "
        "under a standing agreement.\n"
    )
    with pytest.raises(CommandError, match=r"--credit-limit: .* has a comma"):
        set_account("--credit-limit=1,000")
    assert "no credit limit" in set_account("--credit-limit=none")
    assert Account.objects.get().contact == "Ltd"
    assert Operator.objects.get().known
