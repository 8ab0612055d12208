"""Each refusal code, under WSGI and ASGI."""

import time

import pytest
from django.db import OperationalError
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from terms_exchange.gate import visit
from terms_exchange.models import Nonce, Operator, PendingReceipt, VoucherUse, sql
from terms_exchange.protocol import jws, tokens
from terms_exchange.protocol.botauth import sign_request
from terms_exchange.protocol.components import Message
from terms_exchange.protocol.encoding import b64
from terms_exchange.protocol.keys import PrivateKey
from terms_exchange.runtime import worker
from terms_exchange.testing import Crawler
from tests.site import views
from tests.site.views import STORY

from .assertions import refusal

INTENT = {"Access-Intent": 'purpose="search", use="reference"'}


def signed(key, operator="https://crawler.example", age=0, **options):
    message = Message.for_url("GET", "http://testserver/news/a", INTENT)
    return INTENT | sign_request(message, key, operator, now=time.time() - age, **options)


@pytest.fixture
def one_minute(monkeypatch):
    """Keep a test inside one rate window."""
    now = time.time()
    monkeypatch.setattr(visit, "time", lambda: now)


@pytest.mark.parametrize(
    "intent", ['purpose="spam"', 'purpose="search", use="all"', "purpose=(", ""]
)
def test_malformed(ask, intent):
    assert refusal(ask("/news/a", headers={"Access-Intent": intent})) == (400, "malformed")


def test_an_oversized_header_is_malformed(send, crawler):
    headers = signed(crawler.key) | {"Signature-Input": "a" * 9000}
    assert refusal(send("/news/a", headers)) == (400, "malformed")


def test_signature_missing(send, terms):
    response = send("/news/a", INTENT)
    assert refusal(response) == (401, "signature-missing")
    assert response.json()["terms"] == terms.terms_id
    assert response["Accept-Signature"] == (
        'sig1=("@method" "@authority" "@path" "signature-agent";key="sig1" "access-intent")'
        ';created;expires;tag="web-bot-auth"'
    )


def test_signature_incomplete(send, crawler):
    uncovered = signed(crawler.key) | {"Access-Payment": crawler.voucher("1")}
    assert refusal(send("/news/a", uncovered)) == (401, "signature-incomplete")
    too_long = signed(crawler.key, lifetime=301)
    assert refusal(send("/news/a", too_long)) == (401, "signature-incomplete")


@pytest.mark.parametrize("age", [62, -30])
def test_signature_expired(send, crawler, age):
    assert refusal(send("/news/a", signed(crawler.key, age=age))) == (401, "signature-expired")


def test_key_unknown_even_if_another_operator_has_the_key(send, crawler):
    other = Crawler("https://other.example")
    assert refusal(send("/news/a", signed(other.key))) == (401, "key-unknown")


@pytest.mark.parametrize(
    ("path", "method", "changes"),
    [
        ("/news/b", "GET", {}),
        ("/news/a", "POST", {}),
        ("/news/a", "GET", {"Host": "elsewhere.example"}),
        ("/news/a", "GET", {"Access-Intent": 'purpose="research"'}),
    ],
)
def test_signature_invalid_and_the_nonce_is_not_burnt(send, crawler, path, method, changes):
    headers = signed(crawler.key)
    assert refusal(send(path, headers | changes, method)) == (401, "signature-invalid")
    assert send("/news/a", headers).status_code == 200


def test_replayed(send, crawler):
    headers = signed(crawler.key)
    assert send("/news/a", headers).status_code == 200
    assert refusal(send("/news/a", headers)) == (401, "replayed")


def test_payment_required(ask):
    response = ask("/news/a", "train-ai")
    assert refusal(response) == (402, "payment-required")
    assert response["crawler-price"] == "USD 0.002"
    problem = response.json()
    assert problem["price"] == {"amount": "0.002", "currency": "USD"}
    assert problem["payment"][0] == {"method": "voucher", "url": problem["contact"]}


def altered(crawler, token, typ, key=None, **changes):
    claims = jws.read(token, typ).claims | changes
    return jws.sign(claims, typ, key or crawler.issuer.key)


BAD_TOKENS = [
    {"iss": "https://unregistered.example"},
    {"aud": "https://elsewhere.example"},
    {"act": {"sub": "https://other.example"}},
    {"exp": 1},
    {"iat": 2**40},
    {"key": PrivateKey.generate()},
]


@pytest.mark.parametrize("changes", [*BAD_TOKENS, {"amount": 0.002}, {"jti": "a\0"}])
def test_payment_invalid(buy, crawler, changes):
    voucher = altered(crawler, crawler.voucher("0.002"), tokens.VOUCHER_TYPE, **changes)
    assert refusal(buy("a", voucher)) == (402, "payment-invalid")


def test_a_delegation_is_no_voucher(buy, crawler):
    assert refusal(buy("a", crawler.delegation("x"))) == (402, "payment-invalid")


@pytest.mark.parametrize("value", [("0.001999", "USD"), ("5", "EUR")])
def test_payment_insufficient(buy, crawler, value):
    assert refusal(buy("a", crawler.voucher(*value))) == (402, "payment-insufficient")


