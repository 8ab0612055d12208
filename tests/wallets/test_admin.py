"""What staff see of wallet payments, and what they can do about them."""

import re
from html import unescape
from time import time

import pytest
from django.contrib.admin.models import LogEntry
from django.core.management import call_command
from django.test import Client
from django.urls import reverse
from playwright.sync_api import expect

from terms_exchange.contrib.billing import journal
from terms_exchange.contrib.wallets import records
from terms_exchange.contrib.wallets.admin import decisions, listing, payments
from terms_exchange.contrib.wallets.models import RevokedPayer, WalletPayment
from terms_exchange.payments.contract import Refusal
from terms_exchange.runtime import worker
from terms_exchange.testing import receipt_of, run_housekeeping
from tests.admin import staff
from tests.admin.staff import MARKUP, history, staff_with, text_of
from tests.gate.assertions import refusal
from tests.gate.conftest import Handler
from tests.site.views import STORY
from tests.support.facilitator import NETWORK, PAY_TO

from .conftest import PAGE, follow_up, states

ADDRESS = "0x" + "aB" * 20
PAYER = f"{NETWORK}:{ADDRESS.lower()}"
HASH = "0x" + "c1" * 32


def url(name, *args):
    return reverse(f"admin:terms_wallets_{name}", args=args)


def post(client, action, **data):
    page = url(f"walletpayment_{action}", WalletPayment.objects.get().pk)
    return text_of(client.post(page, data, follow=True))


def listed(response):
    return [int(pk) for pk in re.findall(r'href="[^"]+/walletpayment/(-?\d+)/"', response.text)]


def add(pk, state="delivered", created_at=1.8e9, **fields):
    fields = {"payer": PAYER, "micros": 1, "currency": "USD", "busy_until": 0} | fields
    WalletPayment.objects.create(pk=pk, state=state, created_at=created_at, **fields)


@pytest.fixture
def send():
    return Handler(Client())


@pytest.fixture
def doubtful(send, wallet, facilitator):
    """The headers of a payment that moved the money, though the site was told otherwise."""
    paying = wallet.x402(send(PAGE).headers)
    facilitator.error("settle", after=True, status=200, body=b'{"success": false}')
    send(PAGE, paying)
    follow_up()
    assert states() == ["doubtful"]
    return paying


@pytest.fixture
def undelivered(doubtful):
    assert decisions.confirm(WalletPayment.objects.get().pk, HASH)
    return doubtful


def test_a_doubtful_payment_says_what_to_look_for(admin_client, doubtful, wallet):
    signed = (payment := WalletPayment.objects.get()).authorization
    text = text_of(admin_client.get(url("walletpayment_change", payment.pk)))
    facts = signed.transfer.asset, wallet.address.lower(), PAY_TO.lower(), signed.message["nonce"]
    for fact in (*facts, NETWORK, "0.01 USD, which is 10000 of", "Valid until", "Confirm as paid"):
        assert fact in text
    assert "may yet arrive" in text_of(admin_client.get(url("walletpayment_unpaid", payment.pk)))


def test_no_page_shows_a_signature_or_lets_markup_through(admin_client, doubtful):
    payment = WalletPayment.objects.get()
    pages = [url(f"walletpayment_{name}", payment.pk) for name in ("change", "history", "unpaid")]
    for state in WalletPayment.State:
        WalletPayment.objects.update(state=state, url=MARKUP, reason=MARKUP)
        for page in (*pages, url("walletpayment_changelist")):
            response = admin_client.get(page)
            assert response.status_code == 200
            assert payment.signature[2:40] not in response.text
            assert "<img src=x" not in response.text


def test_a_confirmed_payment_fetches_its_page_once(admin_client, doubtful, send):
    assert "Confirmed as paid" in post(admin_client, "confirm", transaction=f" {HASH.upper()}\n")
    again = post(admin_client, "confirm", transaction="0x" + "2" * 64)
    assert "Nothing was changed: this payment is now “paid, and not delivered”" in again
    assert history() == [f"Confirmed as paid by the transaction {HASH}."]
    assert receipt_of(send(PAGE, doubtful))["payment"]["transaction"] == HASH
    assert refusal(send(PAGE, doubtful)) == (402, "payment-spent")
    assert HASH in text_of(
        admin_client.get(url("walletpayment_history", WalletPayment.objects.get().pk))
    )


def test_staff_are_not_mailed_about_what_they_confirm(admin_client, doubtful, monkeypatch):
    mailed = []
    monkeypatch.setattr(records, "notify", lambda topic, state, *text: mailed.append(state))
    post(admin_client, "confirm", transaction=HASH)
    assert (states(), mailed) == (["paid"], [])
    WalletPayment.objects.update(state="doubtful")
    records.mark_paid(WalletPayment.objects.get().pk, HASH)
    assert mailed == ["paid"]


def test_a_malformed_hash_is_refused(admin_client, doubtful):
    nonce = WalletPayment.objects.get().authorization.message["nonce"]
    for text, problem in {
        "": "required",
        HASH[:-1]: "0x and 64 hexadecimal digits",
        HASH[:-1] + "g": "0x and 64 hexadecimal digits",
        HASH * 9: "at most 200",
        nonce: "the payment's nonce",
    }.items():
        assert problem in post(admin_client, "confirm", transaction=text)
    assert (states(), history()) == (["doubtful"], [])


