"""An operator opening and reading its own account, and asking to top it up."""

import json
from base64 import b64encode
from datetime import timedelta
from hashlib import sha256, sha512
from time import time

import pytest
from asgiref.sync import async_to_sync
from django.core.exceptions import ImproperlyConfigured
from django.db.models import F
from django.http import JsonResponse
from django.test import AsyncClient, Client, RequestFactory

from terms_exchange.contrib.billing import journal, sign_ups, top_ups
from terms_exchange.contrib.billing.models import Acceptance, Account
from terms_exchange.ledger.signing import active_key
from terms_exchange.models import Generation, Operator, sql
from terms_exchange.payments.contract import Step
from terms_exchange.protocol.botauth import sign_request
from terms_exchange.protocol.components import Message
from terms_exchange.protocol.content_digest import content_digest
from terms_exchange.protocol.encoding import unb64
from terms_exchange.protocol.keys import KeySet, PrivateKey, key_that_signed
from terms_exchange.publishing import licences
from terms_exchange.publishing.publisher import default_origin, publish
from terms_exchange.runtime import worker
from terms_exchange.testing import publish_terms, receipt_of
from tests.admin.staff import send, staff_with, text_of
from tests.conftest import TERMS_FILE

from .conftest import BID, OPERATOR, manage, set_account, top_up

ACCOUNT = "/terms/api/account/"
EMAIL = "buyer@crawler.example"
KEY = PrivateKey.generate()


@pytest.fixture(autouse=True)
def _anyone_can_sign(terms, monkeypatch):
    """Each stranger's directory lists KEY. tests/billing/test_buyer.py fetches a real one."""
    found = [KEY.public]
    monkeypatch.setattr("terms_exchange.gate.authenticate.find_keys", lambda *a, **k: found)


def signed(method, path, operator=OPERATOR, headers=None):
    message = Message.for_url(method, "http://testserver" + path, headers or {})
    return (headers or {}) | sign_request(message, KEY, operator, now=time())


def get(path=ACCOUNT, operator=OPERATOR, headers=None):
    return Client().get(path, headers=signed("GET", path, operator, headers))


def post(body, headers):
    return Client().post(ACCOUNT, body, "application/json", headers=headers)


def sign_up(operator=OPERATOR, **fields):
    body = json.dumps({"licence": None, "email": EMAIL} | fields).encode()
    return post(body, signed("POST", ACCOUNT, operator, {"Content-Digest": content_digest(body)}))


def buy(operator=OPERATOR, headers=BID):
    return get("/news/a", operator, {"Access-Intent": 'purpose="train-ai", use="full"', **headers})


def outcome(response):
    return response.status_code, response.json().get("code")


def fund(operator=OPERATOR, micros=5000, reference=None):
    options = {"kind": journal.Kind.TOP_UP, "source": "card", "reference": reference or operator}
    assert journal.record(operator, micros, "USD", **options)


def set_licence(text):
    origin = default_origin()
    publish(origin, lambda: licences.set_licence(origin, text))
    return sha256(text.encode()).hexdigest()


def test_signing_up_confers_nothing_and_reloads_no_worker(notices):
    assert outcome(get()) == (404, "no-account")
    # The site's first receipt makes its key, which is an edit.
    active_key()
    generation = Generation.current()
    opened = sign_up()
    assert opened.status_code == 201
    expected = {"operator": OPERATOR, "currency": "USD", "balance": "0", "credit_limit": "0"}
    assert expected.items() <= opened.json().items()
    assert get().json() == opened.json()
    assert outcome(buy()) == (402, "credit-exhausted")
    assert notices == [("sign-up", OPERATOR)]

    fund()
    assert receipt_of(buy())["payment"]["method"] == "prepaid"
    assert get().json()["balance"] == "0.003"
    assert Generation.current() == generation
    search = {"Access-Intent": 'purpose="search", use="reference"'}
    assert outcome(get("/members/a", headers=search)) == (403, "operator-not-approved")
    stranger = Operator.objects.values_list("known", "standing", "purpose").get()
    assert stranger == (False, "new", "")