def test_voucher_spent(buy, crawler):
    voucher = crawler.voucher("0.002")
    assert buy("a", voucher).status_code == 200
    assert refusal(buy("b", voucher)) == (402, "voucher-spent")


def test_signature_required(send, terms):
    assert refusal(send("/members/a")) == (403, "signature-required")


def test_unsigned_denied(send, terms):
    assert refusal(send("/private/a")) == (403, "unsigned-denied")


@pytest.mark.parametrize("purpose", ["train-ai", "archive"])
def test_purpose_denied_or_unlisted(ask, purpose):
    assert refusal(ask("/members/a", purpose)) == (403, "purpose-denied")


def test_use_exceeded(ask):
    assert refusal(ask("/news/a", use="full")) == (403, "use-exceeded")


def test_operator_revoked_even_by_a_bulk_update(ask):
    assert ask("/news/a").status_code == 200
    Operator.objects.update(standing="revoked")
    assert refusal(ask("/news/a")) == (403, "operator-revoked")


def test_operator_not_approved(ask):
    assert ask("/members/a").status_code == 200
    Operator.objects.update(standing="new")
    assert refusal(ask("/members/a")) == (403, "operator-not-approved")


def test_delegation_required(ask):
    assert refusal(ask("/members/a", "agent")) == (403, "delegation-required")


@pytest.mark.parametrize("changes", [*BAD_TOKENS, {"scope": "read:other"}, {"sub": None}])
def test_delegation_invalid(ask, crawler, changes):
    token = altered(crawler, crawler.delegation("read:members"), tokens.DELEGATION_TYPE, **changes)
    assert refusal(ask("/members/a", "agent", delegation=token)) == (403, "delegation-invalid")


def test_a_delegation_is_checked_where_none_is_needed(ask):
    assert refusal(ask("/news/a", delegation="junk")) == (403, "delegation-invalid")


def test_the_terms_refuse_before_a_delegation_is_looked_up(ask, crawler, monkeypatch):
    def look_up(*arguments, **options):
        raise OperationalError

    monkeypatch.setattr("terms_exchange.gate.tokens.find_keys", look_up)
    response = ask("/members/a", "train-ai", delegation=crawler.delegation("read:members"))
    assert refusal(response) == (403, "purpose-denied")


@pytest.mark.parametrize("accept", ["application/json", "text/html"])
def test_a_token_is_refused_whatever_its_header_spells(ask, accept):
    token = b64(rb'{"alg": "EdDSA", "crit": ["\ud800"]}') + ".e30.AA"
    response = ask("/news/a", delegation=token, headers={"Accept": accept})
    assert response.status_code == 403
    assert b"delegation-invalid" in response.content


def test_a_delegation_that_passed_fails_once_its_issuer_has_other_keys(ask, crawler):
    token = crawler.delegation("read:members")
    assert ask("/news/a", delegation=token).status_code == 200
    crawler.key = Crawler().key
    assert refusal(ask("/news/a", delegation=token)) == (403, "delegation-invalid")


@pytest.mark.usefixtures("one_minute")
def test_rate_limited_by_the_default_or_the_operators_own_limit(ask, settings):
    settings.TERMS_EXCHANGE = {"RATE_LIMIT": 2}
    assert [ask("/news/a").status_code for _ in range(2)] == [200, 200]
    assert refusal(ask("/news/a")) == (429, "rate-limited")
    Operator.objects.update(rate_limit=4)
    assert [ask("/news/a").status_code for _ in range(2)] == [200, 429]


@pytest.mark.usefixtures("one_minute")
def test_strangers_share_a_budget_of_free_receipts(send, crawler, directory, monkeypatch):
    monkeypatch.setattr("terms_exchange.gate.strangers.DAILY_RECEIPTS", 2)
    key = PrivateKey.generate()
    first, second, third = (signed(key, directory.publish(key, path=f"/{n}")) for n in range(3))
    assert send("/news/a", first).status_code == send("/news/a", second).status_code == 200
    assert refusal(send("/news/a", third)) == (429, "rate-limited")
    assert send("/news/a", signed(crawler.key)).status_code == 200


def test_directory_unavailable(send, terms, directory):
    response = send("/news/a", signed(PrivateKey.generate(), directory.url))
    assert refusal(response) == (503, "directory-unavailable")
    assert "404" in response.json()["detail"]
    assert not Operator.objects.exists()


@pytest.mark.parametrize("table", [Nonce, VoucherUse, PendingReceipt])
def test_store_unavailable_withholds_the_body_and_spends_nothing(
    buy, crawler, monkeypatch, table, mailoutbox, settings
):
    settings.ADMINS = [("Ops", "ops@news.example")]
    owner, name = sql, "insert" if table is PendingReceipt else "insert_if_absent"
    insert = getattr(owner, name)

    def fail(model, *args, **kwargs):
        if model is table:
            raise OperationalError("disk full")
        return insert(model, *args, **kwargs)

    voucher = crawler.voucher("0.002")
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, fail)
        assert refusal(buy("a", voucher)) == (503, "store-unavailable")
    assert not mailoutbox
    assert buy("a", voucher).content == STORY


