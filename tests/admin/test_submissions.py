"""A form that makes a secret or a key makes one, however often the browser sends it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from terms_exchange import submissions
from terms_exchange.models import ApiToken, SigningKey, Submission

from .staff import history, send, staff_with, text_of, url
from .terms.editor import fields_of

pytestmark = pytest.mark.django_db


@pytest.fixture
def staff():
    return staff_with("add_apitoken", "change_apitoken", "view_receipt", "change_signingkey")


@pytest.fixture
def form(staff):
    return staff.get(url("apitoken_add"))


def secret_from(staff, form, **fields):
    return send(staff, form, **{"name": "Finance"} | fields).context.get("secret")


def test_a_repeat_shows_the_same_token(staff, form):
    secret = secret_from(staff, form, _save="")
    assert secret_from(staff, form, _continue="") == secret
    assert ApiToken.objects.get() == ApiToken.use(secret)
    assert len(history()) == 1
    stored = str(list(Submission.objects.values()))
    assert secret not in stored
    assert fields_of(form)["csrfmiddlewaretoken"] not in stored


def test_a_fresh_page_another_name_or_another_user_makes_another_token(staff, form):
    secrets = {
        secret_from(staff, form),
        secret_from(staff, staff.get(url("apitoken_add"))),
        secret_from(staff, form, name="Legal"),
        secret_from(staff_with("add_apitoken", "view_receipt"), form),
    }
    assert len(secrets) == ApiToken.objects.count() == 4


@pytest.mark.parametrize(
    "since",
    [
        lambda: Submission.objects.update(sent_at=timezone.now() - timedelta(minutes=11)),
        lambda: ApiToken.objects.update(revoked_at=timezone.now()),
        lambda: ApiToken.objects.all().delete(),
    ],
    ids=["late", "revoked", "deleted"],
)
def test_a_repeat_that_may_not_show_the_token_makes_none(staff, form, since):
    secret = secret_from(staff, form)
    since()
    before = list(ApiToken.objects.values())
    again = send(staff, form, name="Finance")
    assert "has made the token “Finance” already" in text_of(again)
    assert secret not in again.text
    assert list(ApiToken.objects.values()) == before


def test_repeats_that_race_make_one_token(transactional_db, staff, form):
    barrier, data = Barrier(4), fields_of(form) | {"name": "Finance"}

    def click(_):
        browser = Client()
        browser.cookies.update(staff.cookies)
        try:
            barrier.wait(30)
            return browser.post(url("apitoken_add"), data).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(click, range(4))) == [200] * 4
    assert ApiToken.objects.count() == 1


def test_a_repeat_rotates_the_key_once(staff):
    staff.get(url("signingkey_changelist"))
    question = staff.get(url("signingkey_rotate"))
    answers = [text_of(send(staff, question)) for _click in range(2)]
    new, _old = SigningKey.objects.all()
    assert all(f"Now signing with {new}." in answer for answer in answers)
    assert len(history()) == 1
    send(staff, staff.get(url("signingkey_rotate")))
    assert SigningKey.objects.count() == 3


def test_few_submissions_are_kept_and_not_for_good(staff, form, monkeypatch):
    monkeypatch.setattr(submissions, "MAX_PER_USER", 4)
    secret_from(staff_with("add_apitoken", "view_receipt"), form)
    # Each form leaves two rows: one for its answer, and one for its secret.
    secrets = [secret_from(staff, form, name=name) for name in "abc"]
    assert Submission.objects.count() == 2 + 4
    assert secret_from(staff, form, name="c") == secrets[-1]
    Submission.objects.update(sent_at=timezone.now() - timedelta(days=31))
    secret_from(staff, form, name="d")
    assert Submission.objects.count() == 2
