"""A form is carried out once, however often the browser sends it."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier, Event, get_ident
from time import sleep

import pytest
from django.contrib.messages import get_messages
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, connections
from django.test import Client
from django.utils import timezone
from django.utils.html import strip_tags

from terms_exchange import submissions
from terms_exchange.admin.operators import OperatorAdmin
from terms_exchange.models import ApiToken, Crawler, Operator, SigningKey, Submission
from terms_exchange.protocol.keys import PrivateKey
from tests.support.servers import PATIENCE

from .staff import MARKUP, history, send, staff_with, text_of, url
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


@pytest.mark.parametrize("is_atomic", [False, True])
def test_repeats_that_race_make_one_token(transactional_db, staff, form, monkeypatch, is_atomic):
    monkeypatch.setitem(connections.settings["default"], "ATOMIC_REQUESTS", is_atomic)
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


@pytest.fixture
def manager():
    return staff_with("change_operator", "add_crawler", "change_crawler", "delete_crawler")


@pytest.fixture
def approval(manager):
    operator = Operator.objects.create(url="https://bot.example")
    return manager.get(url("operator_approve", operator.pk))


def said(response):
    return [(each.level_tag, strip_tags(str(each))) for each in response.context["messages"]]


def test_a_repeat_gets_the_first_answer_with_its_markup(manager):
    page = manager.get(url("crawler_add"))
    answers = [send(manager, page, name="NewBot", operator=MARKUP) for _click in range(2)]
    assert said(answers[0]) == said(answers[1]) != []
    assert answers[0].redirect_chain == answers[1].redirect_chain
    assert '/change/">NewBot</a>” was added' in answers[1].text
    assert len(history()) == 1


def test_a_message_that_was_not_shown_yet_is_not_doubled(manager, approval):
    manager.post(approval.wsgi_request.path, fields_of(approval))
    assert said(send(manager, approval)) == [("info", "Approved https://bot.example.")]


@pytest.mark.parametrize("minutes", [0, 2, 11])
def test_a_late_repeat_neither_acts_nor_claims_to(manager, approval, minutes):
    send(manager, approval)
    if minutes:
        Operator.objects.update(standing="revoked")
        Submission.objects.update(sent_at=timezone.now() - timedelta(minutes=minutes))
    else:
        send(manager, manager.get(url("operator_revoke", Operator.objects.get().pk)))
    [(level, text)] = said(send(manager, approval))
    assert (level, Operator.objects.get().standing) == ("warning", "revoked")
    assert "was not carried out again" in text
    assert ("The answer then was: Approved" in text) == (minutes < 10)


def test_a_form_that_was_refused_or_failed_can_be_sent_again(manager, monkeypatch):
    page, taken = manager.get(url("crawler_add")), Crawler.objects.create(name="NewBot")
    assert "already in the list" in text_of(send(manager, page, name="NewBot"))
    taken.delete()
    with monkeypatch.context() as patch:
        patch.setattr(Crawler, "save", lambda *args, **kwargs: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            send(manager, page, name="NewBot")
    assert "was added" in text_of(send(manager, page, name="NewBot"))


def test_another_button_or_file_is_no_repeat(manager, approval):
    page = manager.get(url("operator_change", Operator.objects.get().pk))
    for button in ("approve", "revoke"):
        send(manager, page, _then=button)
    assert Operator.objects.get().standing == "revoked"
    pinned, other = (json.dumps(PrivateKey.generate().public_jwks()).encode() for _ in range(2))
    send(manager, page, keys_file=SimpleUploadedFile("keys.json", pinned))
    assert Operator.objects.get().pinned_keys == json.loads(pinned)
    clash = send(manager, page, keys_file=SimpleUploadedFile("keys.json", other))
    assert "Someone else has changed" in text_of(clash)


def test_repeats_wait_for_the_first(transactional_db, manager, approval, monkeypatch):
    repeats, waiting, all_are_waiting = 3, set(), Event()
    decide = OperatorAdmin._decide

    def pause(seconds):
        waiting.add(get_ident())
        if len(waiting) == repeats:
            all_are_waiting.set()
        sleep(seconds)

    def decide_slowly(*args):
        assert all_are_waiting.wait(PATIENCE)
        return decide(*args)

    def click(_):
        browser = Client()
        browser.cookies.update(manager.cookies)
        try:
            answer = browser.post(approval.wsgi_request.path, fields_of(approval))
            return [str(each) for each in get_messages(answer.wsgi_request)]
        finally:
            connection.close()

    monkeypatch.setattr(submissions, "sleep", pause)
    monkeypatch.setattr(submissions, "WAIT_SECONDS", PATIENCE)
    monkeypatch.setattr(OperatorAdmin, "_decide", decide_slowly)
    with ThreadPoolExecutor(1 + repeats) as pool:
        answers = list(pool.map(click, range(1 + repeats)))
    assert answers == [["Approved https://bot.example."]] * (1 + repeats)
    assert len(history()) == 1


def test_a_repeat_of_a_form_whose_worker_died_claims_nothing(manager, approval, monkeypatch):
    send(manager, approval)
    Submission.objects.update(state="running", result="")
    monkeypatch.setattr(submissions, "WAIT_SECONDS", 0)
    [(level, text)] = said(send(manager, approval))
    assert level == "warning"
    assert "has not finished" in text
