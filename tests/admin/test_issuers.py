import json

import pytest

from terms_exchange.admin.key_owners import MAX_CHECKED
from terms_exchange.models import Issuer
from terms_exchange.protocol.keys import PrivateKey
from tests.support.directory import answer

from .staff import history, staff_with, text_of, url

pytestmark = pytest.mark.django_db

KEY = PrivateKey.generate()
PASTED = json.dumps(KEY.public_jwks())
KEYS_URL = "https://pay.example/keys"


@pytest.fixture
def manager():
    return staff_with("add_issuer", "change_issuer")


def add(client, **fields):
    data = {"url": "https://pay.example", "kind": "voucher", **fields}
    return client.post(url("issuer_add"), data, follow=True)


def check_all(client):
    data = {"action": "check_keys", "_selected_action": [row.pk for row in Issuer.objects.all()]}
    return text_of(client.post(url("issuer_changelist"), data, follow=True))


def test_a_registered_issuers_vouchers_pay_and_the_history_says_so(manager, crawler):
    def buy():
        return crawler.get("/news/a", purpose="train-ai", voucher=crawler.voucher("1")).status_code

    Issuer.objects.all().delete()
    assert buy() == 402
    issuer = crawler.issuer
    add(manager, url=f"{issuer.url}/", pasted_keys=json.dumps(issuer.key.public_jwks()))
    assert buy() == 200
    pinned = f"Pinned keys: {issuer.key.public.thumbprint}."
    issues = "Issues: Vouchers, which pay for pages."
    assert history() == [f"Added. Address: {issuer.url}. {issues} {pinned}"]


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({}, "Give the address of its keys"),
        ({"keys_url": "http://pay.example/keys"}, "not an https URL"),
        ({"keys_url": KEYS_URL, "pasted_keys": PASTED}, "Pinned keys replace this address"),
        ({"keys_url": KEYS_URL, "url": "pay"}, "not an absolute URL"),
        ({"keys_url": KEYS_URL, "url": "https://taken.example/"}, "already exists"),
    ],
)
def test_bad_input_is_a_form_error(manager, fields, problem):
    Issuer.objects.create(url="https://taken.example", kind="voucher", keys_url=KEYS_URL)
    assert problem in text_of(add(manager, **fields))
    assert Issuer.objects.count() == 1


def test_unpinning_needs_an_address_and_the_kind_stays(manager):
    add(manager, kind="delegation", pasted_keys=PASTED)
    change = url("issuer_change", Issuer.objects.get().pk)
    refused = text_of(manager.post(change, {"unpin": "on"}))
    assert "Give the address of its keys" in refused
    assert "Unpin the keys" in refused
    manager.post(change, {"unpin": "on", "keys_url": KEYS_URL, "kind": "voucher"})
    row = Issuer.objects.values_list("kind", "keys_url", "pinned_keys").get()
    assert row == ("delegation", KEYS_URL, None)


def test_checking_keys_says_what_each_issuer_answered(manager, directory):
    directory.publish(KEY, path="/good")
    directory.routes["/empty"] = answer({"keys": []})
    for name in ("good", "empty", "gone"):
        add(manager, url=f"https://{name}.example", keys_url=f"{directory.url}/{name}")
    add(manager, pasted_keys=PASTED)
    assert not directory.hits
    text = check_all(manager)
    assert f"Found 1 key at {directory.url}/good" in text
    assert f"no usable key at {directory.url}/empty" in text
    assert "/gone could not be read: it answered 404" in text
    assert "https://pay.example are pinned" in text


def test_a_failed_check_keeps_the_keys(manager, directory):
    add(manager, keys_url=directory.publish(KEY, path="/keys"))
    check = url("issuer_check_keys", Issuer.objects.get().pk)
    assert manager.get(check).url == url("issuer_changelist")
    manager.post(check)
    directory.routes.clear()
    text = text_of(manager.post(check, follow=True))
    assert "failed: it answered 404" in text
    assert KEY.public.thumbprint in text


def test_too_many_are_not_checked(manager, directory):
    for number in range(MAX_CHECKED + 1):
        Issuer.objects.create(
            url=f"https://{number}.example", keys_url=directory.url, kind="voucher"
        )
    assert "Nothing was checked" in check_all(manager)
    assert not directory.hits
