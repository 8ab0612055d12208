"""Paying from a prepaid balance, through the gate."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from time import time

import pytest
from django.core.management import CommandError
from django.db import connection, connections, transaction
from django.test.utils import CaptureQueriesContext

from terms_exchange.contrib.billing import credit, journal, sign_ups
from terms_exchange.contrib.billing import prepaid as paying
from terms_exchange.contrib.billing.journal import Kind
from terms_exchange.contrib.billing.models import Funds, Hold, JournalEntry, Statement
from terms_exchange.models import Origin, Receipt, Revenue, sql
from terms_exchange.payments.contract import HOLD_SECONDS, Sale
from terms_exchange.protocol.money import Price
from terms_exchange.protocol.payment_formats import PaidRequest, PrepaidFormat
from terms_exchange.protocol.refusals import Refusal
from terms_exchange.runtime import worker
from terms_exchange.testing import receipt_of, run_housekeeping
from tests.site import views
from tests.support.servers import PATIENCE

from .conftest import (
    BID,
    OPERATOR,
    balance,
    bought,
    buy,
    manage,
    owed,
    refusal,
    set_account,
    top_up,
)

CANNOT_PAY = 402, "payment-required", "PaymentFailed"
EXHAUSTED = 402, "credit-exhausted", "PaymentFailed"


def new_sale(micros=2000):
    return Sale(OPERATOR, Price(micros, "USD"), BID, time(), is_own_host=True, verify_token=None)


def method_of(response):
    return receipt_of(response)["payment"]["method"]


def held():
    """Hold a price as a worker would. Returns the method, the sale and the offer."""
    method, sale = paying.Prepaid(), new_sale()
    method.hold(sale, offer := method.check(sale))
    return method, sale, offer


def test_a_bid_pays_from_the_balance_until_that_falls_short(crawler, prepaid, notices):
    response = buy(crawler)
    assert response["crawler-charged"] == "USD 0.002"
    entry = JournalEntry.objects.latest("pk")
    assert receipt_of(response)["payment"] == {"method": "prepaid", "jti": entry.reference}
    assert (entry.kind, entry.micros, notices) == ("purchase", -2000, [])
    bought(crawler, headers={"crawler-exact-price": "USD 0.002"})
    refused = buy(crawler)
    assert refusal(refused) == EXHAUSTED
    assert "To top up" in refused.json()["detail"]
    assert notices == [("account-exhausted", OPERATOR)]
    assert (balance(), owed(), Hold.objects.count(), Funds.objects.get().held) == (1000, 0, 0, 0)
    assert manage("terms_log", "verify").startswith("Whole: 2 receipts")
    top_up("0.001")
    bought(crawler)
    assert balance() == 0


def test_staff_hear_of_exhausted_credit(crawler, account, notices):
    set_account("--credit-limit=0.001")
    assert refusal(buy(crawler)) == EXHAUSTED
    assert notices == [("account-exhausted", OPERATOR)]


def test_only_a_delivery_that_was_agreed_to_costs_anything(crawler, prepaid):
    assert buy(crawler, "/news/missing").status_code == 404
    assert buy(crawler, method="HEAD").status_code == 200
    assert refusal(buy(crawler, headers={}))[2] == "MissingCrawlerPrice"
    assert refusal(buy(crawler, headers={"crawler-max-price": "USD 0"}))[0] == 402
    assert method_of(buy(crawler, voucher=crawler.voucher("1"))) == "voucher"
    Origin.objects.update(observe=True)
    bought(crawler)
    assert (balance(), Hold.objects.count(), Funds.objects.get().held) == (5000, 0, 0)


def test_it_is_revenue_and_is_never_invoiced(crawler, prepaid, at):
    at("2026-01-15T12:00Z")
    bought(crawler)
    bought(crawler, headers={}, voucher=crawler.voucher("0.002"))
    run_housekeeping()
    at("2026-02-15T12:00Z")
    manage("terms_close", "2026-01")
    assert [(each.payment, each.bill.micros) for each in Statement.objects.all()] == [
        ("voucher", 2000)
    ]
    assert sorted(Receipt.objects.values_list("payment", flat=True)) == ["prepaid", "voucher"]
    assert sum(each.micros * each.receipts for each in Revenue.objects.all()) == 4000


def test_a_contract_price_and_a_standing_agreement_apply(crawler, prepaid):
    set_account("--contract-price=0.0005", "--standing-agreement")
    assert method_of(buy(crawler, headers={})) == "prepaid"
    assert balance() == 4500


def test_a_suspension_or_another_currency_leaves_the_balance_alone(crawler, prepaid):
    for change, undo in ("--suspended", "--no-suspended"), ("--currency=EUR", "--currency=USD"):
        assert "0.005 USD" in set_account(change)
        assert refusal(buy(crawler)) == CANNOT_PAY
        set_account(undo)
    bought(crawler)
    assert balance() == 3000


def test_it_counts_only_on_a_host_that_is_ours(crawler, prepaid, settings):
    settings.ALLOWED_HOSTS = ["*"]
    assert refusal(buy(crawler)) == CANNOT_PAY


def test_the_balance_goes_before_credit_and_no_page_is_split(crawler, prepaid, at):
    at("2026-01-15T12:00:00Z")
    set_account("--credit-limit=1")
    assert [method_of(buy(crawler)) for _ in range(3)] == ["prepaid", "prepaid", "account"]
    assert (balance(), owed()) == (1000, 2000)
    journal.record(OPERATOR, 1000, "USD", kind=Kind.TOP_UP, source="card", reference="1")
    at("2026-01-15T12:00:01Z")
    assert method_of(buy(crawler)) == "prepaid"


def test_a_request_that_loses_the_last_of_a_balance_is_told_to_use_its_credit(account):
    top_up("0.002")
    worker.current().prepare()
    method, sale = paying.Prepaid(), new_sale()
    assert method.is_offered(sale)
    held()
    with pytest.raises(Refusal, match="again to buy on credit") as refused:
        method.hold(sale, method.check(sale))
    assert (refused.value.code.status, refused.value.retry_after) == (429, 1)
    assert not method.is_offered(sale)


def test_a_chargeback_stops_purchases_until_it_is_made_good(crawler, prepaid):
    journal.record(OPERATOR, -6000, "USD", kind=Kind.DISPUTE, source="card", reference="1")
    top_up("0.002")
    assert refusal(buy(crawler)) == EXHAUSTED
    top_up("0.001")
    bought(crawler)


@pytest.mark.parametrize("shift", [-HOLD_SECONDS - 1, 3 * HOLD_SECONDS])
def test_a_dead_workers_hold_lapses_and_the_spend_decides(crawler, prepaid, shift):
    (method, *first), (_, *second) = held(), held()
    assert refusal(buy(crawler)) == EXHAUSTED
    Hold.objects.update(held_until=time() + HOLD_SECONDS + shift)
    bought(crawler)
    method.settle(*first)
    with pytest.raises(Refusal, match="does not cover"):
        method.settle(*second)
    for each in first, second, second:
        method.release(*each)
    assert (balance(), Funds.objects.get().held) == (1000, 0)


@pytest.mark.parametrize("edit", ["--suspended", "--currency=EUR", "--refund=0.004"])
def test_the_database_overrules_a_stale_worker(prepaid, edit):
    method, *purchase = held()
    set_account(edit)
    with pytest.raises(Refusal):
        method.settle(*purchase)
    assert balance() >= 0


@pytest.mark.parametrize(("method", "statements"), [(paying.Prepaid, 3), (credit.Accounts, 2)])
def test_a_purchase_takes_few_statements(crawler, prepaid, method, statements):
    if method is credit.Accounts:
        set_account("--credit-limit=1", "--refund=0.005")
    else:
        top_up("1")
    bought(crawler)
    method, sale = method(), new_sale()
    with CaptureQueriesContext(connection) as holding:
        method.hold(sale, offer := method.check(sale))
    with CaptureQueriesContext(connection) as settling:
        method.settle(sale, offer)
    assert (len(holding), len(settling)) == (2, statements)


def test_a_method_exists_only_where_a_newcomer_or_a_customer_can_use_it(terms):
    def taken():
        return [each().takes("USD") for each in (paying.Prepaid, credit.Accounts)]

    assert taken() == [True, False]
    sign_ups.set_open(False)
    assert taken() == [False, False]
    set_account("--currency=USD")
    assert taken() == [True, False]
    set_account("--credit-limit=1")
    assert taken() == [False, True]
    set_account("--currency=EUR", "--credit-limit=1")
    Origin.objects.update(payments=[["account", "https://news.example/accounts"]])
    assert taken() == [False, True]


@pytest.mark.parametrize(
    ("payment", "headers", "problem"),
    [({}, BID, "no entry"), ({"jti": "1"}, {"crawler-max-price": "USD 0.001"}, "it offers")],
)
def test_a_verifier_holds_a_receipt_to_its_bid_and_its_entry(payment, headers, problem):
    with pytest.raises(ValueError, match=problem):
        PrepaidFormat.check_evidence(PaidRequest(Price(2000, "USD"), payment, headers, None))


def test_the_command_records_a_reference_once_and_refunds_no_more_than_there_is(prepaid):
    for _ in range(2):
        assert "balance is 5.005 USD" in top_up("5", "--reference=TR-1")
    with pytest.raises(CommandError, match=r"Nothing was changed: 6 USD is more than .* 5\.005"):
        set_account("--refund=6", "--suspended")
    assert "suspended" not in set_account("--refund=5")
    for wrong in "--top-up=0", "--top-up=-1", "--top-up=1,5", "--note=x":
        with pytest.raises(CommandError):
            set_account(wrong)
    assert balance() == 5000


def test_the_check_names_a_balance_that_its_journal_does_not_explain(prepaid):
    assert "(1 checked)" in manage("terms_prepaid", "check")
    Funds.objects.update(micros=7000)
    with pytest.raises(CommandError, match=r"of 0\.007 USD, and its journal sums to 0\.005 USD"):
        manage("terms_prepaid", "check")
    sql.delete(Funds.objects.all())
    with pytest.raises(CommandError, match="a balance that is gone"):
        manage("terms_prepaid", "check")


def test_racing_top_ups_refunds_and_purchases_never_overdraw(transactional_db):
    set_account("--currency=USD")
    method, start = paying.Prepaid(), Barrier(8)

    def purchase(number):
        sale = new_sale(700)
        offer = method.check(sale)
        try:
            with transaction.atomic():
                method.hold(sale, offer)
            if number % 5 == 0:
                return 0
            with transaction.atomic():
                method.settle(sale, offer)
        except Refusal:
            return 0
        finally:
            method.release(sale, offer)
        return -700

    def entry(micros, kind, source, number):
        try:
            new = journal.record(
                OPERATOR, micros, "USD", kind=kind, source=source, reference=number
            )
        except journal.Overdrawn:
            return 0
        return micros if new else 0

    def work(thread):
        start.wait(PATIENCE)
        moved = 0
        for number in range(20):
            # Each thread reports the same top-ups and refunds, as a repeated webhook would.
            moved += entry(3000, Kind.TOP_UP, "card", str(number)) + purchase(number + thread)
            moved += entry(-500, Kind.REFUND, journal.STAFF, str(number))
        connections.close_all()
        return moved

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(work, range(8))) == balance()
    running, kinds = 0, []
    for each in journal.entries(OPERATOR, "USD"):
        running += each.micros
        kinds.append(each.kind)
        assert running >= 0
    assert kinds.count("top-up") == 20
    assert 0 < kinds.count("purchase") < 128
    assert (Funds.objects.get().held, Hold.objects.count()) == (0, 0)


def test_an_ample_balance_needs_no_hold_and_still_cannot_be_overdrawn(crawler, monkeypatch):
    def view(request):
        held.append(Hold.objects.count())
        if len(held) == 4:
            journal.record(OPERATOR, -balance(), "USD", **refund)
        return views.story(request)

    held, refund = [], {"kind": journal.Kind.REFUND, "source": "staff", "reference": "1"}
    monkeypatch.setitem(views.BEHAVIOURS, "a", view)
    top_up("1", "--currency=USD")
    # The first receipt makes the site's key, after which the worker loads everything anew.
    bought(crawler, "/news/b")
    statuses = [
        buy(crawler, method=each).status_code for each in ["GET", "GET", "POST", *["GET"] * 2]
    ]
    assert (held, statuses, balance()) == ([1, 0, 1, 0], [200, 200, 200, 402, 402], 0)


def test_a_purchase_with_no_hold_still_uses_up_its_nonce(crawler, client):
    top_up("1", "--currency=USD")
    bought(crawler)
    bought(crawler)
    headers = crawler.headers("/news/a", purpose="train-ai", headers=BID)
    assert client.get("/news/a", headers=headers).status_code == 200
    # As another worker would, which has not seen the signature.
    worker.current().recent_signatures.clear()
    assert client.get("/news/a", headers=headers).json()["code"] == "replayed"
    assert balance() == 994_000