def test_confirming_a_top_up_credits_it_once(admin_client, ask, crawler, wallet, facilitator):
    call_command("terms_account", crawler.operator.url, "--currency=USD")
    path = "/terms/api/account/top-up/10/"
    paying = wallet.x402(ask(path, None, method="POST").headers)
    facilitator.error("settle", after=True, status=200, body=b'{"success": false}')
    ask(path, None, method="POST", headers=paying)
    follow_up()
    for _ in range(2):
        assert "the account was credited" in post(admin_client, "confirm", transaction=HASH)
    assert journal.balance(crawler.operator.url, "USD") == 10_000_000


def test_one_that_is_marked_as_not_paid_buys_nothing(admin_client, doubtful, send):
    assert "Marked as not paid" in post(admin_client, "unpaid")
    assert "Nothing was changed" in post(admin_client, "confirm", transaction=HASH)
    assert (states(), history()) == (["unpaid"], ["Marked as not paid."])
    assert refusal(send(PAGE, doubtful)) == (402, "payment-invalid")


def test_a_refunded_payment_no_longer_fetches_its_page(admin_client, undelivered, send):
    assert "Marked as refunded" in post(admin_client, "refunded")
    assert "Nothing was changed" in post(admin_client, "refunded")
    assert refusal(send(PAGE, undelivered)) == (402, "payment-spent")
    assert (states(), history()) == (["refunded"], ["Marked as refunded."])


def test_a_buyer_who_is_fetching_the_page_cannot_be_refunded(undelivered, send, monkeypatch):
    deliver, refunds = records.deliver, []

    def refund_first(offer):
        refunds.append(decisions.mark_refunded(offer.id))
        deliver(offer)

    monkeypatch.setattr(records, "deliver", refund_first)
    assert send(PAGE, undelivered).content == STORY
    assert not decisions.mark_refunded(WalletPayment.objects.get().pk)
    assert (refunds, states()) == ([False], ["delivered"])


def test_a_request_that_outlived_its_lease_cannot_undo_a_refund(undelivered):
    WalletPayment.objects.update(busy_until=(lease := time() - 1))
    offer = records.WalletOffer(
        WalletPayment.objects.get().authorization, lease=lease, transaction=HASH
    )
    assert decisions.mark_refunded(offer.id)
    with pytest.raises(Refusal):
        records.begin_settling(worker.current().database, offer, time())
    with pytest.raises(Refusal):
        records.deliver(offer)
    records.release(offer)
    assert states() == ["refunded"]


def test_a_payment_that_is_being_worked_on_is_left_alone(admin_client, doubtful):
    WalletPayment.objects.update(busy_until=time() + 60)
    for action in "confirm", "unpaid":
        assert "is working on this payment" in post(admin_client, action, transaction=HASH)
    assert (states(), history()) == (["doubtful"], [])


@pytest.mark.parametrize("codename", ["view_walletpayment", "view_receipt"])
def test_looking_is_not_deciding(doubtful, codename):
    client, payment = staff_with(codename), WalletPayment.objects.get()
    assert url("walletpayment_changelist") in client.get("/admin/").text
    assert not re.search(
        "Confirm as|Revoke this", text_of(client.get(url("walletpayment_change", payment.pk)))
    )
    pages = [url(f"walletpayment_{name}", payment.pk) for name in ("confirm", "unpaid", "refunded")]
    for page in (*pages, url("revokedpayer_revoke"), url("revokedpayer_restore")):
        assert client.post(page, {"transaction": HASH, "payer": PAYER}).status_code == 403
    assert "Marked as not paid" in post(staff_with("change_walletpayment"), "unpaid")


def test_other_staff_see_nothing_and_nobody_edits_a_row(admin_client, doubtful):
    client, pk = staff_with("change_terms"), WalletPayment.objects.get().pk
    lists = url("walletpayment_changelist"), url("revokedpayer_changelist")
    for page in (*lists, url("walletpayment_change", pk), url("walletpayment_history", pk)):
        assert client.get(page).status_code == 403
    for page in f"{pk}/delete/", f"{pk}/change/", "add/", "9" * 30 + "/":
        assert admin_client.post(lists[0] + page, {"post": "yes"}).status_code == 404
    assert states() == ["doubtful"]


def test_paging_puts_those_that_need_a_person_first_and_misses_none(admin_client, monkeypatch):
    monkeypatch.setattr(payments, "PAGE_SIZE", 3)
    rows = [(pk - 10, WalletPayment.State.values[pk % 7], 1.8e9 + pk % 4 / 3) for pk in range(30)]
    for row in rows:
        add(*row)
    found, query = [], "?"
    while query:
        response = admin_client.get(url("walletpayment_changelist") + query)
        found += listed(response)
        following = re.search(r'href="([^"]+)" rel="next"', response.text)
        query = following and unescape(following[1])
    rows.sort(key=lambda row: (row[1] in ("paid", "doubtful"), row[2], row[0]), reverse=True)
    assert found == [row[0] for row in rows]