def test_staff_keep_a_strangers_account_by_saving_it_unchanged():
    sign_up()
    staff = staff_with("change_account")

    send(staff, staff.get(f"/admin/terms_billing/account/{Account.objects.get().pk}/change/"))

    assert not Account.objects.get().is_provisional


def test_staff_lift_a_strangers_limits_only_by_giving_it_credit():
    sign_up()
    top_up("1")
    set_account("--suspended")
    assert not Operator.objects.filter(known=True).exists()
    set_account("--credit-limit=1")
    assert Operator.objects.get().known


def test_the_account_outlasts_its_operators_row():
    sign_up()
    fund()
    sql.delete(Operator.objects.all())
    assert buy().status_code == 200


def test_signing_up_again_changes_nothing(notices):
    set_account("--currency=EUR", "--credit-limit=5", "--suspended", "--email=ap@crawler.example")
    before = Account.objects.values().get()
    assert sign_up(currency="USD").status_code == 200
    assert (Account.objects.values().get(), notices) == (before, [])


def test_a_revoked_operator_cannot_sign_up():
    manage("terms_trust", "operator", OPERATOR, "--revoke")
    assert outcome(sign_up()) == (403, "operator-revoked")
    assert not Account.objects.exists()


def test_staff_turn_sign_ups_off():
    sign_up()
    assert manage("terms_prepaid", "sign-ups", "off") == "Sign-ups are off.\n"
    assert outcome(sign_up("https://late.example")) == (403, "sign-ups-closed")
    assert "open a prepaid" not in buy("https://late.example", {}).json()["detail"]
    assert sign_up().status_code == 200
    manage("terms_prepaid", "sign-ups", "on")
    assert sign_up("https://late.example").status_code == 201


def test_only_a_signature_opens_or_reads_one(admin_client):
    assert outcome(admin_client.get(ACCOUNT)) == (401, "signature-missing")
    body = json.dumps({"email": EMAIL}).encode()
    headers = signed("POST", ACCOUNT, headers={"Content-Digest": content_digest(body)})
    assert [outcome(post(body, headers)) for _ in range(2)] == [(201, None), (401, "replayed")]


BODY = json.dumps({"licence": None, "email": EMAIL}).encode()
SHA_512 = f"sha-512=:{b64encode(sha512(BODY).digest()).decode()}:"


@pytest.mark.parametrize(
    ("covered", "added", "expected"),
    [
        (SHA_512, None, (201, None)),
        (None, None, (401, "signature-incomplete")),
        (None, content_digest(BODY), (401, "signature-incomplete")),
        (content_digest(b"{}"), None, (401, "signature-invalid")),
        (content_digest(b"{}"), content_digest(BODY), (401, "signature-invalid")),
        (f"{SHA_512}, {content_digest(b'{}')}", None, (401, "signature-invalid")),
        ("md5=:AAAA:", None, (400, "malformed")),
        ("sha-256=(1 2)", None, (401, "signature-invalid")),
        ("???", None, (400, "malformed")),
    ],
)
def test_the_body_must_be_tied_to_the_signature(covered, added, expected):
    headers = signed("POST", ACCOUNT, headers=covered and {"Content-Digest": covered})
    assert outcome(post(BODY, headers | ({"Content-Digest": added} if added else {}))) == expected
    assert Account.objects.exists() == (expected[0] == 201)


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        (b"{}", 400, "email: It is needed"),
        (b"[", 400, "not valid JSON"),
        (b'{"email": "a@b.example\\nBcc: c@d.example"}', 400, "valid email"),
        (b'{"email": "a@b.example", "currency": "EUR"}', 400, "the prices use: USD"),
        (b'{"email": "a@b.example", "currency": "dollars"}', 400, "not an ISO 4217"),
        (b'{"email": "a@b.example", "credit_limit": 5}', 400, "credit_limit: Unknown"),
        (b'{"email": "a@b.example", "licence": "x"}', 409, "no licence to accept"),
        (BODY.decode().encode("utf-16-le"), 400, "must be UTF-8"),
        (BODY + b" " * 9000, 413, "8192 bytes"),
    ],
    ids=range(9),
)
def test_a_wrong_body_is_named(body, status, said):
    response = post(body, signed("POST", ACCOUNT, headers={"Content-Digest": content_digest(body)}))
    assert (response.status_code, Account.objects.count()) == (status, 0)
    assert said in response.json()["detail"]


