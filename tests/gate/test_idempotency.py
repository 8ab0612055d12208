from time import time

import pytest
import time_machine
from django.core.management import call_command

from terms_exchange.models import Purchase, VoucherUse
from terms_exchange.payments import idempotency
from terms_exchange.testing import Crawler, receipt_of
from tests.site import views

from .assertions import refusal

KEY = {"Idempotency-Key": "1"}


def test_a_retry_gets_the_page_again_with_a_receipt_that_names_the_first(buy, ask, crawler):
    voucher = crawler.voucher("0.002")
    first = receipt_of(buy("paywall", voucher, headers=KEY))
    retries = [
        buy("paywall", voucher, headers=KEY),
        buy("paywall", headers=KEY),
        ask("/news/paywall", "train-ai", headers=KEY),
    ]
    for response in retries:
        receipt = receipt_of(response)
        assert (response.content, receipt["repeats"]) == (views.STORY, first["jti"])
        assert not {"price", "payment"} & receipt.keys()
        assert "crawler-charged" not in response
    assert refusal(buy("paywall", headers=KEY)) == (409, "repeats-used-up")
    assert VoucherUse.objects.count() == 1
    call_command("terms_log", "seal")
    call_command("terms_log", "verify")


def test_it_holds_for_an_account(ask, crawler):
    call_command("terms_account", crawler.operator.url, "--currency=USD", "--credit-limit=0.002")
    bid = KEY | {"crawler-max-price": "USD 0.002"}
    first, again = (receipt_of(ask("/news/a", "train-ai", headers=bid)) for _ in range(2))
    assert (first["payment"]["method"], again["repeats"]) == ("account", first["jti"])


def test_anything_else_is_another_purchase(buy, ask):
    buy("a", headers=KEY)
    others = [
        ask("/news/b", "train-ai", headers=KEY),
        ask("/news/a?page=2", "train-ai", headers=KEY),
        ask("/news/a", "train-ai", use="full", headers=KEY),
        ask("/news/a", "train-ai", method="POST", headers=KEY),
        ask("/news/a", "train-ai", headers={"Idempotency-Key": "2"}),
        ask("/news/a", "train-ai"),
        Crawler("https://other.example").get("/news/a", purpose="train-ai", headers=KEY),
    ]
    assert [each.status_code for each in others] == [402] * len(others)
    assert Purchase.objects.count() == 1


def test_after_ten_minutes_it_is_charged_anew_and_later_forgotten(buy):
    buy("a", headers=KEY)
    with time_machine.travel(time() + 601):
        assert "price" in receipt_of(buy("a", headers=KEY))
        idempotency.prune(time() + 1100)
        assert Purchase.objects.exists()
        idempotency.prune(time() + 1300)
    assert not Purchase.objects.exists()


def test_what_was_not_delivered_uses_up_neither_the_key_nor_a_repeat(buy, monkeypatch):
    def fails():
        with monkeypatch.context() as patch:
            patch.setitem(views.BEHAVIOURS, "a", views.missing)
            return buy("a", headers=KEY).status_code == 404

    assert fails()
    assert "price" in receipt_of(buy("a", headers=KEY))
    assert all(fails() for _ in range(4))
    assert "repeats" in receipt_of(buy("a", headers=KEY))


@pytest.mark.parametrize(("seconds", "retry", "first"), [(1, 409, 200), (61, 200, 409)])
def test_a_retry_that_overtakes_the_first_request_is_charged_once(
    crawler, monkeypatch, seconds, retry, first
):
    def buy():
        voucher = crawler.voucher("0.002")
        return crawler.get("/news/a", purpose="train-ai", voucher=voucher, headers=KEY)

    def slow(request):
        monkeypatch.delitem(views.BEHAVIOURS, "a")
        with time_machine.travel(time() + seconds):
            statuses.append(buy().status_code)
        return views.story(request)

    statuses = []
    monkeypatch.setitem(views.BEHAVIOURS, "a", slow)
    statuses.append(buy().status_code)
    assert (statuses, VoucherUse.objects.count()) == ([retry, first], 1)


def test_a_key_past_its_limit_is_refused(buy):
    assert refusal(buy("a", headers={"Idempotency-Key": "k" * 256})) == (400, "malformed")


@pytest.mark.parametrize(
    ("method", "headers", "flushed"),
    [
        # The hold has the nonce.
        ("GET", {}, [True, True]),
        # The key's commit has the nonce, and the hold has nothing that must last.
        ("GET", {"Idempotency-Key": "k"}, [True, False, True]),
        ("POST", {}, [True, True]),
    ],
)
def test_only_a_gets_hold_with_no_nonce_goes_unflushed(buy, flushes, method, headers, flushed):
    assert (buy("a", method=method, headers=headers).status_code, flushes) == (200, flushed)