def test_the_list_is_searched_and_filtered(admin_client):
    add(1, "paid", transaction_hash=HASH)
    add(2, payer=f"eip155:84532:{ADDRESS.lower()}", transaction_hash=HASH)
    add(3, "doubtful", payer=f"{NETWORK}:0x{'1' * 40}")

    def find(**query):
        return admin_client.get(url("walletpayment_changelist"), query)

    assert listed(find(q=f" {ADDRESS} ")) == listed(find(q=HASH.upper())) == [1, 2]
    assert listed(find(q=PAYER.upper())) == listed(find(q=HASH, state="paid")) == [1]
    assert listed(find(state="attention")) == [3, 1]
    assert listed(find(q=ADDRESS, state="delivered")) == [2]
    assert "Give a payer's address" in text_of(find(q=ADDRESS[:-1]))
    assert "Page: Enter a valid value" in text_of(find(after="1_nan_1"))
    assert listed(find(after=f"0_1800000000.000000000_{'9' * 19}")) == [2]


def test_a_payer_is_revoked_and_restored_from_its_payment(admin_client, send, wallet):
    def buy():
        run_housekeeping()
        return send(PAGE, wallet.x402(send(PAGE).headers))

    buy()
    payment = WalletPayment.objects.get()
    data = {"payer": payment.payer, "payment": payment.pk}
    for _ in range(2):
        page = admin_client.post(url("revokedpayer_revoke"), data, follow=True)
        assert "Restore this payer" in text_of(page)
    assert buy().json()["code"] == "payer-revoked"
    for _ in range(2):
        page = admin_client.post(url("revokedpayer_restore"), data, follow=True)
        assert "Revoke this payer" in text_of(page)
    assert buy().content == STORY
    text = text_of(admin_client.get(url("walletpayment_history", payment.pk)))
    assert re.findall(rf"(\w+) {payment.payer}\.", text) == ["Revoked", "Restored"]


def test_an_address_is_read_as_people_paste_it(admin_client, wallet):
    broken = f"\u200b {ADDRESS[:20]}\n{ADDRESS[20:]}\xa0"
    for pasted in ADDRESS, PAYER.upper(), broken, f"{NETWORK}: {ADDRESS}":
        page = admin_client.post(url("revokedpayer_revoke"), {"payer": pasted}, follow=True)
        assert f"Revoked {PAYER}" in text_of(page)
        assert RevokedPayer.objects.get().payer == PAYER
        admin_client.post(url("revokedpayer_restore"), {"payer": pasted})
        assert not RevokedPayer.objects.exists()
    assert LogEntry.objects.filter(object_repr=PAYER).count() == 8


def test_an_address_that_would_stop_nobody_is_refused(admin_client, wallet, settings):
    def revoke(payer):
        return text_of(admin_client.post(url("revokedpayer_revoke"), {"payer": payer}))

    assert "0x and 40 hexadecimal digits" in revoke(HASH)
    assert f"This site is paid on {NETWORK}" in revoke(f"eip155:1:{ADDRESS}")
    settings.TERMS_EXCHANGE = {}
    assert "No network is set up" in revoke(ADDRESS)
    assert not RevokedPayer.objects.exists()


def test_the_dashboard_says_when_a_payment_needs_a_person(admin_client, monkeypatch):
    dashboard = staff.url("dashboard_changelist")
    add(1)
    assert "a person" not in text_of(admin_client.get(dashboard))
    add(2, "paid")
    page = admin_client.get(dashboard)
    assert "1 wallet payment needs a person" in text_of(page)
    assert listed(admin_client.get(re.search('href="([^"]+)">See what to do', page.text)[1])) == [2]
    for module in listing, payments:
        monkeypatch.setattr(module, "MAX_COUNTED", 2)
    add(3, "doubtful")
    add(4, "doubtful")
    text = text_of(staff_with("change_terms").get(dashboard))
    assert "2+ wallet payments need a person" in text
    assert "See what to do" not in text


def test_enter_confirms_and_the_buttons_reach_their_views(
    browser, live_server, admin_client, doubtful, settings
):
    name = settings.SESSION_COOKIE_NAME
    cookie = {"name": name, "value": admin_client.cookies[name].value, "url": live_server.url}
    with browser.new_context(base_url=live_server.url) as context:
        context.add_cookies([cookie])
        page = context.new_page()
        page.goto(url("walletpayment_change", WalletPayment.objects.get().pk))
        page.get_by_label("Hash of the transaction").fill(HASH)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Mark as refunded").click()
        page.get_by_role("button", name="Mark as refunded").click()
        page.get_by_role("button", name="Revoke this payer").click()
        expect(page.get_by_role("button", name="Restore this payer")).to_be_visible()
        page.goto(url("revokedpayer_changelist"))
        page.get_by_role("table").get_by_role("button", name="Restore").click()
        expect(page.get_by_text("No payer is revoked")).to_be_visible()
    assert states() == ["refunded"]
