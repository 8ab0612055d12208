"""A JWK's `nbf` and `exp`, wherever the key comes from."""

import json
from time import time

import pytest

from terms_exchange.audit.entries import ANYONE, Trust
from terms_exchange.audit.log import verify_log
from terms_exchange.discovery.keyring import Keyring
from terms_exchange.discovery.pinning import keys_to_pin
from terms_exchange.ledger.export import json_lines
from terms_exchange.ledger.log import seal
from terms_exchange.ledger.selection import Selection
from terms_exchange.ledger.signing import public_keys
from terms_exchange.models import Issuer, LogHead, Operator
from terms_exchange.protocol.keys import KeySet, PrivateKey
from terms_exchange.protocol.urls import DIRECTORY_PATH
from terms_exchange.testing import Crawler
from tests.support.directory import answer

from .assertions import refusal

HOUR = 3600
NOW = 1_800_000_000
KEY = PrivateKey.generate()


def jwks(key, **times):
    return {"keys": [key.public.jwk | times]}


def pin(owners, key, **times):
    owners.update(pinned_keys=jwks(key, **times))


@pytest.mark.parametrize("source", ["pinned", "fetched"])
@pytest.mark.parametrize("unit", [1, 1000], ids=["seconds", "milliseconds"])
@pytest.mark.parametrize(
    ("nbf", "exp", "code"),
    [
        (-HOUR, HOUR, None),
        (5, HOUR, None),
        (-HOUR, 0, "key-unknown"),
        (HOUR, 2 * HOUR, "key-unknown"),
    ],
)
def test_an_operators_key_signs_between_its_times(terms, directory, source, unit, nbf, exp, code):
    crawler = Crawler(directory.url)
    published = jwks(crawler.key, nbf=(int(time()) + nbf) * unit, exp=(int(time()) + exp) * unit)
    directory.routes[DIRECTORY_PATH] = answer(published)
    Operator.objects.update(pinned_keys=published if source == "pinned" else None)

    response = crawler.get("/news/story", purpose="search", use="reference")

    assert (None if "Access-Receipt" in response else refusal(response)[1]) == code


def test_an_issuers_expired_key_signs_no_voucher(crawler):
    pin(Issuer.objects, crawler.issuer.key, exp=time() - 1)

    response = crawler.get("/news/story", purpose="train-ai", voucher=crawler.voucher("0.002"))

    assert refusal(response) == (402, "payment-invalid")


def test_a_remembered_delegation_ends_with_its_issuers_key(crawler):
    ask = {"purpose": "agent", "use": "reference", "delegation": crawler.delegation("read:members")}
    assert refusal(crawler.get("/members/story", **ask))[1] == "payment-required"

    pin(Issuer.objects, crawler.issuer.key, exp=time() - 1)

    assert refusal(crawler.get("/members/story", **ask))[1] == "delegation-invalid"


def test_a_cached_key_ends_for_every_worker_and_a_renewal_is_fetched(db, directory):
    def find(keyring, now):
        return keyring.find(directory.url + "/keys", KEY.public.thumbprint, known=True, now=now)

    directory.routes["/keys"] = answer(jwks(KEY, exp=NOW + 10))
    keyring = Keyring()
    assert find(keyring, NOW + 9)
    assert not find(keyring, NOW + 10)
    assert not find(Keyring(), NOW + 10)

    directory.routes["/keys"] = answer(jwks(KEY, exp=NOW + HOUR))

    assert find(keyring, NOW + 70)


def test_an_export_verifies_with_keys_that_have_since_expired(crawler):
    crawler.get("/news/story", purpose="train-ai", voucher=crawler.voucher("0.002"))
    seal()
    site, operator, issuer = (
        KeySet.from_json(key.jwk | {"exp": 1})
        for key in (*public_keys(), crawler.key.public, crawler.issuer.key.public)
    )
    lines = "".join(json_lines(Selection(), LogHead.load())).splitlines()

    report = verify_log(lines, Trust(site, {ANYONE: operator}, {ANYONE: issuer}))

    assert (report.damage, report.confirmed, report.unconfirmed_payments.total()) == (None, 1, 0)


@pytest.mark.parametrize(
    ("given", "kept"),
    [(None, None), (253402300799, 253402300799), (4e12 + 0.5, 4 * 10**9), (10**30, 10**12 - 1)],
)
def test_pinning_keeps_exp_in_seconds(given, kept):
    pinned = keys_to_pin(json.dumps(jwks(KEY, exp=given)).encode())

    assert pinned["keys"][0].get("exp") == kept
    assert KeySet.from_json(pinned).as_json() == pinned


@pytest.mark.parametrize("exp", [1, -1, True, "tomorrow", []])
def test_an_expired_or_unreadable_key_is_not_pinned(exp):
    with pytest.raises(ValueError, match=r"\bexp\b"):
        keys_to_pin(json.dumps(jwks(KEY, exp=exp)).encode())
