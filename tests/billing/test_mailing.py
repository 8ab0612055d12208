"""Mailing invoices."""

import json
import socket
from contextlib import ExitStack
from datetime import date

import pytest
from django.core.mail.backends import locmem
from django.core.management import CommandError
from django.test import override_settings

from terms_exchange.contrib.billing import closing, mailing
from terms_exchange.contrib.billing.models import Addressee, Invoice, InvoiceSettings, Mailing
from tests.admin.staff import text_of
from tests.support.mail import smtp_at
from tests.support.servers import HOST

from .conftest import OPERATOR, billing, manage, sell, set_account, set_up_invoices


@pytest.fixture
def due_to_mail(crawler, at):
    set_up_invoices(at_close="mail", email="finance@news.example", how_to_pay="Smith & Sons' bank")
    sell(crawler, at)


@pytest.fixture
def server_is_down():
    """Call the result to mend it."""
    with socket.socket() as unheard, ExitStack() as outage:
        unheard.bind((HOST, 0))
        outage.enter_context(override_settings(**smtp_at(unheard.getsockname()[1])))
        yield outage.close


def press_mail(client, page):
    fields = {"attempt": page.context["attempt"]}
    return text_of(client.post(billing("invoice_mail", 1), fields, follow=True))


def test_the_close_mails_each_invoice_once(due_to_mail, mailoutbox):
    assert "Mailed INV-00001 to ap@crawler.example." in manage("terms_close")
    manage("terms_close", "2026-01")
    (mail,) = mailoutbox
    assert mail.subject == "Invoice INV-00001 from The Daily Example"
    assert (mail.to, mail.reply_to) == (["ap@crawler.example"], ["finance@news.example"])
    assert "Total: 100.01 USD\nDue: March 17, 2026\n\nSmith & Sons' bank" in mail.body
    page, data = mail.attachments
    assert ("2 Low Road" in page.content, "<script" in page.content) == (True, False)
    assert json.loads(data.content)["statement"]["sum"] == "100.005"


def test_a_close_that_was_cut_short_is_mailed_by_the_next_run(due_to_mail, mailoutbox):
    closing.close(date(2026, 1, 1))
    assert not mailoutbox
    manage("terms_close")
    assert len(mailoutbox) == 1


def test_a_failed_mail_loses_nothing_and_is_shown(
    due_to_mail, server_is_down, admin_client, mailoutbox
):
    with pytest.raises(CommandError, match="issued and not mailed"):
        manage("terms_close")
    assert "Mail failed" in text_of(admin_client.get(billing("invoice_changelist")))
    assert "ConnectionRefusedError" in text_of(admin_client.get(billing("invoice_change", 1)))
    assert "failed or is waiting: 1" in admin_client.get("/admin/terms_exchange/dashboard/").text
    server_is_down()
    for _ in range(2):
        admin_client.post(billing("invoice_unsent"))
    assert (len(mailoutbox), Invoice.objects.count(), mailing.unsent().count()) == (1, 1, 0)


def test_two_people_who_press_the_same_button_send_one_mail(invoice, admin_client, mailoutbox):
    Addressee.objects.create(payer=OPERATOR, email="invoices@crawler.example")
    page = admin_client.get(billing("invoice_change", 1))
    for _ in range(2):
        assert "Mailed to invoices@crawler.example." in press_mail(admin_client, page)
    assert len(mailoutbox) == 1
    press_mail(admin_client, admin_client.get(billing("invoice_change", 1)))
    assert len(mailoutbox) == 2
    assert admin_client.post(billing("invoice_mail", 1), {"attempt": "9"}).status_code == 400


def test_a_mail_that_may_have_left_is_not_sent_again_unasked(
    invoice, monkeypatch, admin_client, mailoutbox
):
    def killed(self, messages):
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(locmem.EmailBackend, "send_messages", killed)
        with pytest.raises(SystemExit):
            mailing.mail(invoice, 1)
    manage("terms_close")
    admin_client.post(billing("invoice_unsent"))
    assert not mailoutbox
    assert "cut short" in text_of(admin_client.get(billing("invoice_change", 1)))


@pytest.mark.parametrize("at_close", InvoiceSettings.AtClose.values)
def test_the_button_says_what_a_close_will_do_about_invoices(due_to_mail, admin_client, at_close):
    InvoiceSettings.objects.update(at_close=at_close)
    manage("terms_log", "seal")
    page = text_of(admin_client.get(billing("statement_changelist")))
    said = "It also issues the invoices" in page, "mails them to the buyers" in page
    admin_client.post(billing("statement_close"), {"month": "2026-01"})
    assert said == (Invoice.objects.exists(), Mailing.objects.exists())


def test_a_buyer_with_no_email_address_is_a_failure(due_to_mail, admin_client):
    set_account("--email=")
    closed = admin_client.post(billing("statement_close"), {"month": "2026-01"}, follow=True)
    assert "not mailed yet: 1" in text_of(closed)
    assert Mailing.objects.get().error == "The buyer has no email address."