def test_the_currency_is_one_that_a_price_uses():
    publish_terms("Version: 1\nPath: /\nPurpose: search allow")
    assert outcome(sign_up()) == (409, "nothing-for-sale")
    publish_terms(TERMS_FILE.read_text().replace("0.01 USD", "0.01 EUR"))
    assert "EUR, USD" in sign_up().json()["detail"]
    assert sign_up(currency="eur").json()["currency"] == "EUR"


def test_each_licence_is_accepted_by_its_id_with_evidence():
    first = set_licence("First.\n")
    for wrong in None, "0" * 64:
        refused = sign_up(licence=wrong)
        assert outcome(refused) == (409, "licence-not-accepted")
        assert refused.json()["licence"] == first
        assert f"http://testserver/terms/licensing/{first}/ " in refused.json()["detail"]
    assert not Account.objects.exists()
    assert [sign_up(licence=first).status_code for _ in range(2)] == [201, 200]

    second = set_licence("Second.\n")
    assert sign_up(licence=first).json()["licence"] == get().json()["licence"] == second
    assert sign_up(licence=second).json()["accepted_licences"] == [first, second]
    page = f"/admin/terms_billing/account/{Account.objects.get().pk}/"
    assert staff_with().get(page + "evidence/").status_code == 403
    staff = staff_with("view_account")
    assert second in text_of(staff.get(page + "change/"))
    evidence = staff.get(page + "evidence/").json()["acceptances"]
    assert [json.loads(kept["body"])["licence"] for kept in evidence] == [first, second]
    for kept in evidence:
        keys = KeySet.from_json({"keys": [kept["key"]]}).find(KEY.public.thumbprint)
        assert key_that_signed(keys, unb64(kept["signature"]), kept["base"].encode(), None)
        assert f'"content-digest": {content_digest(kept["body"].encode())}\n' in kept["base"]


def test_strangers_sign_ups_are_capped_by_day_and_by_domain(monkeypatch):
    monkeypatch.setattr(sign_ups, "MAX_A_DAY_FROM_A_DOMAIN", 2)
    monkeypatch.setattr(sign_ups, "MAX_A_DAY", 4)

    def statuses(*hosts):
        return [sign_up(f"https://{host}").status_code for host in hosts]

    assert statuses("a.one.co.uk", "one.co.uk/b", "c.d.one.co.uk:8443") == [201, 201, 429]
    assert statuses("two.co.uk", "three.example", "four.example") == [201, 201, 429]
    assert 86_000 < int(sign_up()["Retry-After"]) <= 86_400
    manage("terms_trust", "operator", "https://known.example", "--approve")
    fund("https://two.co.uk")
    assert statuses("known.example", "four.example", "five.example") == [201, 201, 429]
    Account.objects.update(signed_up_at=F("signed_up_at") - timedelta(days=1))
    assert statuses("five.example", "e.one.co.uk") == [201, 201]


def test_the_oldest_account_that_was_never_funded_makes_room(monkeypatch):
    monkeypatch.setattr(sign_ups, "MAX_PROVISIONAL", 2)
    licence = set_licence("Terms.\n")
    funded, edited, oldest, *newer = [f"https://{name}.example" for name in "abcde"]
    for operator in funded, edited, oldest, *newer:
        assert sign_up(operator, licence=licence).status_code == 201
        if operator == funded:
            fund(funded)
        if operator == edited:
            set_account("--suspended", operator=edited)
    for model in Account, Acceptance:
        assert {each.operator for each in model.objects.all()} == {funded, edited, *newer}
    fund(oldest)
    assert buy(oldest).status_code == 200