def test_a_browser_gets_a_page_on_which_strangers_text_stays_text(send, crawler):
    headers = signed(crawler.key) | {"Accept": "text/html,*/*;q=0.8"}
    headers["Signature-Agent"] = 'sig1="<script>alert(1)</script>"'
    response = send("/news/a", headers)
    assert (response.status_code, response["Content-Type"]) == (400, "text/html; charset=utf-8")
    assert "&lt;script&gt;" in response.text
    assert "<script>" not in response.text


HEADERS = [
    *("Access-Intent", "Access-Delegation", "Access-Payment"),
    *("Signature", "Signature-Input", "Accept"),
]
JUNK = st.text(st.characters(max_codepoint=255), max_size=20) | st.sampled_from(
    [";q=x", ";a*=x''%ff", '"', ";sf", ';key="a"', ";bs", "@99999999999999", '%"%ff"', ", sig1"]
)


@settings(
    max_examples=120,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(name=st.sampled_from(HEADERS), junk=JUNK, at=st.integers(0, 400), cut=st.integers(0, 5))
def test_junk_in_any_header_is_never_a_500(send, crawler, name, junk, at, cut):
    def damage(value):
        place = at % (len(value) + 1)
        return value[:place] + junk + value[place + cut :]

    tokens = {"delegation": crawler.delegation("read:members"), "voucher": crawler.voucher("1")}
    option = {"Access-Delegation": "delegation", "Access-Payment": "voucher"}.get(name)
    is_signable = option and junk.isascii() and junk.isprintable()
    if is_signable:
        tokens[option] = damage(tokens[option])
    headers = crawler.headers("/members/a", purpose="agent", use="reference", **tokens)
    headers["Accept"] = "text/html;level=1"
    if name == "Accept":
        del headers["Signature"]
    if not is_signable:
        headers[name] = damage(headers[name])
    before = PendingReceipt.objects.count()
    status = send("/members/a", headers).status_code
    assert status in (200, 400, 401, 402, 403)
    assert PendingReceipt.objects.count() - before == (status == 200)


@pytest.mark.parametrize(("count", "length"), [(50, 200), (200, 1)])
def test_header_names_past_the_limit_are_refused(send, crawler, count, length):
    padding = {f"Access-{number}-{'x' * length}": "1" for number in range(count)}
    response = send("/news/a", signed(crawler.key) | padding)
    assert refusal(response) == (400, "malformed")
    assert "8192 bytes in all" in response.json()["detail"]
    assert send("/news/a", {"Signature-Agent": '"https://bot.example"'} | padding).content == STORY


@pytest.mark.usefixtures("one_minute")
def test_what_strangers_can_store_is_bounded_in_bytes(send, crawler, directory, monkeypatch):
    monkeypatch.setattr("terms_exchange.gate.strangers.DAILY_RECEIPTS", 4)
    key = PrivateKey.generate()
    stranger = directory.publish(key)

    def padded(size, key=key, operator=stranger):
        headers = {"Access-Intent": 'purpose="research"', "Access-Padding": "x" * size}
        message = Message.for_url("GET", "http://testserver/news/a", headers)
        return send("/news/a", headers | sign_request(message, key, operator, now=time.time()))

    assert refusal(padded(8000)) == (400, "malformed")
    assert [padded(2500).status_code for _ in range(3)] == [200, 200, 429]
    assert padded(8000, crawler.key, crawler.operator.url).status_code == 200


@pytest.mark.parametrize("page", ["a", "missing", "redirect"])
@pytest.mark.parametrize("purpose", ["search", "train-ai", "archive"])
def test_whatever_the_answer_a_copy_sent_to_another_worker_is_a_replay(
    send, crawler, page, purpose
):
    path = f"/news/{page}"
    headers = crawler.headers(path, purpose=purpose, use="reference")
    send(path, headers)
    worker.reset()
    assert refusal(send(path, headers)) == (401, "replayed")
    assert PendingReceipt.objects.count() == ((page, purpose) == ("a", "search"))


@pytest.mark.parametrize(("method", "views_run"), [("GET", 2), ("POST", 1)])
def test_copies_run_a_view_once_in_each_worker_and_only_for_a_get(
    send, crawler, monkeypatch, method, views_run
):
    runs = []
    monkeypatch.setitem(views.BEHAVIOURS, "a", lambda r: runs.append(1) or views.story(r))
    headers = crawler.headers("/news/a", purpose="research", method=method)
    statuses = []
    for _ in range(2):
        worker.reset()
        statuses += [send("/news/a", headers, method).status_code for _ in range(3)]
    assert (statuses, len(runs)) == ([200] + [401] * 5, views_run)


@pytest.mark.usefixtures("one_minute")
def test_copies_sent_to_other_workers_use_none_of_the_operators_limit(send, ask, crawler):
    Operator.objects.update(rate_limit=2)
    headers = crawler.headers("/news/a", purpose="research")
    for status in (200, 401, 401, 401):
        worker.reset()
        assert send("/news/a", headers).status_code == status
    assert [ask("/news/a").status_code for _ in range(2)] == [200, 429]
