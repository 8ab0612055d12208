import re
from datetime import timedelta

from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from terms_exchange.models import ApiToken

from .conftest import API, problem

ADMIN = "/admin/terms_exchange/apitoken/"


def test_a_token_is_shown_once_then_used_then_revoked(client, log_in):
    log_in("add_apitoken", "change_apitoken", "view_receipt")
    made = client.post(ADMIN + "add/", {"name": "<b>Finance"})
    secret = re.search(r'id="secret".*>(.+)</textarea>', made.text)[1]
    assert "no-store" in made["Cache-Control"]
    assert "<b>" not in made.text
    assert "messages" not in made.cookies
    token = ApiToken.objects.get()
    page = f"{ADMIN}{token.pk}/change/"
    kept = [*ApiToken.objects.values(), *LogEntry.objects.values(), client.get(page).text]
    assert secret not in str([*kept, Session.objects.get().get_decoded()])
    assert token.last_used_at is None

    holder = Client(headers={"Authorization": f"Bearer {secret}"})
    assert client.post(page, {"name": "Accounts"}).status_code == 302
    assert holder.get(API + "receipts/").status_code == 200
    assert ApiToken.objects.get(name="Accounts").last_used_at

    listing = client.post(ADMIN, {"action": "revoke", "_selected_action": token.pk}, follow=True)
    assert "Revoked 1 token." in listing.text
    assert problem(holder.get(API + "receipts/")) == (401, "token-invalid")


def test_a_token_is_revoked_on_its_page(client, log_in):
    secret = ApiToken(name="Finance").issue()
    page = f"{ADMIN}{ApiToken.objects.get().pk}/"
    log_in("change_apitoken")
    assert 'value="revoke"' in client.get(page + "change/").text
    after = client.post(page + "change/", {"name": "Old", "_then": "revoke"}, follow=True).text
    assert "Revoked the token “Old”." in after
    assert 'value="revoke"' not in after
    assert ApiToken.use(secret) is None
    assert "was revoked already" in client.post(page + "revoke/", follow=True).text


def test_seeing_a_token_does_not_allow_revoking_it(client, log_in):
    secret = ApiToken(name="Finance").issue()
    log_in("view_apitoken")
    assert client.post(f"{ADMIN}{ApiToken.objects.get().pk}/revoke/").status_code == 403
    assert ApiToken.use(secret)


def test_making_a_token_takes_the_right_to_see_receipts(client, log_in):
    log_in("add_apitoken", "change_apitoken")
    assert client.post(ADMIN + "add/", {"name": "Mine"}).status_code == 403
    assert not ApiToken.objects.exists()


def test_a_last_use_that_a_wrong_clock_dated_ahead_is_corrected(db):
    secret = ApiToken(name="Finance", last_used_at=timezone.now() + timedelta(days=1)).issue()
    ApiToken.use(secret)
    assert ApiToken.objects.get().last_used_at <= timezone.now()