def test_an_operator_pages_through_its_own_journal_alone():
    other = "https://other.example"
    for operator in OPERATOR, other:
        sign_up(operator)
        fund(operator)
        buy(operator)
    set_account("--refund=0.001", "--reference=R-1", "--note=Difficult customer")
    first = get(ACCOUNT + "journal/?limit=2").json()
    last = get(first["next"].removeprefix("http://testserver"))
    entries = first["results"] + last.json()["results"]
    assert [(each["kind"], each["amount"]) for each in entries] == [
        ("top-up", "0.005"),
        ("purchase", "-0.002"),
        ("refund", "-0.001"),
    ]
    assert (last.json()["next"], last.json()["resume_after"]) == (None, entries[-1]["id"])
    assert "Difficult" not in last.text
    assert outcome(get(f"{ACCOUNT}journal/?operator={other}")) == (400, "invalid")

    set_account("--currency=EUR")
    assert get().json()["other_balances"] == [{"amount": "0.002", "currency": "USD"}]
    assert get(ACCOUNT + "journal/").json()["results"] == []
    assert get(ACCOUNT + "journal/?currency=USD").json()["results"] == entries


class ByPost(top_ups.TopUpView):
    way = "post"

    def uses_nonce(self):
        return "Cheque" in self.http_request.headers

    def post(self, request, amount):
        return JsonResponse({"asked": str(self.amount)})


@pytest.fixture
def by_post(monkeypatch):
    monkeypatch.setattr(top_ups, "_ways", {})
    way = top_ups.Way(
        name="post",
        path="account/by-post/AMOUNT/",
        takes=lambda currency: currency == "USD",
        steps=lambda example: [Step("Post a cheque.")],
    )
    top_ups.register(way)

    def ask(amount, headers=None):
        path = f"{ACCOUNT}by-post/5/"
        worker.current().prepare()
        request = RequestFactory().post(path, headers=headers or signed("POST", path))
        response = ByPost.as_view()(request, amount=amount)
        answer = json.loads(response.content)
        return answer.get("asked") or answer["code"]

    return ask


def test_a_top_up_needs_a_usable_account_and_an_amount_within_limits(by_post):
    assert by_post("5") == "no-account"
    sign_up()
    assert [by_post(each) for each in ("0.01", "1000000")] == ["0.01 USD", "1000000 USD"]
    assert {by_post(each) for each in ("0.009", "1000001", "-1", "1e3", "9" * 5000)} == {"invalid"}
    set_account("--currency=EUR")
    assert by_post("5") == "currency-not-taken"
    set_account("--suspended")
    assert by_post("5") == "account-suspended"
    manage("terms_trust", "operator", OPERATOR, "--revoke")
    assert by_post("5") == "operator-revoked"


def test_a_top_up_can_keep_its_nonce_until_it_pays(by_post):
    sign_up()
    headers = signed("POST", f"{ACCOUNT}by-post/5/")
    paying = headers | {"Cheque": "1"}
    assert [by_post("5", each) for each in (headers, paying, paying)] == [
        "5 USD",
        "5 USD",
        "replayed",
    ]


def test_the_ways_to_top_up_are_named_wherever_a_buyer_looks(by_post):
    url = f"http://testserver{ACCOUNT}by-post/AMOUNT/"
    advice = buy(headers={}).json()["detail"]
    assert f"signed POST to http://testserver{ACCOUNT}." in advice
    assert url in advice
    assert sign_up().json()["top_up"] == [{"name": "post", "url": url}]
    assert "account/by-post/AMOUNT/" in buy().json()["detail"]
    set_account("--currency=EUR")
    assert get().json()["top_up"] == []


def test_a_way_needs_a_place_for_the_amount():
    with pytest.raises(ImproperlyConfigured, match="AMOUNT"):
        top_ups.register(top_ups.Way(name="x", path="account/x/", takes=bool, steps=list))


def test_a_new_account_buys_at_once_under_asgi():
    sign_up()
    fund()
    headers = {"Access-Intent": 'purpose="train-ai", use="full"', **BID}
    response = async_to_sync(AsyncClient().get)(
        "/news/a", headers=signed("GET", "/news/a", headers=headers)
    )
    assert receipt_of(response)["payment"]["method"] == "prepaid"
