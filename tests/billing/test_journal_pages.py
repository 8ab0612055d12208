"""The balance and the journal in the admin."""

import pytest
from django.contrib.admin.models import LogEntry
from django.urls import reverse
from playwright.sync_api import expect

from terms_exchange.contrib.billing import sign_ups
from terms_exchange.contrib.billing.admin import journal as pages
from terms_exchange.contrib.billing.models import Account, Funds, JournalEntry
from tests.admin.staff import MARKUP, history, send, staff_with, text_of

from .conftest import balance, bought, set_account, top_up


def url(view):
    arguments = [] if view in ("changelist", "sign_ups") else [Account.objects.get().pk]
    return reverse(f"admin:terms_billing_account_{view}", args=arguments)


@pytest.fixture
def clerk(prepaid):
    return staff_with("view_account", "add_journalentry")


def test_a_form_that_is_sent_twice_records_once_and_a_fresh_one_records_again(clerk):
    page = clerk.get(url("transfer"))
    for _ in range(2):
        said = text_of(send(clerk, page, amount="5", note=MARKUP))
        assert "Recorded a transfer of 5 USD." in said
    assert MARKUP in said
    assert (balance(), history()) == (5_005_000, ["Recorded a transfer of 5 USD."])
    assert JournalEntry.objects.latest("pk").author == LogEntry.objects.get().user.username
    send(clerk, clerk.get(url("transfer")), amount="5", note=MARKUP)
    assert balance() == 10_005_000


def test_a_wrong_entry_is_named_and_records_nothing(clerk):
    send(clerk, clerk.get(url("refund")), amount="0.001", reference="R-1")
    for view, fields, problem in [
        ("refund", {"amount": "0.005"}, "more than the balance of 0.004 USD"),
        ("refund", {"amount": "-1"}, "not a decimal"),
        ("transfer", {"amount": "0"}, "above zero"),
        ("transfer", {"amount": "1", "currency": "EUR"}, "valid choice"),
        ("transfer", {"amount": "1", "reference": "R-1"}, "recorded already"),
    ]:
        assert problem in text_of(send(clerk, clerk.get(url(view)), **fields))
    assert (balance(), history()) == (4000, ["Recorded a refund of 0.001 USD."])


def test_a_balance_in_an_earlier_currency_is_shown_and_can_be_refunded(clerk):
    set_account("--currency=EUR")
    assert "0 EUR and 0.005 USD" in text_of(clerk.get(url("change")))
    assert "Top-up 0.005 USD" in text_of(clerk.get(url("journal"), {"currency": "USD"}))
    send(clerk, clerk.get(url("refund")), amount="0.005", currency="USD")
    assert balance() == 0


def test_recording_and_switching_each_need_their_permission(prepaid):
    editor, viewer, outsider = (
        staff_with("change_account"),
        staff_with("view_receipt"),
        staff_with(),
    )
    for staff in editor, viewer:
        assert "Record a" not in text_of(staff.get(url("change")))
        assert "Top-up 0.005 USD" in text_of(staff.get(url("journal")))
        for view in "transfer", "refund":
            assert staff.post(url(view), {"amount": "0.001", "currency": "USD"}).status_code == 403
    assert outsider.get(url("journal")).status_code == 403
    assert outsider.post(url("check")).status_code == 403
    assert viewer.post(url("sign_ups"), {"state": "off"}).status_code == 403
    assert (balance(), sign_ups.are_open()) == (5000, True)
    assert "Sign-ups are off" in text_of(
        editor.post(url("sign_ups"), {"state": "off"}, follow=True)
    )
    assert not sign_ups.are_open()


def test_the_journal_is_paged_filtered_and_checked(crawler, clerk, monkeypatch):
    monkeypatch.setattr(pages, "ON_A_PAGE", 2)
    bought(crawler)
    bought(crawler)
    newest = clerk.get(url("journal"))
    assert text_of(newest).count("Purchase -0.002 USD") == 2
    for query in {"before": newest.context["older"]}, {"purchases": "no"}:
        said = text_of(clerk.get(url("journal"), query))
        assert ("Top-up" in said, "-0.002" in said, "Older" in said) == (True, False, False)
    for query in {"before": "x"}, {"before": "9" * 30}, {"currency": "EUR"}:
        assert clerk.get(url("journal"), query).status_code == 404
    assert "The journal sums to the balance." in text_of(clerk.post(url("check"), follow=True))
    Funds.objects.update(micros=-1)
    assert "its journal sums to 0.001 USD" in text_of(clerk.post(url("check"), follow=True))
    assert "Overdrawn" in text_of(clerk.get(url("changelist")))


def test_a_double_click_in_a_browser_records_one_transfer(
    browser, live_server, terms, admin_client
):
    top_up("1", "--currency=USD", f"--reference={'r' * 200}")
    page = browser.new_page(viewport={"width": 390, "height": 800})
    session = admin_client.cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page.goto(live_server.url + url("change"))
    page.get_by_role("link", name="Record a transfer").click()
    page.get_by_label("Amount").fill("25")
    page.get_by_role("button", name="Record the transfer").dblclick()
    expect(page.locator(".field-balance")).to_contain_text("26 USD")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert balance() == 26_000_000
    page.context.close()


def test_the_accounts_page_says_who_switched_sign_ups(db):
    editor = staff_with("view_account", "change_account")
    for state in "off", "off", "on":
        said = text_of(editor.post(url("sign_ups"), {"state": state}, follow=True))

    assert history() == ["Turned sign-ups off.", "Turned sign-ups on."]
    assert "view_account-change_account: Turned sign-ups off." in said
    assert "Sign-ups" in text_of(editor.get(reverse("admin:index")))


def test_the_accounts_page_sums_what_is_prepaid(clerk):
    for host, currency, amount in ("a", "USD", 5), ("b", "EUR", 7), ("c", "USD", 9):
        set_account(f"--currency={currency}", f"--top-up={amount}", operator=f"https://{host}.test")
    # One that is overdrawn does not lessen what the others have.
    Funds.objects.filter(operator="https://c.test").update(micros=-1_000_000)

    assert "7 EUR and 5.005 USD" in text_of(clerk.get(url("changelist")))
