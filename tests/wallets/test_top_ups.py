from uuid import uuid4

import pytest
from django.core.management import call_command

from terms_exchange.contrib.billing import journal
from terms_exchange.contrib.wallets.method import Wallets
from terms_exchange.gate import strangers
from terms_exchange.models import PendingReceipt
from terms_exchange.testing import receipt_of
from tests.support.facilitator import PAY_TO

from .conftest import follow_up, states

TOP_UP = "/terms/api/account/top-up/10/"
TEN = 10_000_000


@pytest.fixture
def post(ask, crawler, wallet):
    call_command("terms_account", crawler.operator.url, "--currency=USD")
    return lambda headers=None, path=TOP_UP: ask(path, None, method="POST", headers=headers)


@pytest.fixture
def balance(crawler):
    return lambda: journal.balance(crawler.operator.url, "USD")


@pytest.mark.parametrize("protocol", ["x402", "mpp"])
def test_the_same_signed_request_is_sent_again_with_its_payment(
    send, ask, post, crawler, wallet, facilitator, balance, protocol
):
    signed = crawler.headers(TOP_UP, purpose=None, method="POST")
    asked = send(TOP_UP, signed, "POST")
    assert (asked.status_code, asked.json()["code"]) == (402, "payment-required")
    assert asked["Link"] == '<http://testserver/terms/licensing/>; rel="payment"'
    paying = getattr(wallet, protocol)(asked.headers)
    answer = send(TOP_UP, signed | paying, "POST").json()
    (transaction,) = facilitator.transfers.values()
    assert answer == {
        "amount": "10",
        "currency": "USD",
        "transaction": transaction,
        "balance": "10",
    }
    assert (balance(), facilitator.balance(PAY_TO)) == (TEN, TEN)
    assert not PendingReceipt.objects.exists()
    assert send(TOP_UP, signed | paying, "POST").json()["code"] == "replayed"

    bought = ask("/news/a", "train-ai", headers={"crawler-max-price": "USD 0.002"})
    assert (receipt_of(bought)["price"]["amount"], balance()) == ("0.002", TEN - 2000)


def test_a_top_up_whose_answer_was_lost_counts_once(post, wallet, facilitator, balance):
    key = {"Idempotency-Key": str(uuid4())}
    paying = wallet.x402(post().headers)
    answers = [post(key | paying), post(paying), post(key | wallet.x402(post().headers))]
    assert [each.json()["balance"] for each in answers] == ["10"] * 3
    assert (balance(), facilitator.balance(PAY_TO)) == (TEN, TEN)


def test_a_retry_that_races_its_top_up_counts_once(post, wallet, facilitator, balance, monkeypatch):
    key, verify = {"Idempotency-Key": "1"}, Wallets.verify
    first, retry = (key | wallet.x402(post().headers) for _ in range(2))

    def retry_and_verify(*arguments):
        monkeypatch.setattr(Wallets, "verify", verify)
        statuses.append(post(retry).status_code)
        verify(*arguments)

    statuses = []
    monkeypatch.setattr(Wallets, "verify", retry_and_verify)
    statuses += [post(first).status_code, post(retry).status_code]
    assert (statuses, balance(), facilitator.balance(PAY_TO)) == ([409, 200, 200], TEN, TEN)


def test_top_ups_that_keep_failing_are_kept_from_the_facilitator(post, facilitator, monkeypatch):
    monkeypatch.setattr(strangers, "FAILED_PAYMENTS_A_MINUTE", 2)
    monkeypatch.setattr(strangers, "MINUTE", 10**10)
    paying = facilitator.wallet(0).x402(post().headers)
    assert [post(paying).status_code for _ in range(3)] == [402, 402, 429]
    assert facilitator.calls == {"verify": 2}


def test_another_amount_or_a_failed_settlement_credits_nothing(post, wallet, facilitator, balance):
    paying = wallet.x402(post().headers)
    assert post(paying, TOP_UP.replace("10", "11")).json()["code"] == "payment-insufficient"
    facilitator.fail_settlement()
    refused = post(paying)
    assert (refused.status_code, "PAYMENT-REQUIRED" in refused, balance()) == (402, True, 0)


def test_a_payment_for_a_page_cannot_be_credited_as_well(send, post, wallet, balance):
    paying = wallet.x402(send("/paid/a").headers)
    assert send("/paid/a", paying).status_code == 200
    assert post(paying, TOP_UP.replace("10", "0.01")).json()["code"] == "payment-spent"
    assert balance() == 0


def test_money_that_arrives_late_is_credited_once(
    post, wallet, facilitator, configure, balance, monkeypatch
):
    configure(TIMEOUT=0.05)
    monkeypatch.setattr("terms_exchange.contrib.wallets.method.VERIFY_SHARE", 1000)
    paying, hang = wallet.x402(post().headers), facilitator.hang("settle")
    assert (post(paying).json()["code"], balance()) == ("payment-pending", 0)
    hang.release()
    follow_up()
    assert (states(), balance()) == (["delivered"], TEN)
    assert (post(paying).json()["balance"], balance()) == ("10", TEN)


def test_a_used_nonce_is_never_credited_on_its_own(post, wallet, facilitator, balance):
    facilitator.error("settle", after=True)
    post(wallet.x402(post().headers))
    follow_up()
    assert (states(), balance()) == (["doubtful"], 0)


def test_an_empty_account_can_pay_its_402_from_the_wallet(ask, post, wallet):
    bid = {"crawler-max-price": "USD 0.002"}
    refused = ask("/news/a", "train-ai", headers=bid)
    assert "http://testserver/terms/api/account/top-up/" in refused.json()["detail"]
    bought = ask("/news/a", "train-ai", headers=bid | wallet.mpp(refused.headers))
    assert receipt_of(bought)["payment"]["method"] == "wallet"
